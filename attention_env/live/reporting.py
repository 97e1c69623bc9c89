"""Which of the observer's tracks a user is told of, and under which ids."""

import numpy as np

from attention_env.live.answers import Track
from attention_env.live.inputs import ReportSettings
from attention_env.numerics.records import Array

# What moves in a video is also specks, leaves and ghosts, which are brief, stay where they are or are tiny.
_BLOB_LIMITS = {"min_detections": 3, "min_age": 5.0, "min_travel": 0.5}
_SMALLEST_BLOB = 0.015  # of the frame's longer side
_LEAST_STRIDE = 0.05  # likewise: travel counts a smaller track as this large, or a speck's jitter would pass
_MOST_HIDDEN = 3  # misses in a row that being covered excuses
_SHARP = 0.14  # sizes: a track that was looked for in vain is still reported while its error is under this


class Reporter:
    """`rate` turns velocities a frame into the user's. `planned` is whether a budget or a window sets the looks."""

    def __init__(self, settings: ReportSettings, side: float, rate: float, planned: bool) -> None:
        given = settings.model_dump(exclude_none=True)
        none = {"min_detections": 1 if planned else 2, "min_age": 0.0, "min_travel": 0.0, "min_size": 0.0}
        self._limits = {False: none | given, True: _BLOB_LIMITS | {"min_size": _SMALLEST_BLOB * side} | given}
        self._least_stride = _LEAST_STRIDE * side
        self._rate, self._planned, self._issued = rate, planned, 0

    def report(self, tracks: Array, extras: Array, blobs: bool) -> list[Track]:
        """From (slots,) Track and BoxTrack, in the order of their ids. Those that are new are given one."""
        x, y, numbers = tracks["x"], tracks["y"], extras["number"]
        size = np.sqrt(tracks["appearance"]["width"] * tracks["appearance"]["height"])
        sharp = x["cov"]["pp"] + y["cov"]["pp"] < (_SHARP * size) ** 2
        found = tracks["strikes"] == 0
        if self._planned or blobs:
            found |= sharp
        elif (missed := np.flatnonzero(tracks["alive"] & ~found)).size:
            found[missed] = _is_covered(tracks, missed) & (tracks["strikes"][missed] <= _MOST_HIDDEN)
        shown = tracks["alive"] & (tracks["existence"] > 0.5) & found

        if (new := shown & (numbers == 0)).any():
            limits = self._limits[blobs]
            travel = np.hypot(x["position"] - extras["origin_x"], y["position"] - extras["origin_y"])
            new &= (tracks["detections"] >= limits["min_detections"]) & (tracks["age"] >= limits["min_age"])
            new &= (
                (travel >= limits["min_travel"] * np.maximum(size, self._least_stride))
                & (size >= limits["min_size"])
                & (tracks["strikes"] == 0)
            )
            for slot in sorted(np.flatnonzero(new), key=lambda slot: tracks["identity"][slot]):
                numbers[slot] = self._issued = self._issued + 1
        slots = np.flatnonzero(shown & (numbers > 0))
        return self.describe(tracks, extras, slots[numbers[slots].argsort()])

    def describe(self, tracks: Array, extras: Array, slots: Array | list[int]) -> list[Track]:
        x, y, appearance = tracks["x"], tracks["y"], tracks["appearance"]
        columns = (
            *(extras["number"], x["position"], y["position"], x["velocity"] * self._rate, y["velocity"] * self._rate),
            *(appearance["width"], appearance["height"], np.sqrt(x["cov"]["pp"]), np.sqrt(y["cov"]["pp"])),
            *(tracks["confidence"], tracks["measured"]),
        )
        classes = [category - 1 if category else None for category in appearance["category"][slots].tolist()]
        return list(map(Track._make, zip(*(column[slots].tolist() for column in columns), classes, strict=True)))


def _is_covered(tracks: Array, slots: Array) -> Array:
    """Whether each of these tracks lies in the box of one that was just measured, and so may be hidden by it."""
    x, y, front = tracks["x"]["position"], tracks["y"]["position"], tracks["alive"] & tracks["measured"]
    across = np.abs(x[slots, None] - x[front]) < tracks["appearance"]["width"][front] / 2
    down = np.abs(y[slots, None] - y[front]) < tracks["appearance"]["height"][front] / 2
    return np.asarray((across & down).any(axis=1))
