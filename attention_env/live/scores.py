"""Scoring tracks against ground truth, a frame at a time."""

from pathlib import Path

import numpy as np

from attention_env.common.errors import InputError
from attention_env.live.answers import Track
from attention_env.numerics.metrics import squared_gospa
from attention_env.trajectories import read_trajectories


class TrackScorer:
    """A track within `cutoff` pixels of a true centre is a hit, one to one. It scores the frames that truth spans."""

    def __init__(self, truth: Path, cutoff: float, fps: float | None = None) -> None:
        self._truth = labels = read_trajectories(truth, fill_gaps=False)
        self._path, self.cutoff = truth, cutoff
        if labels.frame_step % 1 or labels.first_frame % 1:  # in seconds
            if not fps:
                raise InputError(f"{truth} counts in seconds, but the frames have no rate. Give it frame numbers.")
            self._first, self._stride = 1 + labels.first_frame * fps, labels.frame_step * fps
        else:
            counts_from_0 = labels.layout == "sdd" or labels.first_frame == 0
            self._first, self._stride = labels.first_frame + counts_from_0, labels.frame_step
        self._positions = labels.position - (labels.layout == "mot")  # MOTChallenge counts pixels from 1
        self._followers: dict[int, int] = {}  # each target's latest track
        self.frames = self._targets = self._tracks = self._hits = self._switches = 0
        self._gospa = self._hit_error = 0.0

    def add(self, number: int, tracks: list[Track]) -> None:
        """Score the frame of this number, counted from 1."""
        truth, step = self._truth, round((number - self._first) / self._stride)
        if not (-0.5 <= self._first + step * self._stride - number < 0.5 and 0 <= step <= truth.frame[-1]):
            return
        rows = slice(*np.searchsorted(truth.frame, [step, step + 1]))
        positions, estimates = self._positions[rows], np.reshape([(track.x, track.y) for track in tracks], (-1, 2))
        gospa, partners = squared_gospa(positions, estimates, self.cutoff)
        hit = partners >= 0
        for target, partner in zip(truth.identity[rows][hit].tolist(), partners[hit].tolist(), strict=True):
            self._switches += self._followers.get(target, tracks[partner].id) != tracks[partner].id
            self._followers[target] = tracks[partner].id
        self.frames += 1
        self._targets += len(positions)
        self._tracks += len(tracks)
        self._hits += int(hit.sum())
        self._gospa += gospa
        self._hit_error += float(((positions[hit] - estimates[partners[hit]]) ** 2).sum())

    def scores(self) -> dict[str, float]:
        """`mse` is squared GOSPA for each true target, as in the environment. Both errors are in pixels²."""
        if not self._targets:
            raise InputError(
                f"{self._path} labels none of the frames that were tracked. Its frame 1 must be the first."
            )
        missed, false = self._targets - self._hits, self._tracks - self._hits
        return {
            "frames": self.frames,
            "targets": self._targets,
            "missed": missed,
            "false": false,
            "switches": self._switches,
            "mse": self._gospa / self._targets,
            "mse of hits": self._hit_error / self._hits if self._hits else float("nan"),
            "f1": 2 * self._hits / (self._targets + self._tracks),
            "mota": 1 - (missed + false + self._switches) / self._targets,
        }
