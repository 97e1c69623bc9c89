"""What is being watched: some policies on one seed, and how they are drawn."""

from collections.abc import Sequence
from functools import partial

from attention_env.drawing import Page
from attention_env.drawing.snapshot import Layer
from attention_env.playback.run import Run
from attention_env.vision import foveate

_FOVEATE = partial(foveate, colour=True)


class Show:
    def __init__(self, runs: Sequence[Run], seed: int, layers: frozenset[Layer], description: str) -> None:
        self.runs, self.layers, self._description = runs, layers, description
        self.begin(seed)

    def begin(self, seed: int) -> None:
        self.seed = seed
        for run in self.runs:
            run.begin(seed)
        self.frames = self.runs[0].opening.stage.frames

    def page(self, frame: int, runs: Sequence[Run] = ()) -> Page:
        """Of `runs`, or of all."""
        subtitle = " · ".join(filter(None, (f"seed {self.seed}", self._description)))
        return Page([run.pane(frame) for run in runs or self.runs], subtitle, layers=self.layers, foveate=_FOVEATE)
