"""The mixture filter, and filters of the user's own."""

from pathlib import Path

import numpy as np
import pytest
from filterpy.common import Q_discrete_white_noise
from support import STILL, make, make_vec, mse, run, scene

from attention_env import InputError, load_scenario, save_scenario

PARTICLES = f"{Path(__file__).parents[2]}/scripts/examples/particle_filter.py:ParticleFilter"


class NumpyKalman:
    def reset(self, spec, size):
        self.spec, self.mean, self.covariance = spec, np.zeros((size, 4)), np.zeros((size, 4, 4))

    def start(self, tracks, position, variance):
        self.mean[tracks.rows] = np.pad(position, ((0, 0), (0, 2)))
        speed = self.spec.filter.initial_velocity_variance
        self.covariance[tracks.rows] = [np.diag([each, each, speed, speed]) for each in variance]

    def predict(self, tracks):
        for row, radius, noise in zip(tracks.rows, tracks.radius, tracks.process_noise, strict=True):
            F = np.eye(4) + np.eye(4, k=2)
            x = F @ self.mean[row]
            self.covariance[row] = F @ self.covariance[row] @ F.T + np.kron(Q_discrete_white_noise(2), np.diag(noise))
            inside = x[:2].clip(radius, 500 - radius)
            self.mean[row] = *(2 * inside - x[:2]), *np.where(inside == x[:2], x[2:], -x[2:])

    def update(self, tracks, position, variance):
        for row, z, r in zip(tracks.rows, position, variance, strict=True):
            P = self.covariance[row]
            gain = P[:, :2] @ np.linalg.inv(P[:2, :2] + r * np.eye(2))
            self.mean[row] += gain @ (z - self.mean[row, :2])
            self.covariance[row] = P - gain @ P[:2]

    def estimate(self, tracks):
        return self.mean[tracks.rows], self.covariance[tracks.rows]


def assert_same_estimates(one, other):
    np.testing.assert_array_equal(one["action"], other["action"])
    np.testing.assert_allclose(one["estimate"], other["estimate"], rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(one["nees"], other["nees"], rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "options"),
    [("occluders", {}), ("search", {}), ("plaza", {"sensor": {"count": 2}}), ("search", {"perception": "pixels"})],
)
def test_a_numpy_kalman_filter_reproduces_the_built_in_one(name, options):
    assert_same_estimates(*(run(name, scenes=2, frames=50, filter=each, **options) for each in (None, NumpyKalman)))


def test_a_users_filter_follows_resets_and_changes_of_scenario():
    def last_errors(own):
        envs = make_vec(scene({"count": 2}, frames=7), 3, slots=3, filter=own)
        envs.reset(seed=0)
        envs.set_scenario(scene({"count": 3, "speed": 9}, frames=5), scenes=[1])
        return [envs.step([frame % 2] * 3)[4]["errors"] for frame in range(20)]

    np.testing.assert_allclose(last_errors(NumpyKalman()), last_errors(None), rtol=1e-7)


def test_a_users_filter_is_told_of_misses_and_overlaps_and_may_judge_visibility():
    told = {}

    class Listener(NumpyKalman):
        def miss(self, tracks, gaze, reach):
            told["miss"] = tracks.rows.tolist(), gaze.round(-1).tolist(), tracks.scenery.tolist()

        def overlap(self, tracks, footprint, overlap):
            told["overlap"] = overlap.round().tolist()

        def visibility(self, tracks):
            return [0.25, 0.5]

    targets = {"x": 100, "y": 100} | STILL, {"x": 400, "y": 400} | STILL
    env = make(scene(*targets, scenery=[{"x": 400, "y": 400}], periphery={"overlap_noise": 0}), filter=Listener)
    env.reset(seed=0)
    env.step(1)
    assert told == {"miss": ([1], [[400, 400]], [[[365, 365, 435, 435]]]), "overlap": [1, 0]}
    assert env.batch.state.belief.tracks["visibility"].tolist() == [[0.25, 0.5]]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.zeros((1, 4)), "must return a pair"),
        ((np.zeros((1, 2)), np.eye(4)[None]), r"mean has shape \(1, 2\)"),
        ((np.full((1, 4), np.nan), np.eye(4)[None]), "not finite"),
        ((np.zeros((1, 4)), -np.eye(4)[None]), "no negative variance"),
    ],
)
def test_a_senseless_estimate_is_refused(answer, message):
    faulty = type("Faulty", (NumpyKalman,), {"estimate": lambda self, tracks: answer})
    with pytest.raises(InputError, match=message):
        make(scene({}), filter=faulty).reset()


def test_what_is_no_filter_is_refused_and_a_file_never_names_code(tmp_path):
    for choice, message in (("mixtur", "did you mean 'mixture'"), (object(), "has no reset, start")):
        with pytest.raises(InputError, match=message):
            load_scenario("search", filter=choice)
    with pytest.raises(InputError, match="cannot hold a filter"):
        save_scenario(load_scenario("search", filter=NumpyKalman), tmp_path / "saved.toml")
    (tmp_path / "typed.toml").write_text(f"user_filter = '{PARTICLES}'")
    with pytest.raises(InputError, match="not a filter"):
        load_scenario(tmp_path / "typed.toml")


def test_the_example_particle_filter_beats_the_kalman_filter_where_targets_turn():
    plain, particles = (run("occluders", scenes=3, frames=120, filter=each) for each in (None, PARTICLES))
    assert mse(particles) < 0.8 * mse(plain)


@pytest.mark.parametrize("name", ["occluders", "plaza", "projectiles-crossing"])
def test_one_component_without_turns_is_the_kalman_filter(name):
    single = {"kind": "mixture", "components": 1, "turn_chance": 0}
    assert_same_estimates(run(name, scenes=4), run(name, scenes=4, filter=single))


@pytest.mark.parametrize(("name", "share"), [("occluders", 0.6), ("manoeuvres", 0.95), ("saccades", 0.8)])
def test_the_mixture_lowers_the_error_and_knows_how_large_it_is(name, share):
    plain, mixed = (run(name, "confidence-decay", scenes=32, filter=kind) for kind in ("kalman", "mixture"))
    assert mse(mixed) < share * mse(plain)
    assert 1.5 < mixed["nees"][mixed["scored"]].mean() < 3


def test_truth_gives_the_raw_detections():
    steps = run(scene({"x": 250, "y": 250} | STILL, frames=50, sensor={"noise": 4, "miss_chance": 0.25}), scenes=64)
    found = steps["detections"][steps["detected"]]
    assert steps["detected"].sum(axis=-1).mean() == pytest.approx(0.75, abs=0.03)
    assert (*found.mean(axis=0), found[:, 0].var()) == pytest.approx((250, 250, 4, 4), abs=0.3)


@pytest.mark.parametrize(("name", "share"), [("three-straight", 1.01), ("unequal-noise", 0.95)])
def test_without_turns_the_mixture_finds_the_true_noise(name, share):
    plain, mixed = (run(name, scenes=128, filter=kind) for kind in ("kalman", "mixture"))
    assert mse(mixed) < share * mse(plain)


@pytest.mark.parametrize(
    ("own", "other"), [(NumpyKalman, "mixture"), ("mixture", NumpyKalman), ("kalman", NumpyKalman)]
)
def test_a_new_scenario_takes_on_the_environments_filter(own, other):
    env = make(scene({}), filter=own)
    before = env.scenario
    env.set_scenario(scene({"speed": 9}).with_filter(other), scenes=(0,))
    assert (env.scenario.filter.kind, env.scenario.user_filter) == (before.filter.kind, before.user_filter)
