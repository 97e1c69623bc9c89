"""What the keys, the mouse's buttons and the clock do. None of it needs a window."""

from attention_env.drawing import Card, Page
from attention_env.drawing.snapshot import Layer
from attention_env.playback.episode import Playback
from attention_env.playback.game import Mouse, ranking

_SLOWEST, _FASTEST = 0.125, 8.0  # times the usual speed
_LEAP = 10  # frames
_LONGEST_WAIT = 0.1  # s; time lost to a slow frame is not made up
_TOGGLES: dict[str, Layer] = {
    "t": "truth",
    "s": "saliency",
    "f": "foveated",
    "l": "trails",
    "c": "components",
    "i": "panel",
}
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
        ("C", "the mixture filter's components"),
        ("I", "side panel"),
        ("H", "this help"),
        ("Q, Esc", "quit"),
    ],
)


class Controls:
    """What the keys and the passing of time do to a playback.

    While a human is at play with the `mouse`, only their pane is shown, without the truth, and time runs only forwards.
    """

    def __init__(self, playback: Playback, fps: float, mouse: Mouse | None = None) -> None:
        self.playback, self._fps, self._mouse = playback, fps, mouse
        self._human = next((each for each in playback.playthroughs if each.policy is mouse), None)
        self.speed, self.paused, self.closed = 1.0, False, False
        self.results: list[Card] = []  # of each game played to its end
        self._start()

    def _start(self) -> None:
        self.at_play = self._human is not None
        self.frame = -1 if self.at_play else 0
        self.card: Card | None = None
        if self._mouse and self._human:
            self._mouse.begin(self._human.opening)
            self.card = self._mouse.invitation()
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
        elif key == "tab" and self._mouse and not card:
            self._mouse.take_next()
        elif key == "z" and self._mouse and not card:
            self._mouse.rest_or_wake()
        elif key != "escape":
            self.card = card

    def click(self) -> None:
        self.press("space" if self.paused or self.card or not self.at_play else "tab")

    def point(self, share: tuple[float, float]) -> None:
        if self._mouse:
            self._mouse.point(share)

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
        if self._mouse and self._human and self.at_play:
            page, mouse = self.playback.page(self.frame, [self._human]), self._mouse
            steered = mouse.held if mouse.sensors > 1 else -1
            page = page._replace(layers=page.layers - {"truth", "foveated"}, status=mouse.status, steered=steered)
        else:
            page = self.playback.page(self.frame)
        return page._replace(status=" · ".join(filter(None, (page.status, state, speed, "H for help"))), card=self.card)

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
