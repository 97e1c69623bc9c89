"""The keys, the clock, and a human's game against the policies. None of it needs a window."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from attention_env.drawing import Card, Page
from attention_env.drawing.panel import format_number
from attention_env.drawing.snapshot import USUAL_LAYERS, Layer
from attention_env.playback.episode import Playback, Playthrough
from attention_env.vision import scanpath_distance

_SLOWEST, _FASTEST = 0.125, 8.0  # times the usual speed
_LEAP = 10  # frames
_LONGEST_WAIT = 0.1  # s; time lost to a slow frame is not made up
_TOGGLES: dict[str, Layer] = {"t": "truth", "s": "saliency", "f": "foveated", "l": "trails", "i": "panel"}
_STEPS = {"right": 1, "left": -1, "page down": _LEAP, "page up": -_LEAP}

HELP = Card(
    "Keys",
    [
        ("Space, click", "pause or play"),
        ("← →", "one frame back or on; hold to rewind"),
        ("Page Up, Page Down", f"{_LEAP} frames back or on"),
        ("R", "from the start"),
        ("↑ ↓", "faster or slower"),
        ("N, P", "next or previous seed"),
        ("T", "truth"),
        ("S", "saliency map"),
        ("F", "foveated view"),
        ("L", "trails and saccades"),
        ("I", "side panel"),
        ("H", "this help"),
        ("Q, Esc", "quit"),
    ],
)

HUMAN = "human"
GAME_LAYERS: frozenset[Layer] = USUAL_LAYERS | {"saliency"}  # the policies see that map too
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


class Controls:
    """What the keys and the passing of time do to a playback.

    While a `human` is at play, only their pane is shown, without the truth, and time runs only forwards.
    """

    def __init__(self, playback: Playback, fps: float, human: Playthrough | None = None) -> None:
        self.playback, self._fps, self._human = playback, fps, human
        self.speed, self.paused, self.closed = 1.0, False, False
        self.results: list[Card] = []  # of each game played to its end
        self._start()

    def _start(self) -> None:
        self.at_play = self._human is not None
        self.frame = -1 if self.at_play else 0
        self.card = INVITATION if self.at_play else None
        self.paused, self._owed = self.at_play, 0.0  # frames

    def press(self, key: str) -> None:
        """`key` is a name as pygame gives it."""
        card, self.card = self.card, None
        if key == "q" or (key == "escape" and not card):
            self.closed = True
        elif key in ("h", "f1"):
            self.card = None if card is HELP else HELP
        elif key == "space":
            if self._at_end:
                self._replay()
            self.paused = not (self.paused or card)
        elif key in _STEPS:
            self.paused = True
            self._go(self.frame + _STEPS[key])
        elif key in ("r", "home") and not self.at_play:
            self._replay()
        elif key in ("r", "home", "n", "p"):
            self.playback.begin(max(self.playback.seed + {"n": 1, "p": -1}.get(key, 0), 0))
            self._start()
        elif key in ("up", "down"):
            self.speed = min(max(self.speed * (2 if key == "up" else 0.5), _SLOWEST), _FASTEST)
        elif key in _TOGGLES:
            self.playback.layers ^= {_TOGGLES[key]}
        elif key != "escape":
            self.card = card

    def click(self) -> None:
        """A human is apt to click on targets, which must not stop the game."""
        if self.paused or self.card or not self.at_play:
            self.press("space")

    def wait(self, seconds: float) -> bool:
        """Let time pass. Returns whether the frame changed."""
        if self.paused or self.card:
            return False
        frames, self._owed = divmod(self._owed + min(seconds, _LONGEST_WAIT) * self._fps * self.speed, 1)
        if frames:
            self._go(self.frame + int(frames))
        return frames > 0

    def page(self) -> Page:
        state = "ended" if self._at_end else "paused" if self.paused else ""
        speed = "" if self.speed == 1 else f"{self.speed:g}×"
        status = " · ".join(filter(None, (state, speed, "H for help")))
        if self._human and self.at_play:
            page = self.playback.page(self.frame, [self._human])
            page = page._replace(layers=page.layers - {"truth", "foveated"})
        else:
            page = self.playback.page(self.frame)
        return page._replace(status=status, card=self.card)

    @property
    def _at_end(self) -> bool:
        return self.frame == self.playback.frames - 1

    def _replay(self) -> None:
        if self._earliest > 0:
            self.playback.begin(self.playback.seed)
        self._go(0)

    @property
    def _earliest(self) -> int:
        """The first frame that every playthrough still holds."""
        return max(each.played[0].frame if each.played else 0 for each in self.playback.playthroughs)

    def _go(self, frame: int) -> None:
        earliest = self.frame if self.at_play else self._earliest
        self.frame = min(max(frame, earliest), self.playback.frames - 1)
        self.paused |= self._at_end
        if self._human and self._at_end:
            if self.at_play:
                self.results.append(ranking(self._human, self.playback.playthroughs, self.playback.seed))
            self.at_play, self.card = False, self.results[-1]


class Mouse:
    name = HUMAN

    def __init__(self) -> None:
        self.share = (0.5, 0.5)  # of the way across and down the scene

    def predict(self, *_: Any, **__: Any) -> tuple[Any, Any]:
        return 2 * np.array([self.share]) - 1, None


def ranking(human: Playthrough, playthroughs: Sequence[Playthrough], seed: int) -> Card:
    """Everyone's score on the whole episode, best first, and how unlike the human's its scanpath was."""
    info = human.opening.info
    cell = max(info.width, info.height) / _CELLS
    scores = {each: each.pane(info.frames - 1).recent[-1].running_mse for each in playthroughs}
    paths = {each: [snapshot.gaze for snapshot in each.played] for each in playthroughs}
    ranked = sorted(playthroughs, key=scores.__getitem__)
    distances = {each: f"{scanpath_distance(paths[human], paths[each], cell):.2f}" for each in playthroughs}
    distances[human] = "–"
    return Card(
        f"You came {ranked.index(human) + 1} of {len(playthroughs)} on seed {seed}",
        [(each.name, format_number(scores[each]), distances[each]) for each in ranked],
        heading=("policy", "MSE (px²)", "scanpath distance"),
        note="Distance: 0 is your own path, 1 shares nothing with it.   Space: replay   N: next seed",
        highlight=ranked.index(human),
    )
