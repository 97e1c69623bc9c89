"""What there is to draw, as plain data. Lengths are in the scene's px, with y downwards."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Layer = Literal["truth", "trails", "panel", "saliency", "foveated"]

USUAL_LAYERS: frozenset[Layer] = frozenset({"truth", "trails", "panel"})
MEMORY = 200  # frames that the charts reach back


class SceneInfo(NamedTuple):
    """What stays the same through an episode."""

    name: str
    width: float
    height: float
    grid: tuple[int, int]  # columns and rows of the saliency map
    frames: int
    reach: float  # of the sensor, from the gaze
    sharp_within: float  # of the gaze
    labelled: bool  # whether track `i` is known to follow target `i`
    colours: Sequence[str]  # the names that a snapshot's numbers stand for
    shapes: Sequence[str]


class Snapshot(NamedTuple):
    """One frame, after its look."""

    info: SceneInfo
    frame: int
    scenery: Array  # (pieces, 4) left, top, right, bottom
    saliency: Array  # (rows, columns), 0 to 1

    truth: Array  # (targets, 2), NaN where there is no target
    target_identity: Array  # (targets,) int: changes when another target takes the place
    radius: Array  # (targets,)
    colour: Array  # (targets,) int
    shape: Array  # (targets,) int
    visible: Array  # (targets,) bool

    estimate: Array  # (slots, 2), NaN where there is no track
    track_identity: Array  # (slots,) int
    sigma: Array  # (slots, 2) standard deviations along x and y, which are independent
    predicted: Array  # (slots, 2) the estimate before the look
    predicted_sigma: Array  # (slots, 2)
    confidence: Array  # (slots,), 0 to 1
    measured: Array  # (slots,) bool

    gaze: tuple[float, float]
    goal: tuple[float, float]  # where the gaze is heading
    attended: int  # a slot, or -1
    mse: float  # px², of this frame
    running_mse: float  # px², of the episode so far; NaN during the warm-up
    backdrop: Callable[[], Array] | None = None  # paints the truth as the sensor sees it: (height, width, 3) RGB


class Pane(NamedTuple):
    title: str
    recent: Sequence[Snapshot]  # of one episode, oldest first; the last is drawn, and the rest leave trails


class Card(NamedTuple):
    """A table over the middle of the page."""

    title: str
    rows: Sequence[Sequence[str]]
    heading: Sequence[str] = ()
    note: str = ""
    highlight: int = -1  # a row


class Page(NamedTuple):
    panes: Sequence[Pane]
    subtitle: str = ""
    status: str = ""
    layers: frozenset[Layer] = USUAL_LAYERS
    foveate: Callable[[Array, tuple[float, float], float], Array] | None = None  # needed for the "foveated" layer
    card: Card | None = None
