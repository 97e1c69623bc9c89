"""Policies playing one episode a frame at a time, as pages to draw."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import islice

from attention_env.drawing import MEMORY, Page, Pane, Snapshot
from attention_env.drawing.snapshot import Layer
from attention_env.envs.rendering import Renderer
from attention_env.envs.scoring import FrameScore
from attention_env.evaluation.agents import AgentLike, load_agent
from attention_env.scenario import Scenario, Split
from attention_env.vision import foveate

_FOVEATE = partial(foveate, colour=True)


class Playthrough:
    """One policy playing an episode, exactly as it does in a comparison. It keeps its last `kept` frames."""

    def __init__(
        self,
        name: str,
        scenario: Scenario,
        policy: AgentLike,
        split: Split,
        kept: int = MEMORY,
        sample: bool = False,
        subtitle: str = "",
    ) -> None:
        self.name, self._subtitle, self.policy = name, subtitle, policy
        self._agent, self._split = load_agent(policy, scenario, sample=sample), split
        self.played: deque[Snapshot] = deque(maxlen=kept)

    def begin(self, seed: int) -> None:
        self._scenes = self._agent.begin(range(seed, seed + 1), self._split)
        self._act = self._agent.actor(self._scenes)
        self._renderer = Renderer(self._scenes.batch)
        self._renderer.note(None)
        self.opening = self._renderer.latest(0)
        self.played.clear()

    def pane(self, frame: int) -> Pane:
        """Plays on to `frame` if need be. Frame -1 is the scene before the first look."""
        if frame < 0:
            return Pane(self.name, [self.opening], self._subtitle)
        while not self.played or self.played[-1].frame < frame:
            self._play_frame()
        later = self.played[-1].frame - frame
        return Pane(self.name, list(islice(reversed(self.played), later, later + MEMORY))[::-1], self._subtitle)

    def _play_frame(self) -> None:
        scores = FrameScore.zeros(1)
        for _ in self._agent.scenario.spec.sensors:
            self._scenes.step(self._act(), scores)
            self._renderer.note(scores)
        self.played.append(self._renderer.latest(0))


class Playback:
    """Some playthroughs of one seed, side by side, and the layers that are drawn."""

    def __init__(
        self, playthroughs: Sequence[Playthrough], seed: int, layers: frozenset[Layer], description: str
    ) -> None:
        self.playthroughs, self.layers, self._description = playthroughs, layers, description
        self.begin(seed)

    def begin(self, seed: int) -> None:
        self.seed = seed
        for each in self.playthroughs:
            each.begin(seed)
        self.frames = self.playthroughs[0].opening.info.frames

    def page(self, frame: int, playthroughs: Sequence[Playthrough] = ()) -> Page:
        """Of `playthroughs`, or of all."""
        subtitle = " · ".join(filter(None, (f"seed {self.seed}", self._description)))
        panes = [each.pane(frame) for each in playthroughs or self.playthroughs]
        return Page(panes, subtitle, layers=self.layers, foveate=_FOVEATE)
