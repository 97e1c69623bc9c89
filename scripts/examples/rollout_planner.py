"""A rollout planner: try a rule's few best targets in simulated futures, and take the one that leaves least error.

Try it with `attention-env compare saccades --episodes 32 --policy rollout_planner.py:RolloutPlanner`.
"""

import numpy as np

import attention_env

CANDIDATES = 3
FUTURES = 8  # for each candidate
HORIZON = 12  # frames


def priorities(observation, spec):
    """The base rule: vague tracks whose footprints look empty, and that the gaze can reach soon."""
    tracks = attention_env.decode(observation, spec).tracks
    frames = 1 + np.hypot(tracks.offset_x, tracks.offset_y) / spec.sensor.gaze_speed
    return (tracks.var_x + tracks.var_y) * (1.1 - tracks.recent_overlap) / frames**2 * observation["mask"]


class RolloutPlanner:
    def __init__(self, spec):
        self.spec, self.seed = spec, 0

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        if observation["mask"].ndim == 1:
            return self.predict({key: rows[None] for key, rows in observation.items()})[0][0], None
        candidates = np.argsort(-priorities(observation, self.spec), axis=1)[:, :CANDIDATES]
        shape = (len(candidates), FUTURES, candidates.shape[1])
        scene, future, candidate = np.indices(shape).reshape(3, -1)

        self.seed += FUTURES  # every candidate is tried on the same futures, and every decision on new ones
        copies = {key: rows[scene] for key, rows in observation.items()}
        envs = attention_env.sample_envs(copies, self.spec, len(scene), seed=(self.seed + future).tolist())
        actions, returns = candidates[scene, candidate], 0
        for _ in range(HORIZON):
            imagined, rewards, *_ = envs.step(actions)
            actions, returns = priorities(imagined, self.spec).argmax(axis=1), returns + rewards

        best = returns.reshape(shape).mean(axis=1).argmax(axis=1)
        return candidates[np.arange(len(best)), best], None
