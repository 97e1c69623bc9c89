"""What the figures need beyond the sums. Its size does not grow with the episodes or their length."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from attention_env.evaluation.episodes import Floats
from attention_env.evaluation.scenes import Scenes

_MOST_POINTS = 500  # along time
_RASTER_FRAMES = 200
UNSEEN, MEASURED, ATTENDED = range(3)


class Trace(NamedTuple):
    """Lanes are the slots and then one more, for looks that went for no track."""

    frame: NDArray[np.int64]  # (points,) where each stretch of frames starts
    squared_error: Floats  # (points,) px², summed over the stretch and the episodes
    live: Floats  # (points,)
    looks: NDArray[np.int64]  # (lanes,) over the scored frames of all episodes
    raster: NDArray[np.uint8]  # (frames, lanes) of the first episode: UNSEEN, MEASURED or ATTENDED

    @classmethod
    def blank(cls, frames: int, slots: int) -> Self:
        starts = np.arange(0, frames, -(-frames // _MOST_POINTS))
        raster = np.zeros((min(frames, _RASTER_FRAMES), slots + 1), np.uint8)
        return cls(starts, np.zeros(len(starts)), np.zeros(len(starts)), np.zeros(slots + 1, np.int64), raster)

    def watch(self, scenes: Scenes, frame: int, scores: NDArray[Any]) -> None:
        point, pursued = self.frame.searchsorted(frame, "right") - 1, scenes.pursued()
        self.squared_error[point] += scores["squared_error"].sum()
        self.live[point] += scores["live"].sum()
        if scores["scored"][0]:
            np.add.at(self.looks, pursued, 1)  # NOBODY is -1, the last lane
        if frame < len(self.raster) and not self.raster[frame].any():
            tracks = scenes.batch.state.belief.tracks[0]  # already predicted one frame on
            self.raster[frame, :-1] = tracks["alive"] & (tracks["since_seen"] == 1) & (tracks["age"] > 1)
            self.raster[frame, pursued[0]] = ATTENDED
