"""What the keys and the passing of time do to a show. It needs no window."""

from attention_env.drawing import Card, Page
from attention_env.drawing.snapshot import Layer
from attention_env.playback import game
from attention_env.playback.run import Run
from attention_env.playback.show import Show

_SLOWEST, _FASTEST = 0.125, 8.0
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


class Controls:
    """While a `player` is at play, only their pane is shown, without the truth, and time runs only forwards."""

    def __init__(self, show: Show, fps: float, player: Run | None = None) -> None:
        self.show, self._fps, self._player = show, fps, player
        self.speed, self.paused, self.closed = 1.0, False, False
        self.results: list[Card] = []  # of each game played to its end
        self._start()

    def _start(self) -> None:
        self.at_play = self._player is not None
        self.frame = -1 if self.at_play else 0
        self.card = game.INVITATION if self.at_play else None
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
            self.show.begin(max(self.show.seed + {"n": 1, "p": -1}.get(key, 0), 0))
            self._start()
        elif key in ("up", "down"):
            self.speed = min(max(self.speed * (2 if key == "up" else 0.5), _SLOWEST), _FASTEST)
        elif key in _TOGGLES:
            self.show.layers ^= {_TOGGLES[key]}
        elif key != "escape":
            self.card = card

    def click(self) -> None:
        """A player is apt to click on targets, which must not stop the game."""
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
        state = "ended" if self._at_end else "paused" * self.paused
        status = " · ".join(filter(None, (state, f"{self.speed:g}×" * (self.speed != 1), "H for help")))
        if self._player and self.at_play:
            page = self.show.page(self.frame, [self._player])
            page = page._replace(layers=page.layers - {"truth", "foveated"})
        else:
            page = self.show.page(self.frame)
        return page._replace(status=status, card=self.card)

    @property
    def _at_end(self) -> bool:
        return self.frame == self.show.frames - 1

    def _replay(self) -> None:
        if self._earliest > 0:
            self.show.begin(self.show.seed)
        self._go(0)

    @property
    def _earliest(self) -> int:
        """The first frame that every run still holds."""
        return max(run.played[0].frame if run.played else 0 for run in self.show.runs)

    def _go(self, frame: int) -> None:
        earliest = self.frame if self.at_play else self._earliest
        self.frame = min(max(frame, earliest), self.show.frames - 1)
        self.paused |= self._at_end
        if self._player and self._at_end:
            if self.at_play:
                self.results.append(game.results(self._player, self.show.runs, self.show.seed))
            self.at_play, self.card = False, self.results[-1]
