import gymnasium as gym
import numpy as np
import pytest
from filterpy.common import Q_discrete_white_noise
from filterpy.kalman import KalmanFilter

import attention_env
from attention_env import InputError, Spec
from attention_env.observer import Observer

SPEC = Spec(slots=2, sensor={"labelled": False}, filter={"process_noise": 0.3, "initial_velocity_variance": 9})


def test_it_observes_what_the_environment_does_given_the_same_glimpses():
    env = gym.make("attention_env/Attention-v0", scenario="plaza", truth=True).unwrapped
    expected, _ = env.reset(seed=1)
    glimpse, policy = env.batch.state.glimpse, attention_env.load_policy("confidence-decay", env)
    observer = Observer(env.task_spec, env.batch.state.world.scenery[0].tolist())

    def detections():
        found = glimpse.detections[0, : glimpse.counts["detections"][0]]
        return np.column_stack([found["x"], found["y"]]), found["radius"], found["variance"], found["relevance"]

    observer.predict()
    observer.initiate(*detections())
    for _ in range(60):
        observed = observer.observe(glimpse.overlap[0], glimpse.saliency[0])
        for key in expected:
            np.testing.assert_allclose(observed[key], expected[key], atol=1e-6)
        action = policy.predict(expected)[0]
        expected = env.step(action)[0]
        observer.aim(action)
        observer.update(*detections())
        observer.predict()


def test_uneven_time_steps_match_filterpy():
    observer, oracle = Observer(SPEC), KalmanFilter(2, 1)
    observer.initiate([[100, 50]], 5, 0.5)
    oracle.x, oracle.P, oracle.H = np.array([100.0, 0]), np.diag([0.5, 9]), np.array([[1.0, 0]])
    for dt, z in [(1, 102), (0.25, 102.4), (3.5, 110), (0, 110.3)]:
        observer.predict(dt)
        observer.update([[z, 50]], 5, 0.5)
        oracle.predict(F=np.array([[1, dt], [0, 1]]), Q=Q_discrete_white_noise(2, dt, 0.3))
        oracle.update(z, R=0.5)
        x = observer.tracks["x"][0]
        assert (x["position"], x["velocity"], x["cov"]["pp"]) == pytest.approx((*oracle.x, oracle.P[0, 0]))


def test_each_detection_is_told_its_slot_even_when_there_are_more_than_fit():
    observer = Observer(SPEC)
    observer.update([[4.0 * place, 9.0] for place in range(100)], 5, 0.5)
    assert observer.owners().tolist() == [0, 1] + [-1] * 98


def test_too_much_scenery_is_refused():
    with pytest.raises(InputError, match="scenery_slots"):
        Observer(SPEC, [(0, 0, 1, 1)] * 2)
