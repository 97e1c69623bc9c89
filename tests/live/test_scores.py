from pathlib import Path

import numpy as np
import pytest

from attention_env import InputError
from attention_env.live import Track
from attention_env.live.scores import TrackScorer


def track_at(number, x, y, width=20, height=20):
    return Track(number, x, y, 0, 0, width, height, *[0] * 4)


def fed(truth, frames, cutoff=10, times=None):
    """`frames` holds each frame's (id, x, y) tracks."""
    scorer = TrackScorer(truth, cutoff, None if times is None else 30)
    for index, tracks in enumerate(frames):
        scorer.add([track_at(*each) for each in tracks], 0 if times is None else times[index])
    return scorer


def scores(*arguments):
    return fed(*arguments).scores()


def table(folder, header, rows):
    (path := folder / "truth.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def test_scores_by_hand(tmp_path):
    truth = table(tmp_path, "frame,id,x,y", [(0, "a", 10, 10), (1, "a", 10, 10), (2, "a", 10, 10), (2, "b", 90, 90)])
    counts = {"frames": 3, "targets": 4, "missed": 2, "false": 1, "switches": 1}
    errors = {"mse": (25 + 3 * 50) / 4, "mse of hits": 12.5, "f1": 4 / 7, "mota": 0}
    assert scores(truth, [[(1, 13, 14)], [(1, 50, 50)], [(2, 10, 10)], [(9, 0, 0)]]) == counts | errors


def test_a_match_that_is_still_valid_is_kept(tmp_path):
    """In the second frame each track is nearer the other's target."""
    truth = table(tmp_path, "frame,id,x,y", [(frame, y, frame, y) for frame in (1, 2, 3) for y in (0, 6)])
    found = scores(truth, [[(1, frame, y), (2, frame, 6 - y)] for frame, y in ((1, 0), (2, 4), (3, 0))])
    assert (found["switches"], found["mota"]) == (0, 1)


@pytest.mark.parametrize("seed", range(5))
def test_the_counts_are_trackevals(tmp_path, seed):
    """A tight crowd of every kind of object, under tracks that stray, swap and vanish."""
    trackeval = pytest.importorskip("trackeval")
    rng, length, cutoff = np.random.default_rng(seed), 60, 12
    kinds = [(1, 1)] * 6 + [(0, 1), (0, 2), (0, 3), (0, 7), (0, 8), (0, 9), (0, 12)]  # flag and class
    corners = rng.uniform(100, 160, (len(kinds), 2)) + rng.normal(0, 1, (length, len(kinds), 2)).cumsum(axis=0)
    labels, rows, frames, ids = [], [], [], np.arange(1, len(kinds) + 1)
    for index in range(length):
        present = np.flatnonzero(rng.random(len(kinds)) < (0.9 if index % 17 != 9 else 0))
        labels += [(index + 1, who + 1, *corners[index, who], 20, 20, *kinds[who], 1) for who in present]
        ids = rng.permutation(ids) if rng.random() < 0.1 else ids
        found = np.flatnonzero(rng.random(len(kinds)) < (0.8 if index % 13 != 5 else 0))
        boxes = [(ids[who], *corners[index, who] + rng.normal(0, 5, 2)) for who in found]
        rows += [(index + 1, *box, 20, 20, 1, -1, -1, -1) for box in boxes]
        frames.append([(number, left + 9, top + 9) for number, left, top in boxes])  # MOTChallenge counts from 1
    for name, content in (("truth/walk/gt/gt.txt", labels), ("tracks/ours/data/walk.txt", rows)):
        Path(tmp_path, name).parent.mkdir(parents=True)
        np.savetxt(tmp_path / name, content, "%.12g", ",")

    class ByCentres(trackeval.datasets.MotChallenge2DBox):
        def _calculate_similarities(self, targets, tracks):
            return self._calculate_euclidean_similarity(targets[:, :2], tracks[:, :2], zero_distance=2 * cutoff)

    folders = {"GT_FOLDER": str(tmp_path / "truth"), "TRACKERS_FOLDER": str(tmp_path / "tracks")}
    dataset = ByCentres(folders | {"SKIP_SPLIT_FOL": True, "SEQ_INFO": {"walk": length}})
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("ours", "walk"), "pedestrian")
    theirs, ours = trackeval.metrics.CLEAR().eval_sequence(data), scores(tmp_path / "truth/walk", frames, cutoff)
    assert theirs["IDSW"] > 5
    assert data["num_tracker_dets"] < len(rows)  # some were excused
    names = {"missed": "CLR_FN", "false": "CLR_FP", "switches": "IDSW", "mota": "MOTA"}
    assert {name: ours[name] for name in names} == pytest.approx({name: theirs[key] for name, key in names.items()})

    dataset = trackeval.datasets.MotChallenge2DBox(folders | {"SKIP_SPLIT_FOL": True, "SEQ_INFO": {"walk": length}})
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("ours", "walk"), "pedestrian")
    hota, identity = (metric().eval_sequence(data) for metric in (trackeval.metrics.HOTA, trackeval.metrics.Identity))
    expected = {"hota": hota["HOTA"].mean(), "idf1": identity["IDF1"]}
    assert fed(tmp_path / "truth/walk", frames).box_scores() == pytest.approx(expected)


STEADY = np.arange(200) / 29.97
VARIABLE = np.append(0, np.random.default_rng(0).choice([1 / 60, 1 / 24, 1 / 10], 199).cumsum())


@pytest.mark.parametrize("times", [STEADY, VARIABLE], ids=["steady", "variable"])
@pytest.mark.parametrize("step", [1, 5])
def test_truth_in_seconds_meets_the_right_frames(tmp_path, times, step):
    rows = [(f"{times[index]:.3f}", "a", index, 0) for index in range(3, 90, step)]
    found = scores(table(tmp_path, "time,id,x,y", rows), [[(1, index, 0)] for index in range(200)], 0.5, times)
    assert (found["frames"], found["f1"]) == (len(rows), 1)


@pytest.mark.parametrize(("name", "form"), [("time", "{}"), ("time_ms", "{}000"), ("time", "00:00:0{}")])
def test_a_clock_in_whole_units_is_no_frame_count(tmp_path, name, form):
    truth = table(tmp_path, f"{name},id,x,y", [(form.format(second), "a", 30 * second, 0) for second in range(1, 9)])
    found = scores(truth, [[(1, index, 0)] for index in range(200)], 0.5, STEADY)
    assert (found["frames"], found["f1"]) == (6, 1)  # the video ends in the seventh second
    with pytest.raises(InputError, match="no rate"):
        TrackScorer(truth, 0.5)


@pytest.mark.parametrize("rate", [25, 100])
def test_truth_at_another_rate_than_the_video(tmp_path, rate):
    truth = table(tmp_path, "time,id,x,y", [(tick / rate, "a", 29.97 * tick / rate, 0) for tick in range(4 * rate)])
    found = scores(truth, [[(1, index, 0)] for index in range(200)], 0.6, STEADY)
    assert (found["frames"] >= 100, found["f1"]) == (True, 1)


@pytest.mark.parametrize("clock", ["frame", "time"])
def test_tracks_in_an_empty_scene_are_false(tmp_path, clock):
    stamps = np.arange(1, 201) if clock == "frame" else STEADY
    rows = [(stamps[index], index // 20, index, 0) for index in (*range(10), *range(20, 30))]
    found = scores(table(tmp_path, f"{clock},id,x,y", rows), [[(1, index, 0)] for index in range(200)], 1, STEADY)
    assert (found["frames"], found["missed"], found["false"]) == (30, 0, 10)


def test_hota_of_a_track_that_changes_its_id_half_way(tmp_path):
    """Every box is found, and each match agrees with half of its target's: HOTA is the root of 1 times 1/2."""
    pytest.importorskip("trackeval")
    scorer = TrackScorer(
        table(tmp_path, "frame,id,left,top,w,h", [(frame, 1, 50, 50, 20, 40) for frame in range(8)]), 10
    )
    for frame in range(8):
        scorer.add([track_at(1 + frame // 4, *scorer.truth.position[0], 20, 40)])
    assert scorer.box_scores() == pytest.approx({"hota": 0.5**0.5, "idf1": 0.5})
