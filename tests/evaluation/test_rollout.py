import gymnasium as gym
import numpy as np
import pytest

import attention_env
from attention_env import InputError, Rollout, rollout
from attention_env.evaluation import episodes


@pytest.mark.parametrize("action", ["both", "point"])
def test_replaying_the_actions_gives_the_same_frames(action, monkeypatch):
    monkeypatch.setattr(episodes, "MOST_SCENES", 2)
    kept = rollout("search", "random", episodes=3, seed=5, frames=25, action=action)
    env = gym.make("attention_env/Attention-v0", scenario="search", frames=25, action=action, truth=True)
    observation, _ = env.reset(seed=7)
    assert np.array_equal(observation["tracks"], kept.observations["tracks"][2, 0])
    for frame, taken in enumerate(kept.actions[2]):
        observation, reward, _, truncated, info = env.step(taken)
        assert all(np.array_equal(observation[key], kept.observations[key][2, frame + 1]) for key in observation)
        assert (reward, info["mse"]) == (kept.rewards[2, frame], kept.mse[2, frame])
        for ours, theirs in (("truth", "truth"), ("estimates", "estimate"), ("gaze", "gaze")):
            assert np.array_equal(getattr(kept, ours)[2, frame], info[theirs])
    assert truncated


def test_it_loads_back_without_pickle(tmp_path):
    path = tmp_path / "run.npz"
    kept, loaded = rollout("three-straight", episodes=2, out=path), Rollout.load(path)
    with np.load(path, allow_pickle=False) as file:
        assert file["format"] == 1
        assert np.array_equal(file["truth"], kept.truth)
    assert np.allclose(((loaded.truth - loaded.estimates) ** 2).sum(-1).mean(-1), kept.mse)
    assert loaded.spec == attention_env.load_scenario("three-straight").spec
    assert attention_env.decode(loaded.observations, loaded.spec).tracks.x.shape == (2, kept.mse.shape[1] + 1, 3)
    with pytest.raises(InputError, match="already exists"):
        kept.save(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="cannot be read"):
        Rollout.load(path)


def test_one_too_large_is_refused():
    with pytest.raises(InputError, match="the limit is 8"):
        rollout("one-straight", episodes=1_000_000)
