"""A policy is tuned for what a scenario holds, and follows its task or is refused."""

import copy
import gc
import pickle
import shutil
import tomllib
import weakref

import gymnasium as gym
import numpy as np
import pytest
from support import ID, SCENARIOS, make, make_vec, scene

from attention_env import InputError, Spec, load_policy, load_scenario, save_scenario
from attention_env.common import bundled
from attention_env.observer.layout import note_spec
from attention_env.observer.observation import Observation
from attention_env.policies.features import describe

DEFAULTS = load_policy("saliency-confidence", Spec(slots=1)).settings


def noise_of(observation, spec=None):
    return round(100 * spec.filter.process_noise) % 12


class Built:
    def __init__(self, spec=None):
        self.slots = spec.slots

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return np.full(observation["mask"].shape[:-1], self.slots - 1), None


def assert_act_alike(policy, fresh, env, observation, frames=12):
    for _ in range(frames):
        action = policy.predict(observation)[0]
        np.testing.assert_array_equal(action, fresh.predict(observation)[0])
        observation = env.step(action)[0]


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_copy_has_the_originals_tuning(name, tmp_path):
    original = load_policy("saliency-confidence", load_scenario(name))
    assert original.task.original == name
    assert original.tuned == (original.settings != DEFAULTS)
    shutil.copy(bundled.SCENARIOS / f"{name}.toml", tmp_path / "copied.toml")
    save_scenario(load_scenario(name, name="saved", group="", description=""), tmp_path / "saved.toml")
    for file in ("copied.toml", "saved.toml"):
        policy = load_policy("saliency-confidence", load_scenario(tmp_path / file))
        assert (policy.settings, policy.tuned_for) == (original.settings, original.tuned_for)


@pytest.mark.parametrize(
    "changes",
    [{"frames": 50}, {"action": "point"}, {"sensor": {"labelled": False, "noise": 3}}, {"targets": {0: {"count": 5}}}],
)
@pytest.mark.parametrize("name", ["occluders", "search", "manoeuvres"])
def test_a_changed_copy_keeps_the_tuning_however_it_was_made(name, changes, tmp_path):
    changed = load_scenario(name, **changes)
    save_scenario(changed.changed(name="mine", group=""), tmp_path / "mine.toml")
    for scenario in (changed, load_scenario(tmp_path / "mine.toml")):
        assert load_policy("saliency-confidence", scenario).tuned_for == name


def test_the_mixture_has_tuning_of_its_own():
    tables = tomllib.loads((bundled.POLICIES / "max-uncertainty.toml").read_text())["tuned"]
    for kind, table in (("kalman", "occluders"), ("mixture", "occluders with mixture")):
        policy = load_policy("max-uncertainty", load_scenario("occluders", filter={"kind": kind}))
        assert (policy.settings, policy.tuned_for) == (DEFAULTS.changed(**tables[table]), "occluders")


def test_a_name_earns_no_tuning():
    namesake = load_policy("saliency-confidence", scene({"count": 12, "speed": 5}, name="search", group="challenge"))
    assert (namesake.settings, namesake.tuned) == (DEFAULTS, False)
    assert load_policy("saliency-confidence", load_scenario("plaza", name="search")).tuned_for == "plaza"


@pytest.mark.parametrize("source", ["whittle", "lookahead", "learned", noise_of])
@pytest.mark.parametrize("kind", ["single", "native", "sync"])
def test_a_policy_follows_its_environment_from_the_next_reset(source, kind):
    mode = {"native": "vector_entry_point", "sync": "sync"}.get(kind)
    env = gym.make_vec(ID, 2, mode, scenario="manoeuvres") if mode else make("manoeuvres")
    policy = load_policy(source, env)
    observation, _ = env.reset(seed=0)
    env.call("set_scenario", "saccades") if kind == "sync" else env.unwrapped.set_scenario("saccades")
    assert_act_alike(policy, load_policy(source, load_scenario("manoeuvres")), env, observation)
    assert_act_alike(policy, load_policy(source, load_scenario("saccades")), env, env.reset()[0])


@pytest.mark.parametrize("source", ["lookahead", noise_of])
def test_each_scene_of_a_batch_is_played_as_its_own_scenario(source):
    envs, names = make_vec("manoeuvres", 3), ("saccades", "manoeuvres", "saccades")
    policy, alone = load_policy(source, envs), [load_policy(source, load_scenario(name)) for name in names]
    envs.reset(seed=0)
    observation, _ = envs.reset(options={"scenario": "saccades", "reset_mask": np.array([True, False, True])})
    for _ in range(20):
        scenes = [{key: rows[index] for key, rows in observation.items()} for index in range(3)]
        actions = policy.predict(observation)[0]
        assert actions.tolist() == [each.predict(one)[0] for each, one in zip(alone, scenes, strict=True)]
        observation = envs.step(actions)[0]
    with pytest.raises(InputError, match="whole batch"):
        policy.predict(scenes[0])


@pytest.mark.parametrize("source", ["confidence-decay", "lookahead", "learned", "random", noise_of])
def test_loading_a_loaded_policy_gives_a_copy_for_the_other_task(source):
    first, env = load_policy(source, load_scenario("occluders", action="region")), make("search")
    assert_act_alike(load_policy(first, env), load_policy(source, env), env, env.reset(seed=0)[0])
    assert first.spec.action == "region"


def test_chosen_settings_go_along_to_another_task():
    search = load_scenario("search")
    moved = load_policy(load_policy("whittle", load_scenario("flocks"), staleness=0.7), search)
    assert moved.settings == load_policy("whittle", search).settings.changed(staleness=0.7)
    assert not load_policy(load_policy("whittle", search.spec), search).tuned


def test_a_users_object_is_held_to_its_spec():
    env = make("manoeuvres")
    policy = load_policy(Built, env)
    policy.slots = 3
    assert (
        load_policy(policy, load_scenario("manoeuvres", frames=9)).predict(env.reset()[0])[0] == policy.slots - 1 == 2
    )
    with pytest.raises(InputError, match=r"'Built' was loaded for another.*'sensor'"):
        load_policy(policy, load_scenario("saccades"))
    with pytest.raises(InputError, match=r"'Built' was loaded for another.*'filter'"):
        policy.predict(env.reset(options={"scenario": load_scenario("manoeuvres", filter={"gate": 9})})[0])


@pytest.mark.parametrize("source", ["whittle", "lookahead", "learned", noise_of, Built])
def test_a_policy_neither_keeps_nor_copies_its_environment(source):
    env = make("manoeuvres")
    policy, observation, alive = load_policy(source, env), env.reset(seed=0)[0], weakref.ref(env.unwrapped)
    action = policy.predict(observation)[0]
    assert b"attention_env.envs" not in (pickled := pickle.dumps(policy))
    del env
    gc.collect()
    assert alive() is None
    assert [each.predict(observation)[0] for each in (policy, pickle.loads(pickled), copy.deepcopy(policy))] == [
        action
    ] * 3


@pytest.mark.parametrize("source", ["whittle", "learned", noise_of, Built])
def test_another_environments_observation_is_refused(source):
    policy = load_policy(source, make("manoeuvres"))
    other = make("saccades")
    other.reset(seed=0)
    with pytest.raises(InputError, match=r"another environment.*'gaze.speed_limit'"):
        policy.predict(other.step(0)[0])
    other = make("manoeuvres", action="both")
    observation = {key: rows.copy() for key, rows in other.reset(seed=0)[0].items()}
    note_spec(observation, other.unwrapped.task_spec)
    with pytest.raises(InputError, match=r"another environment.*'action'"):
        policy.predict(observation)


def test_a_function_gets_the_spec_only_where_it_asks_for_it():
    env = make("three-straight")

    def annotated(observation, task: Spec | None = None):
        return task.slots

    functions = [
        lambda observation, spec=None: spec.slots,
        lambda observation, scale=1, *, spec: scale * spec.slots,
        annotated,
        lambda observation, slot=3: slot,
    ]
    assert [load_policy(function, env).predict(env.reset()[0])[0] for function in functions] == [3] * 4


def test_shapes_are_checked_before_a_kernel_runs():
    batch = Observation(**make_vec("search", 2).reset(seed=0)[0])
    learned = load_policy("learned", load_scenario("search"))
    for key in batch._fields:
        for cut in (getattr(batch, key)[:1], getattr(batch, key)[..., :-1]):
            wrong = batch._replace(**{key: cut})
            for call in (
                learned.scores,
                lambda each: describe(each, (8, 8), 4),
                lambda each: learned.predict(each._asdict()),
            ):
                with pytest.raises(InputError, match="shape"):
                    call(wrong)
    with pytest.raises(InputError, match="grid"):
        describe(batch, (9, 8), 4)


@pytest.mark.parametrize("name", ["random", "learned"])
def test_sampling_varies_the_action(name):
    env = make("search")
    policy, observation = load_policy(name, env), env.reset(seed=0)[0]
    assert len({policy.predict(observation, deterministic=False)[0] for _ in range(50)}) > 1
    assert len({policy.predict(observation)[0] for _ in range(5)}) == 1
