"""A policy playing an episode, one frame at a time."""

from collections import deque
from itertools import islice
from typing import Any

import numpy as np

from attention_env.drawing import MEMORY, Pane, Snapshot
from attention_env.envs import AttentionEnv
from attention_env.policies import PolicyLike, load_policy
from attention_env.scenario import Scenario, Split


class Run:
    """One policy in its own environment, with the last `kept` frames that it played."""

    def __init__(self, scenario: Scenario, policy: PolicyLike, split: Split, kept: int = MEMORY) -> None:
        self._env = AttentionEnv(scenario, split=split, render_mode="rgb_array")
        self._policy = load_policy(policy, self._env)
        self.name = str(getattr(self._policy, "name", type(self._policy).__name__))
        self.played: deque[Snapshot] = deque(maxlen=kept)

    def begin(self, seed: int) -> None:
        self._observation, _ = self._env.reset(seed=seed)
        self._state: Any = None
        self.played.clear()
        self.opening = self._latest()

    @property
    def frames_played(self) -> int:
        return self.played[-1].frame + 1 if self.played else 0

    def step(self) -> None:
        starts = np.array([not self.played])
        action, self._state = self._policy.predict(self._observation, self._state, starts, True)
        self._observation = self._env.step(action)[0]
        self.played.append(self._latest())

    def pane(self, frame: int) -> Pane:
        """Plays on to `frame` if need be. Frame -1 is the scene before the first look."""
        while self.frames_played <= frame:
            self.step()
        if frame < 0:
            return Pane(self.name, [self.opening])
        later = self.frames_played - 1 - frame
        return Pane(self.name, list(islice(reversed(self.played), later, later + MEMORY))[::-1])

    def _latest(self) -> Snapshot:
        assert self._env.camera
        return self._env.camera.latest(0)
