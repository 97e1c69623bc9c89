"""Scores against plain loops over the public environment, and intervals against theory."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, TimeLimit

import attention_env
from attention_env import InputError, Wrapped, compare, load_policy, load_scenario, rollout, score_episodes
from attention_env.evaluation import IncompleteError, episodes
from attention_env.evaluation.statistics import RESAMPLES, bootstrap_means, interval
from attention_env.policies import BASELINES


def make(scenario, **options):
    return gym.make("attention_env/Attention-v0", scenario=scenario, split="test", **options)


def scored_infos(scenario, policy, seed, **changes):
    env = make(scenario, **changes)
    policy, (observation, _), infos, truncated = load_policy(policy, env), env.reset(seed=seed), [], False
    while not truncated:
        observation, _, _, truncated, info = env.step(policy.predict(observation)[0])
        infos.append(info)
    return pd.DataFrame(infos).query("scored")


def walkers(speed):
    frame, person = np.divmod(np.arange(900), 3)
    angle = speed * frame * (1 + person)
    return pd.DataFrame({"frame": frame, "id": person, "x": np.cos(angle) + person, "y": np.sin(angle)})


@pytest.mark.parametrize("scenario", ["occluders", "plaza"])
def test_rows_agree_with_a_plain_loop(scenario):
    (row,) = compare(scenario, "max-uncertainty", episodes=3, seed=7, frames=150)
    each = [scored_infos(scenario, "max-uncertainty", seed, frames=150) for seed in (7, 8, 9)]
    frames, errors = pd.concat(each), [one.squared_error.sum() / one.live.sum() for one in each]
    assert row.mse == pytest.approx(frames.squared_error.sum() / frames.live.sum(), rel=1e-12)
    assert row.hidden_mse == pytest.approx(frames.hidden_error.sum() / frames.hidden.sum())
    assert (row.worst_seed, row.worst_mse) == (7 + np.argmax(errors), pytest.approx(max(errors)))
    if scenario == "plaza":
        assert row.weighted_mse == pytest.approx((frames.weighted_mse * frames.weight).sum() / frames.weight.sum())
        assert (row.missed, row.false_tracks) == pytest.approx((frames.missed.mean(), frames.false_tracks.mean()))
        assert row.switches == pytest.approx(frames.switches.sum() / 3)
    else:
        assert row.weighted_mse is row.missed is row.switches is None
        assert row.nees == pytest.approx(frames.nees.mean())


def test_batch_size_changes_nothing(monkeypatch):
    scenario = load_scenario("search", frames=140)
    whole = score_episodes(scenario, "random", 7)
    monkeypatch.setattr(episodes, "MOST_SCENES", 3)
    assert np.array_equal(whole, score_episodes(scenario, "random", 7))


@pytest.mark.parametrize("count", [2, 256, 1500])
def test_intervals_are_scipys(count):
    from scipy.stats import bootstrap

    generator = np.random.default_rng(1)
    error, live = generator.gamma(2, size=count), generator.integers(1, 200, count).astype(float)
    options = {"paired": True, "method": "percentile", "n_resamples": RESAMPLES, "rng": np.random.default_rng(0)}
    theirs = bootstrap((error, live), lambda error, live, axis: error.sum(axis) / live.sum(axis), **options)
    assert interval(bootstrap_means([error], [live])[0]) == pytest.approx(tuple(theirs.confidence_interval))


def test_interval_is_that_of_a_ratio_of_sums():
    generator = np.random.default_rng(1)
    live = generator.integers(1, 200, 1500).astype(float)
    error = live * generator.gamma(2, 1 + live / 50)
    ratio = error.sum() / live.sum()
    half = 1.96 * np.std(error - ratio * live) / live.mean() / np.sqrt(len(live))  # the delta method
    draws = bootstrap_means([error, error / 2], [live, live])
    assert interval(draws[0]) == pytest.approx((ratio - half, ratio + half), abs=0.1 * half)
    assert interval(draws[1] / draws[0]) == pytest.approx((0.5, 0.5))


def test_ratio_is_to_the_best_real_baseline_even_when_none_is_listed():
    best = compare("manoeuvres", episodes=16, frames=60).rows[0]
    (row,) = compare("manoeuvres", {best.policy: "random"}, episodes=16, frames=60)
    assert (best.ratio, best.improvement) == (1, 0.5)
    assert (row.baseline, row.ratio) == (best.policy, pytest.approx(row.mse / best.mse))
    assert 1 < row.ratio_low < row.ratio < row.ratio_high
    assert row.improvement < 0.2


def test_summary_is_the_geometric_mean():
    results = compare(["unequal-noise", "mixed-agility"], episodes=8)
    assert {summary.policy for summary in results.summary} == set(BASELINES)
    for summary in results.summary:
        first, second = (row.ratio for row in results if row.policy == summary.policy)
        assert summary.ratio == pytest.approx(np.sqrt(first * second))
        assert summary.ratio_low <= summary.ratio <= summary.ratio_high


class Counting:
    """Takes turns by a count that it keeps in `state`."""

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        assert episode_start.all() if state is None else not episode_start.any()
        state = np.zeros(len(episode_start), int) if state is None else state + 1
        return state % 3, state


def test_state_is_carried_and_gives_the_exact_figure():
    assert compare("three-straight", Counting).rows[0].mse == pytest.approx(2.488, rel=0.05)


def test_masks_reach_a_policy_that_takes_them():
    class Masked:
        def predict(self, observation, state=None, episode_start=None, deterministic=True, action_masks=None):
            assert np.array_equal(action_masks[:, :16], observation["mask"] > 0)
            return action_masks.argmax(axis=1), None

    assert compare("search", Masked(), episodes=3, frames=30).rows[0].mse > 0


class Reading:
    """Attends by one column of the observation, wherever a wrapper has put it."""

    def __init__(self, tracks, space=None):
        self.tracks, self.observation_space = tracks, space

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return self.tracks(observation)[..., attention_env.COLUMNS["tracks"].index("var_x")].argmax(axis=1), None


def test_wrapped_policies_meet_the_same_episodes():
    space = make("unequal-noise").observation_space

    def unflatten(rows):
        return np.array([gym.spaces.unflatten(space, row)["tracks"] for row in rows])

    policies = {
        "plain": Reading(lambda seen: seen["tracks"]),
        "flat": Wrapped(Reading(unflatten), FlattenObservation),
        "recognised": Reading(unflatten, gym.spaces.flatten_space(space)),
        "stacked": Wrapped(Reading(lambda seen: seen["tracks"][:, -1]), lambda env: FrameStackObservation(env, 2)),
        "image": Wrapped(Reading(lambda seen: seen["image"].size and seen["tracks"]), image=36),
    }
    results = compare("unequal-noise", policies, episodes=3, seed=4, frames=20)
    assert len(results) == 5
    assert len({(row.mse, row.nees) for row in results}) == 1


class Informed(Counting):
    def __init__(self, spec):
        self.slots = spec.slots


@pytest.mark.parametrize("name", ["lookahead", "confidence-decay", "learned"])
def test_a_policy_that_was_loaded_for_another_task_follows_this_one(name):
    stale, task = load_policy(name, load_scenario("search", action="region")), load_scenario("plaza", frames=30)
    results = compare(task, {"named": name, "stale": stale, "wrapped": Wrapped(stale, gym.Wrapper)}, episodes=2)
    assert len({(row.mse, row.tuned) for row in results}) == 1
    assert score_episodes(task, stale, 2, split="test").mse == results.rows[0].mse
    assert np.array_equal(rollout(task, stale).actions, rollout(task, name).actions)


@pytest.mark.parametrize("flat", [False, True])
def test_a_model_that_was_trained_on_normalised_observations_is_given_them(flat):
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    task, wrap = load_scenario("three-straight", frames=30), FlattenObservation if flat else gym.Wrapper
    normaliser = VecNormalize(DummyVecEnv([lambda: wrap(make(task))]))
    model = sb3.PPO("MlpPolicy" if flat else "MultiInputPolicy", normaliser, n_steps=64, n_epochs=1, seed=0).learn(64)

    class Plain:
        def __init__(self, prepare):
            self.prepare = prepare

        def predict(self, observation, **options):
            return model.predict(self.prepare(observation), **options)

    policies = {
        "model": model,
        "wrapped": Wrapped(model, wrap),
        "by hand": Wrapped(Plain(lambda seen: normaliser.normalize_obs(seen)), wrap),
        "raw": Wrapped(Plain(lambda seen: seen), wrap),
    }
    mse = {row.policy: row.mse for row in compare(task, policies, episodes=4)}
    assert mse["model"] == mse["wrapped"] == mse["by hand"] != mse["raw"]
    sampled = compare(task, model, episodes=4, sample=True).rows
    assert sampled == compare(task, model, episodes=4, sample=True).rows
    assert sampled[0].mse != mse["model"]


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        (lambda: load_policy(Informed, load_scenario("three-straight", action="both")), "Informed"),
        (lambda: Wrapped(Counting(), lambda env: TimeLimit(env, 5)), "cuts episodes short"),
        (lambda: Reading(None, gym.spaces.Box(0, 1, (5,))), "Wrapped"),
        (lambda: lambda observation: 99, "Invalid action"),
        (lambda: lambda observation: 1 / 0, r"ZeroDivisionError.*test_compare.py, line"),
    ],
)
def test_a_policy_that_cannot_be_scored_is_reported_and_the_rest_finish(policy, complaint):
    with pytest.raises(IncompleteError, match=complaint) as caught:
        compare("three-straight", [policy(), "random"], episodes=2)
    assert [row.policy for row in caught.value.results] == ["random"]


def test_namesakes_stay_apart(tmp_path):
    paths = [tmp_path / folder / "walk.csv" for folder in "ab"]
    for path, speed in zip(paths, (0.01, 0.1), strict=True):
        path.parent.mkdir()
        walkers(speed).to_csv(path, index=False)
    results = compare(paths, [lambda seen: 0, lambda seen: 1], episodes=2)
    assert list(results.scenarios) == list(map(str, paths))
    assert list(results.policies) == ["<lambda>", "<lambda> (2)"]
    assert len({row.mse for row in results}) == 4


def test_a_recording_is_scored_on_its_last_part():
    results = compare([walkers(0.05), "one-straight"], "alternating", episodes=2, recording={"scale": 30})
    facts = results.scenarios["recording"].recording
    assert (facts["first"], facts["last"], facts["scale"]) == (210, 299, 30)


@pytest.mark.parametrize(
    ("scenario", "changes"),
    [
        ("flocks", {}),
        ("saccades", {}),
        ("search", {}),
        ("manoeuvres", {"action": "point"}),
        ("manoeuvres", {"action": "region"}),
    ],
)
def test_references_lie_below_the_baselines(scenario, changes):
    results = compare(scenario, episodes=16, split="validation", references=True, frames=80, **changes)
    assert [row.reference for row in results] == [False] * 3 + [True] * 2
    assert results[scenario, "floor"].mse < results[scenario, "greedy-truth"].mse < results.rows[0].mse


def test_the_floor_is_the_steady_state_of_a_filter_that_is_always_measured():
    from scipy.linalg import solve_discrete_are

    kick, noise = np.array([[0.5], [1]]), 0.38
    predicted = solve_discrete_are(np.array([[1.0, 0], [1, 1]]), np.eye(2, 1), 0.2 * kick @ kick.T, noise)[0, 0]
    floor = compare("three-straight", references=True)["three-straight", "floor"]
    assert floor.mse == pytest.approx(2 * predicted * noise / (predicted + noise), rel=0.03)


@pytest.mark.parametrize(
    "arguments",
    [{"episodes": 0}, {"episodes": 10**9}, {"seed": -1}, {"split": "x"}, {"jobs": 0}, {"policies": []}, {"frame": 3}],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError) as caught:
        compare("one-straight", **arguments)
    assert not isinstance(caught.value, IncompleteError)
