import json
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch

import attention_env
from attention_env import COLUMNS, InputError, load_policy, load_scenario
from attention_env.common import bundled
from attention_env.envs import AttentionVectorEnv
from attention_env.evaluation import score_episodes
from attention_env.observer.observation import Observation
from attention_env.policies.features import describe
from attention_env.policies.track_features import STRAYS_AT
from attention_env.scenario import Scenario
from attention_env.training import SetNetwork, export
from attention_env.training.exporting import read_network

SHIPPED = bundled.POLICIES / "learned.onnx"


@pytest.fixture(scope="module")
def network():
    return read_network(SHIPPED.read_bytes())


def played(scenario, **changes):
    env = AttentionVectorEnv(8, scenario, **changes)
    policy, (observation, _) = load_policy("random", env), env.reset(seed=0)
    for _ in range(12):
        observation = env.step(policy.predict(observation)[0])[0]
    return env, observation


@torch.no_grad()
def scores(network, env, observation):
    return network(observation, env.task_spec.scene.grid, env.task_spec).numpy()


@pytest.mark.parametrize(
    ("scenario", "changes"),
    [
        ("plaza", {"scene": {"grid": (11, 5), "width": 900}}),
        ("occluders", {}),
        ("one-projectile", {"scene": {"grid": (1, 1)}}),
    ],
)
def test_onnx_and_torch_choose_alike(network, scenario, changes):
    env, observation = played(scenario, **changes)
    policy, theirs = load_policy("learned", env), scores(network, env, observation)
    ours, choices = policy.scores(Observation(**observation))
    np.testing.assert_allclose(ours, np.take_along_axis(theirs, choices, 1), atol=1e-4)
    np.testing.assert_equal(policy.predict(observation)[0], theirs[:, : env.single_action_space.n].argmax(1))


def test_a_large_batch_is_scored_as_its_scenes_are_alone():
    env, observation = played("plaza")
    policy, many = load_policy("learned", env), {key: np.concatenate([rows] * 25) for key, rows in observation.items()}
    alone = [policy.predict({key: rows[scene] for key, rows in observation.items()})[0] for scene in range(8)]
    assert policy.predict(many)[0].tolist() == alone * 25


def test_an_exported_network_still_does_without_its_hidden_columns(tmp_path):
    export(blinkered := read_network(SHIPPED.read_bytes(), hide=["overlap"]), tmp_path / "policy.onnx")
    env, observation = played("occluders")
    logits, _ = load_policy(tmp_path, env).scores(Observation(**observation))
    np.testing.assert_allclose(logits, scores(blinkered, env, observation)[:, :12], atol=1e-4)
    with pytest.raises(InputError, match="grid"):
        blinkered(observation, (9, 9))


def test_a_diverged_network_is_not_exported(tmp_path):
    torch.nn.init.constant_((network := SetNetwork()).score.bias, torch.nan)
    with pytest.raises(InputError, match="diverged"):
        export(network, tmp_path / "policy.onnx")
    assert not any(tmp_path.iterdir())


def test_scores_follow_the_tracks_through_reordering_and_empty_slots(network):
    env, observation = played("plaza")
    order = np.random.default_rng(0).permutation(30)
    moved = dict(observation)
    for key in ("tracks", "mask"):
        moved[key] = np.concatenate([observation[key], 0 * observation[key][:, :6]], axis=1)[:, order]
    before, after = scores(network, env, observation), scores(network, env, moved)
    np.testing.assert_allclose(after[:, np.argsort(order)[:24]], before[:, :24], atol=1e-3)
    np.testing.assert_allclose(after[:, 30:], before[:, 24:], atol=1e-3)
    assert (before[:, :24][observation["mask"] == 0] < -1e8).all()


def test_a_fovea_among_unlabelled_tracks_is_always_offered_the_most_neglected_cell():
    env, observation = played("plaza", periphery={"enabled": False})
    observation["cells"][:, 37, 1] = 0.9
    _, choices = load_policy("learned", env).scores(Observation(**observation))
    assert (choices == env.task_spec.slots + 37).any(axis=1).all()


def test_saliency_beside_a_track_with_an_empty_footprint_is_laid_to_that_track():
    targets = [{"x": x, "y": 250, "vx": 0, "process_noise": 0} for x in (120, 400)]
    _, observation = played(Scenario(targets=targets), periphery={"saliency_noise": 0})
    for name in ("overlap", "recent_overlap"):
        observation["tracks"][:, :, COLUMNS["tracks"].index(name)] = 0
    observation["cells"][:, :, 0] = np.arange(64) == 34  # from x = 125 and y = 250 on
    near, far = describe(Observation(**observation), (8, 8), 0).own[:, :, STRAYS_AT + 1].T
    assert near.min() > 4
    assert far.max() < 0.01


def test_a_network_with_every_column_hidden_sees_nothing_and_stays_finite():
    blind = SetNetwork(hide=[name for names in COLUMNS.values() for name in names])
    seen = scores(blind, *played("occluders"))
    assert np.isfinite(seen).all()
    np.testing.assert_allclose(seen[:, :12], seen[0, 0], atol=1e-5)


@pytest.mark.parametrize(
    ("scenario", "most"), [("manoeuvres", 0.95), ("saccades", 0.75), ("search", 0.7), ("crowd", 0.7)]
)
def test_the_shipped_weights_beat_the_baselines(scenario, most):
    assert SHIPPED.stat().st_size < 2_000_000
    (row,) = attention_env.compare(scenario, ["learned"], episodes=16, split="validation", traces=False)
    assert row.ratio < most


@pytest.mark.parametrize("action", ["target", "region", "both", "point"])
def test_it_rests_more_as_looks_cost_more(action):
    scenarios = [load_scenario("thrift", action=action, frames=80, score={"look_cost": cost}) for cost in (1, 100)]
    cheap, dear = (score_episodes(scenario, "learned", 4).looks.sum() for scenario in scenarios)
    assert 0 < dear < 0.7 * cheap


def test_it_heeds_the_weights_only_where_they_are_the_aim():
    heeding, plain = (score_episodes(load_scenario("priorities", reward=r), "learned", 8) for r in ("weighted", "mse"))
    assert heeding.weighted_error.sum() < 0.85 * plain.weighted_error.sum()


@pytest.mark.parametrize("action", ["target", "region", "both", "point"])
def test_it_tracks_under_every_action_type(action):
    scenario = load_scenario("manoeuvres", action=action, frames=60)
    assert score_episodes(scenario, "learned", 4).mse < 0.5 * score_episodes(scenario, "random", 4).mse


def test_it_copes_with_no_targets_and_survives_pickling():
    env, observation = played("search", targets=[], sensor={"clutter": 0})
    policy = pickle.loads(pickle.dumps(load_policy("learned", env)))
    assert (policy.predict(observation)[0] >= env.task_spec.slots).all()  # all that is left is to search


def test_it_runs_without_torch_and_names_no_source_file():
    code = "import sys, attention_env as a; a.load_policy('learned', a.load_scenario('search'))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
    assert b"attention_env/" not in SHIPPED.read_bytes()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda facts: facts["columns"]["tracks"].remove("overlap"), "'tracks.overlap'"),
        (lambda facts: facts["columns"]["cells"].reverse(), "'cells.since_looked'"),
        (lambda facts: facts.update(format=3, columns=None), "'format' is 3"),
        (lambda facts: facts.update(layout_version=0), "'layout_version' is 0"),
        (lambda facts: facts.update(format=1), "not one that `attention-env train` makes"),
        (lambda facts: facts.clear(), "does not state its observation layout"),
    ],
)
def test_another_layout_is_refused_by_name(change, complaint, tmp_path):
    model = onnx.load(SHIPPED)
    change(facts := json.loads(model.metadata_props[0].value))
    model.metadata_props[0].value = json.dumps(facts)
    onnx.save(model, tmp_path / "policy.onnx")
    with pytest.raises(InputError, match=complaint):
        load_policy(tmp_path, load_scenario("occluders"))


def test_what_is_no_model_is_refused(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(SHIPPED.read_bytes()[:999])
    for name, complaint in [("cut.onnx", "cannot be read"), ("gone.onnx", "no such file"), ("", "holds no policy")]:
        with pytest.raises(InputError, match=complaint):
            load_policy(tmp_path / name, load_scenario("occluders"))
