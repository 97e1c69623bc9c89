"""A human's game against the policies: the mouse as a policy, the rules on a card, and the ranking at the end."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from attention_env.drawing import Card, Snapshot
from attention_env.drawing.panel import format_number
from attention_env.drawing.snapshot import USUAL_LAYERS, Layer, sensor_name
from attention_env.playback.episode import Playthrough
from attention_env.vision import scanpath_distance

HUMAN = "human"
GAME_LAYERS: frozenset[Layer] = USUAL_LAYERS | {"saliency"}  # the policies see that map too
MOST_FRAMES = 3000  # of a game, all of which are kept for the scanpaths
_CELLS = 8  # along the scene's longer side; fixations in one cell count as the same


class Mouse:
    """It steers the sensor in hand. The others stay aimed where they were left."""

    name = HUMAN

    def begin(self, opening: Snapshot) -> None:
        self._info, self.held = opening.info, 0
        self._shares = opening.gaze / (opening.info.width, opening.info.height)  # (sensors, 2)
        self._resting = np.zeros(len(opening.gaze), np.bool_)

    @property
    def sensors(self) -> int:
        return len(self._shares)

    @property
    def status(self) -> str:
        return f"steering {sensor_name(self.held)}" if self.sensors > 1 else ""

    def point(self, share: tuple[float, float]) -> None:
        """`share` is of the way across and down the scene."""
        self._shares[self.held] = share

    def take_next(self) -> None:
        self.held = (self.held + 1) % self.sensors

    def rest_or_wake(self) -> None:
        self._resting[self.held] ^= True

    def predict(self, observation: Any, state: Any = None, *_: Any, **__: Any) -> tuple[Any, Any]:
        """The state is whose turn it is."""
        turn = state or 0
        rest = [] if self._info.look_cost is None else [1 if self._resting[turn] else -1]
        return np.array([[*(2 * self._shares[turn] - 1), *rest]]), (turn + 1) % self.sensors

    def invitation(self) -> Card:
        rows = [("Mouse", "Point at a cross to measure its target.")]
        if self.sensors > 1:
            rows.append(("Click, Tab", f"Leave this sensor where it is, and take the next of the {self.sensors}."))
        if self._info.look_cost is not None:
            rows.append(("Right click, Z", f"Rest the sensor, or wake it. A look costs {self._info.look_cost:g} px²."))
        rows.append(("Rings", "They grow while you look away. Keep them small."))
        if self._info.weighted:
            rows.append(("Diamonds", "These targets count for more."))
        rows.append(("Violet", "Something stands out there, perhaps a lost target."))
        return Card(
            "You are the gaze", rows, note="The targets are hidden until the end. Click or press Space to start."
        )


def ranking(human: Playthrough, playthroughs: Sequence[Playthrough], seed: int) -> Card:
    """Everyone's score on the whole episode, best first, and how unlike the human's its scanpaths were."""
    info = human.opening.info
    cell = max(info.width, info.height) / _CELLS
    scores = {each: each.pane(info.frames - 1).recent[-1].running for each in playthroughs}
    paths = {each: np.stack([snapshot.gaze for snapshot in each.played], axis=1) for each in playthroughs}
    ranked = sorted(playthroughs, key=lambda each: scores[each].objective)
    columns = {f"{info.objective} (px²)": "objective", "MSE (px²)": "mse"}
    if info.look_cost is not None:
        columns["looks a frame"] = "looks"

    def row(each: Playthrough) -> list[str]:
        distances = [scanpath_distance(*pair, cell) for pair in zip(paths[human], paths[each], strict=True)]
        figures = [format_number(getattr(scores[each], field)) for field in columns.values()]
        return [each.name, *figures, "–" if each is human else f"{np.mean(distances):.2f}"]

    return Card(
        f"You came {ranked.index(human) + 1} of {len(playthroughs)} on seed {seed}",
        [row(each) for each in ranked],
        heading=("policy", *columns, "scanpath distance"),
        note="Distance: 0 is your own path, 1 shares nothing with it.   Space: replay   N: next seed",
        highlight=ranked.index(human),
    )
