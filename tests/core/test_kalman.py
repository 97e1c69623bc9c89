import numpy as np
import pytest
from filterpy.common import Q_discrete_white_noise, kinematic_kf
from support import make, run, scene

from attention_env.numerics.jit import entry_kernel
from attention_env.tracking import kalman
from attention_env.tracking.belief import Estimate


def mean(axis):
    return [axis[name] for name in ("position", "velocity", "acceleration")]


def covariance(axis):
    names = [["pp", "pv", "pa"], ["pv", "vv", "va"], ["pa", "va", "aa"]]
    return np.array([[axis["cov"][name] for name in row] for row in names])


@pytest.mark.parametrize(("motion", "size"), [("constant-velocity", 2), ("constant-acceleration", 3)])
def test_the_environments_filter_agrees_with_filterpy(motion, size):
    targets = {"count": 3, "process_noise": 0.2, "filter_noise": 3.0, "filter_noise_y": 0.5}
    env = make(scene(targets, frames=120, scene={"edge": "open", "motion": motion}), truth=True)
    env.reset(seed=1)
    start = env.batch.state.belief.tracks[0, 0].copy()
    oracle = kinematic_kf(2, size - 1, dim_z=2)
    oracle.H = np.eye(2 * size)[::size]
    oracle.x[::size, 0] = start["x"]["position"], start["y"]["position"]
    oracle.P = np.kron(np.eye(2), covariance(start["x"])[:size, :size])
    oracle.Q = np.kron(np.diag([3.0, 0.5]), Q_discrete_white_noise(size))
    oracle.R = 0.38 * np.eye(2)
    for action in np.random.default_rng(0).integers(3, size=120):
        env.step(action)
        capture = env.batch.capture
        if action == 0:
            oracle.update([capture.detections[0, 0]["x"], capture.detections[0, 0]["y"]])
        for axis, part in (("x", slice(size)), ("y", slice(size, None))):
            ours = capture.tracks[0, 0][axis]
            np.testing.assert_allclose(mean(ours)[:size], oracle.x[part, 0], rtol=1e-9, atol=1e-9)
            np.testing.assert_allclose(covariance(ours)[:size, :size], oracle.P[part, part], rtol=1e-9, atol=1e-9)
        oracle.predict()


@pytest.mark.parametrize("size", [2, 3])
def test_any_time_step_agrees_with_filterpy(size):
    axis = Estimate.one(velocity=1, cov=(2, 0, 0, 3, 0, size - 2)).view(np.recarray)[0]
    state, spread = np.array([0.0, 1, 0])[:size], np.diag([2.0, 3, 1])[:size, :size]
    for dt in (0.25, 1, 3.5):
        oracle = kinematic_kf(1, size - 1, dt=dt)
        oracle.x, oracle.P, oracle.Q = state, spread, Q_discrete_white_noise(size, dt, 0.7)
        oracle.predict()
        oracle.update(dt, R=0.5)
        kalman.predict(axis, 0.7, dt, size == 3)
        kalman.update(axis, dt, 0.5)
        state, spread = oracle.x, oracle.P
        np.testing.assert_allclose(covariance(axis)[:size, :size], spread, atol=1e-9)
        np.testing.assert_allclose(mean(axis)[:size], state, atol=1e-9)


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("noise", [1e-3, 500])
def test_the_covariance_stays_positive_definite_through_long_gaps(size, noise):
    @entry_kernel
    def filter_all(history, q, measured, accelerates):
        for frame in range(1, len(history)):
            history[frame] = history[frame - 1]
            kalman.predict(history[frame], q, 1.0, accelerates)
            if measured[frame]:
                kalman.update(history[frame], 0.0, 0.38)

    gaps = np.random.default_rng(0).choice([1, 1, 1, 2, 30, 1000], 2000)
    history = Estimate.zeros(100_000)
    history[0] = Estimate.one(cov=(200**2, 0, 0, 200**2, 0, 200**2 * (size - 2)))[0]
    filter_all(history, float(noise), np.isin(np.arange(100_000), np.cumsum(gaps)), size == 3)
    np.linalg.cholesky(np.moveaxis(covariance(history)[:size, :size], -1, 0))  # raises unless all are
    assert (history["cov"]["pp"] > 0).all()


@pytest.mark.parametrize(
    ("targets", "motion"),
    [
        ({"ay": 0.5}, "constant-acceleration"),
        ({"ax": [-0.3, 0.3], "ay": [0.05, 2]}, "constant-acceleration"),
        ({"speed": [0.2, 12]}, "constant-velocity"),
    ],
)
def test_the_filter_stays_locked_on_through_bounces(targets, motion):
    frames = run(scene({"count": 3, "process_noise": 0} | targets, scene={"motion": motion}), scenes=256)
    assert frames["nees"][frames["scored"]].mean() < 4
    assert frames["mse"][-50:].mean() < 1


@pytest.mark.parametrize("kind", ["kalman", "mixture"])
def test_a_ball_that_bounces_before_its_gravity_is_known_is_not_lost(kind):
    low = scene({"count": 3, "y": [470, 490], "ay": 0.5, "process_noise": 0}, scene={"motion": "constant-acceleration"})
    assert run(low, scenes=64, filter=kind)["errors"][-50:].mean() < 3
