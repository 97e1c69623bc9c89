"""A policy playing an episode, one frame at a time, exactly as it does in a comparison."""

from collections import deque
from itertools import islice

from attention_env.drawing import MEMORY, Pane, Snapshot
from attention_env.envs.camera import Camera
from attention_env.envs.scoring import Score
from attention_env.evaluation.players import PlayerLike, load_player
from attention_env.scenario import Scenario, Split


class Run:
    """It keeps the last `kept` frames that it played."""

    def __init__(self, name: str, scenario: Scenario, policy: PlayerLike, split: Split, kept: int = MEMORY) -> None:
        self.name, self._player, self._split = name, load_player(policy, scenario), split
        self.played: deque[Snapshot] = deque(maxlen=kept)

    def begin(self, seed: int) -> None:
        self._scenes = self._player.begin(range(seed, seed + 1), self._split)
        self._act = self._player.actor(self._scenes)
        self._camera = Camera(self._scenes.batch)
        self._camera.note(None)
        self.opening = self._camera.latest(0)
        self.played.clear()

    def pane(self, frame: int) -> Pane:
        """Plays on to `frame` if need be. Frame -1 is the scene before the first look."""
        if frame < 0:
            return Pane(self.name, [self.opening])
        while not self.played or self.played[-1].frame < frame:
            self._step()
        later = self.played[-1].frame - frame
        return Pane(self.name, list(islice(reversed(self.played), later, later + MEMORY))[::-1])

    def _step(self) -> None:
        scores = Score.zeros(1)
        self._scenes.step(self._act(), scores)
        self._camera.note(scores)
        self.played.append(self._camera.latest(0))
