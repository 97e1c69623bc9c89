"""What a `Tracker` hands back. Lengths are in pixels, from the frame's top left corner."""

from typing import NamedTuple, TypeAlias

Bounds: TypeAlias = tuple[int, int, int, int]  # left, top, right and bottom


class Track(NamedTuple):
    id: int  # from 1, and never used again; 0 in a `Look` at a track that has yet to be reported
    x: float
    y: float
    vx: float  # a frame, or a second if the tracker was given `fps`
    vy: float
    width: float
    height: float
    sigma_x: float  # the standard deviation of x
    sigma_y: float
    confidence: float  # 1 when just detected, and falling towards 0
    measured: bool  # whether this frame's detections corrected it
    class_id: int | None = None  # if its detections have one

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        return self.x - self.width / 2, self.y - self.height / 2, self.x + self.width / 2, self.y + self.height / 2


class Look(NamedTuple):
    """Where to run the detector."""

    point: tuple[float, float]
    box: Bounds  # inside the frame, and never empty
    track: Track | None  # the one that is attended, as predicted; None in a search

    @property
    def window(self) -> tuple[slice, slice]:
        """`frame[look.window]` is the picture in the box."""
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)

    @property
    def corner(self) -> tuple[int, int]:
        return self.box[:2]
