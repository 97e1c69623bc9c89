"""What there is to draw, as plain data. Lengths are in the scene's px, with y downwards."""

from collections.abc import Callable, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Layer = Literal["truth", "trails", "panel", "components", "saliency", "foveated"]

USUAL_LAYERS: frozenset[Layer] = frozenset({"truth", "trails", "panel", "components"})
MEMORY = 200  # frames that the charts reach back


class SceneInfo(NamedTuple):
    """What stays the same through an episode."""

    name: str
    width: float
    height: float
    grid: tuple[int, int]  # columns and rows of the saliency map
    frames: int
    reach: Array  # (sensors,) from the gaze
    sharp_within: Array  # (sensors,) of the gaze
    areas: Mapping[int, Sequence[float]]  # left, top, right and bottom, for each sensor that is confined to one
    weighted: bool  # whether the aim is the error weighted by relevance
    look_cost: float | None  # px² a look
    labelled: bool  # whether track `i` is known to follow target `i`
    colours: Sequence[str]  # the names that a snapshot's numbers stand for
    shapes: Sequence[str]

    @property
    def objective(self) -> str:
        """The name of what a policy is to keep low."""
        return "objective" if self.look_cost is not None else "weighted MSE" if self.weighted else "MSE"


class Components(NamedTuple):
    """The Gaussians of every track's mixture, in one list."""

    slot: Array  # (n,) int
    weight: Array  # (n,) within its track
    mean: Array  # (n, 2)
    sigma: Array  # (n, 2)


class Running(NamedTuple):
    """Means over the episode so far, which are NaN during the warm-up."""

    mse: float  # px²
    looks: float  # a frame
    objective: float  # px²: the MSE, weighted if that is the aim, plus the price of the looks


class Snapshot(NamedTuple):
    """One frame, after every sensor's look."""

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
    reported: Array  # (slots,) bool: whether the track is sure and sharp enough to be scored
    track_identity: Array  # (slots,) int
    sigma: Array  # (slots, 2) standard deviations along x and y, which are independent
    predicted: Array  # (slots, 2) the estimate before the looks
    predicted_sigma: Array  # (slots, 2)
    confidence: Array  # (slots,), 0 to 1
    relevance: Array  # (slots,)
    measured: Array  # (slots,) bool, by any sensor
    components: Components | None  # under the mixture filter

    gaze: Array  # (sensors, 2)
    goal: Array  # (sensors, 2) where each gaze is heading
    attended: Array  # (sensors,) a slot, or -1
    resting: Array  # (sensors,) bool
    looks: int  # spent in this frame
    mse: float  # px², of this frame
    running: Running
    backdrop: Callable[[], Array] | None = None  # paints the truth as the sensor sees it: (height, width, 3) RGB

    def track_name(self, slot: int) -> str:
        """An unlabelled track goes by its identity, so that a target which changes track is seen to."""
        return str(slot if self.info.labelled else self.track_identity[slot])

    @property
    def important(self) -> Array:
        """(slots,) bool: the tracks that count for more than the average one."""
        tracked = ~np.isnan(self.estimate[:, 0])
        if not (self.info.weighted and tracked.any()):
            return np.zeros_like(tracked)
        return np.asarray(tracked & (self.relevance > 1.001 * self.relevance[tracked].mean()))  # clear of rounding


def sensor_name(turn: int) -> str:
    """Letters, since tracks have the numbers: A to Z, then A2 to Z2 and so on."""
    lap, letter = divmod(turn, len(ascii_uppercase))
    return ascii_uppercase[letter] + (str(lap + 1) if lap else "")


class Pane(NamedTuple):
    title: str
    recent: Sequence[Snapshot]  # of one episode, oldest first; the last is drawn, and the rest leave trails
    subtitle: str = ""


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
    steered: int = -1  # the sensor that a human holds, if there are several
