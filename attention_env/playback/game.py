"""A person against the policies: the mouse as a policy, and the table at the end."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from attention_env.drawing import Card
from attention_env.drawing.panel import figure
from attention_env.drawing.snapshot import USUAL_LAYERS, Layer
from attention_env.playback.run import Run
from attention_env.vision import scanpath_distance

HUMAN = "human"
LAYERS: frozenset[Layer] = USUAL_LAYERS | {"saliency"}  # the policies see that map too
MOST_FRAMES = 3000  # of a game, all of which are kept for the scanpaths
_CELLS = 8  # along the scene's longer side; fixations in one cell count as the same

INVITATION = Card(
    "You are the gaze",
    [
        ("Mouse", "Point at a cross to measure its target."),
        ("Rings", "They grow while you look away. Keep them small."),
        ("Violet", "Something stands out there, perhaps a lost target."),
    ],
    note="The targets are hidden until the end. Click or press Space to start.",
)


class Mouse:
    name = HUMAN

    def __init__(self) -> None:
        self.share = (0.5, 0.5)  # of the way across and down the scene

    def predict(self, *_: Any, **__: Any) -> tuple[Any, Any]:
        return 2 * np.array([self.share]) - 1, None


def results(player: Run, runs: Sequence[Run], seed: int) -> Card:
    """Every run's score on the whole episode, best first, and how unlike the player's its scanpath was."""
    stage = player.opening.stage
    cell = max(stage.width, stage.height) / _CELLS
    scores = {run: run.pane(stage.frames - 1).recent[-1].running_mse for run in runs}
    paths = {run: [snapshot.gaze for snapshot in run.played] for run in runs}
    ranked = sorted(runs, key=scores.__getitem__)
    distances = {run: f"{scanpath_distance(paths[player], paths[run], cell):.2f}" for run in runs} | {player: "–"}
    return Card(
        f"You came {ranked.index(player) + 1} of {len(runs)} on seed {seed}",
        [(run.name, figure(scores[run]), distances[run]) for run in ranked],
        heading=("policy", "MSE (px²)", "scanpath distance"),
        note="Distance: 0 is your own path, 1 shares nothing with it.   Space: replay   N: next seed",
        highlight=ranked.index(player),
    )
