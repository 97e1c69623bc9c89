"""Tracks against ground truth.

By centres: CLEAR MOT (Bernardin and Stiefelhagen 2008) as TrackEval counts it, and GOSPA. By the overlap of boxes:
HOTA (Luiten et al. 2021) and IDF1 (Ristani et al. 2016), from TrackEval itself.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from attention_env.common.errors import InputError
from attention_env.live.answers import Track
from attention_env.numerics.metrics import squared_gospa

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

# MOTChallenge's person on a vehicle, static person, distractor and reflection: to track one is neither right nor wrong.
_DISTRACTOR_CLASSES = (2, 7, 8, 12)
_CONTINUITY = 1000  # TrackEval's bonus for the last frame's match, which outweighs any gain in similarity
_ROUNDING = 1e-6  # seconds
_NO_ROWS = np.zeros(0, np.int64)
_LEAST_SIMILARITY = 0.5  # of a match

# Its own requirements would put opencv-python over opencv-python-headless, and its metrics need none of them.
INSTALL_TRACKEVAL = "pip install --no-deps trackeval"


class Objects(NamedTuple):
    """The targets or the tracks of one frame."""

    ids: Ints  # (n,)
    centres: Floats  # (n, 2) pixels
    sizes: Floats  # (n, 2) pixels; 0 for points

    def take(self, rows: Ints) -> "Objects":
        return Objects(self.ids[rows], self.centres[rows], self.sizes[rows])


Similarity: TypeAlias = Callable[[Objects, Objects], Floats]  # of each of the first to each of the second, 0 to 1


class TrackScorer:
    """Collects the tracks of each frame, and scores those of the frames that the truth labels.

    A track can match a target whose centre is within `cutoff` pixels. `fps` is None if the frames have no times.
    """

    def __init__(self, truth: Path, cutoff: float, fps: float | None = None, columns: str | None = None) -> None:
        from attention_env.trajectories import read_trajectories  # it brings pandas

        self.truth = read_trajectories(truth, columns=columns, fill_gaps=False)
        if self.truth.seconds is not None and not fps:
            raise InputError(
                f"{truth} gives times, but the frames have no rate. Give the video, or name a column of frame "
                "numbers with --columns frame=NAME."
            )
        self._path, self._cutoff = truth, cutoff
        self._origin = 1 if self.truth.layout == "mot" else 0  # MOTChallenge counts pixels from 1
        self._first_number = 0 if self.truth.layout == "sdd" or self.truth.first_frame == 0 else 1
        self._tracks: list[Objects] = []
        self._seconds: list[float] = []

    def add(self, tracks: list[Track], seconds: float = 0.0) -> None:
        """The tracks of the next frame, and its time since the first."""
        ids = np.array([track.id for track in tracks], np.int64)
        boxes = np.reshape([(track.x, track.y, track.width, track.height) for track in tracks], (-1, 4))
        self._tracks.append(Objects(ids, boxes[:, :2], boxes[:, 2:]))
        self._seconds.append(seconds)

    def scores(self) -> dict[str, float]:
        """`mse` is squared GOSPA for each true target, as in the environment. Both errors are in pixels²."""
        closeness = partial(_closeness, cutoff=self._cutoff)
        frames = list(self._labelled_frames(closeness))
        target_count = sum(len(targets.ids) for targets, _ in frames)
        track_count = sum(len(tracks.ids) for _, tracks in frames)
        if not target_count:
            start = "frame 1" if self.truth.seconds is None else "time 0"
            raise InputError(
                f"{self._path} labels none of the frames that were tracked. Its {start} must be the first."
            )
        matches, switches = _clear_mot(frames, closeness)
        missed, false = target_count - matches, track_count - matches
        gospa, errors = _gospa(frames, self._cutoff)
        return {
            "frames": len(frames),
            "targets": target_count,
            "missed": missed,
            "false": false,
            "switches": switches,
            "mse": gospa / target_count,
            "mse of hits": float(np.mean(errors)) if errors else float("nan"),
            "f1": 2 * len(errors) / (target_count + track_count),
            "mota": 1 - (missed + false + switches) / target_count,
        }

    def box_scores(self, *, excuse_distractors: bool = True) -> dict[str, float]:
        """HOTA and IDF1, from 0 to 1, for a truth that has boxes. Raises ImportError without TrackEval."""
        with redirect_stdout(io.StringIO()):  # it reports data sets that it cannot read
            from trackeval.metrics import HOTA, Identity

        frames = list(self._labelled_frames(_overlap if excuse_distractors else None))
        data: dict[str, Any] = {"num_timesteps": len(frames), "similarity_scores": [_overlap(*pair) for pair in frames]}
        for side, objects in zip(("gt", "tracker"), zip(*frames, strict=True), strict=True):
            distinct = np.unique(np.concatenate([each.ids for each in objects]))
            data[f"{side}_ids"] = [distinct.searchsorted(each.ids) for each in objects]
            data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(distinct), sum(len(each.ids) for each in objects)
        return {
            "hota": float(HOTA().eval_sequence(data)["HOTA"].mean()),
            "idf1": float(Identity({"PRINT_CONFIG": False}).eval_sequence(data)["IDF1"]),
        }

    def _labelled_frames(self, similarity: Similarity | None) -> Iterator[tuple[Objects, Objects]]:
        """The targets and the tracks of each frame that is scored, less any that `similarity` puts on distractors."""
        truth, ignored = self.truth, self.truth.ignored
        sizes = np.zeros_like(truth.position) if truth.size is None else truth.size
        labels = Objects(truth.identity, truth.position - self._origin, sizes)
        rows_of = self._rows_by_number() if truth.seconds is None else self._rows_by_time(truth.seconds)
        ignored_of = {} if ignored is None else _grouped(ignored.frame - self._first_number)
        for index, rows in sorted(rows_of.items()):
            targets, tracks = labels.take(rows), self._tracks[index]
            if similarity and ignored is not None and index in ignored_of:
                # Tracks are matched against every labelled object, so that a distractor takes none from a target.
                rest = ignored_of[index]
                others = Objects(rest, ignored.position[rest] - self._origin, ignored.size[rest])
                objects, partners = _match(np.vstack([similarity(others, tracks), similarity(targets, tracks)]))
                distractors = np.flatnonzero(np.isin(ignored.class_id[rest], _DISTRACTOR_CLASSES))
                tracks = tracks.take(np.delete(np.arange(len(tracks.ids)), partners[np.isin(objects, distractors)]))
            yield targets, tracks

    def _rows_by_number(self) -> dict[int, Ints]:
        """The truth's rows for each frame's index, from its first frame to its last, at its step."""
        truth = self.truth
        indices = np.rint(truth.first_frame + truth.frame * truth.frame_step - self._first_number).astype(np.int64)
        labelled = np.unique(indices)
        if truth.ignored is not None:
            labelled = np.union1d(labelled, (truth.ignored.frame - self._first_number).astype(np.int64))
        step = max(int(np.gcd.reduce(np.diff(labelled))), 1)
        scored = range(labelled[0], labelled[-1] + 1, step)
        rows_of = _grouped(indices)
        return {index: rows_of.get(index, _NO_ROWS) for index in range(len(self._tracks)) if index in scored}

    def _rows_by_time(self, seconds: Floats) -> dict[int, Ints]:
        """The truth's rows for each frame's index: each target's nearest in time, if within half a usual frame."""
        shown, ids = np.array(self._seconds), self.truth.identity
        indices = np.searchsorted((shown[:-1] + shown[1:]) / 2, seconds)
        offsets = np.abs(seconds - shown[indices])
        near = np.flatnonzero(offsets <= np.ptp(shown) / max(len(shown) - 1, 1) / 2 + _ROUNDING)
        near = near[offsets[near].argsort(kind="stable")]
        kept = near[np.unique([indices[near], ids[near]], axis=1, return_index=True)[1]]
        rows_of = {index: kept[rows] for index, rows in _grouped(indices[kept]).items()}

        # A pause in the labels is an empty scene, unless a target is there both before it and after.
        labelled = sorted(rows_of)
        step = int(np.median(np.diff(labelled))) if len(labelled) > 1 else 1
        for before, after in pairwise(labelled):
            if not np.isin(ids[rows_of[before]], ids[rows_of[after]]).any():
                rows_of |= dict.fromkeys(range(before + step, after - step // 2, step), _NO_ROWS)
        return rows_of


def _clear_mot(frames: list[tuple[Objects, Objects]], similarity: Similarity) -> tuple[int, int]:
    """The numbers of matches and of identity switches."""
    matches = switches = 0
    latest: dict[int, int] = {}  # each target's track, however long ago they matched
    previous: dict[int, int] = {}  # the matches of the last frame that had both targets and tracks
    for targets, tracks in frames:
        if not len(targets.ids) or not len(tracks.ids):
            continue
        continues = np.array([tracks.ids == previous.get(target) for target in targets.ids.tolist()])
        found, partners = _match(similarity(targets, tracks), _CONTINUITY * continues)
        matches += len(found)
        previous = dict(zip(targets.ids[found].tolist(), tracks.ids[partners].tolist(), strict=True))
        switches += sum(latest.get(target, track) != track for target, track in previous.items())
        latest |= previous
    return matches, switches


def _gospa(frames: list[tuple[Objects, Objects]], cutoff: float) -> tuple[float, list[float]]:
    """The sum of squared GOSPA, and the squared distance of each of its pairs, which ignore identities."""
    total, errors = 0.0, []
    for targets, tracks in frames:
        gospa, partners = squared_gospa(targets.centres, tracks.centres, cutoff)
        hit = partners >= 0
        total += gospa
        errors += np.square(targets.centres[hit] - tracks.centres[partners[hit]]).sum(axis=1).tolist()
    return total, errors


def _closeness(targets: Objects, tracks: Objects, cutoff: float) -> Floats:
    """Falls from 1 to a half at the cutoff, as overlap would."""
    return np.asarray(1 - np.linalg.norm(targets.centres[:, None] - tracks.centres, axis=2) / (2 * cutoff))


def _overlap(targets: Objects, tracks: Objects) -> Floats:
    """Intersection over union."""
    sizes, apart = targets.sizes[:, None], np.abs(targets.centres[:, None] - tracks.centres)
    shared = np.clip((sizes + tracks.sizes) / 2 - apart, 0, np.minimum(sizes, tracks.sizes)).prod(axis=2)
    union = sizes.prod(axis=2) + tracks.sizes.prod(axis=1) - shared
    return np.asarray(np.divide(shared, union, out=np.zeros_like(shared), where=union > 0))


def _match(similarities: Floats, bonus: Ints | int = 0) -> tuple[Ints, Ints]:
    """The rows and the columns that pair off."""
    gains = np.where(similarities >= _LEAST_SIMILARITY, similarities + bonus, 0)
    rows, columns = linear_sum_assignment(gains, maximize=True)
    paired = gains[rows, columns] > 0
    return rows[paired], columns[paired]


def _grouped(indices: Ints | Floats) -> dict[int, Ints]:
    """The places at which each index occurs."""
    order = indices.argsort(kind="stable")
    values, starts = np.unique(indices[order], return_index=True)
    return dict(zip(map(int, values), np.split(order, starts)[1:], strict=True))
