"""Ordinary situations, with default settings."""

from types import SimpleNamespace

import numpy as np
import pytest

from attention_env import InputError, Tracker

BOX = (900, 400, 960, 560)
MODES = pytest.mark.parametrize(
    "mode", [{"reach": 2000}, {"budget": 1}, {"budget": 1, "filter": {"kind": "mixture"}}], ids=str
)


def watch(found, looks, dt=None, **options):
    """The number of looks after which something was tracked, and the ids, when each look sees the whole frame."""
    tracker, seen = Tracker(1920, 1080, **options), []
    for n in range(looks):
        tracker.look(dt)
        seen.append([track.id for track in tracker.update(found(n))])
    return sum(map(bool, seen)), sorted({number for numbers in seen for number in numbers})


@MODES
def test_a_detector_that_takes_nine_frames(mode):
    tracked, ids = watch(lambda n: [BOX], 20, dt=0.3, fps=30, **mode)
    assert (tracked >= 19, ids) == (True, [1])


@MODES
def test_a_small_object_at_120_pixels_a_frame(mode):
    report = {"min_detections": 2}
    tracked, ids = watch(lambda n: [(40 + 120 * n, 500, 56 + 120 * n, 516)], 15, report=report, **mode)
    assert (tracked >= 12, ids) == (True, [1])


@MODES
def test_found_on_every_other_look(mode):
    tracked, ids = watch(lambda n: [BOX] * (n % 2 == 0), 60, **mode)
    assert (tracked >= 29, ids) == (True, [1])


@MODES
def test_missed_for_ten_frames(mode):
    assert watch(lambda n: [(300 + 5 * n, 500, 360 + 5 * n, 660)] * (not 30 <= n < 40), 60, **mode)[1] == [1]


@MODES
def test_blips_use_up_no_ids(mode):
    def found(n):
        return [(930, 480)] + [(200, 100 + 150 * (n // 4))] * (n % 4 == 2 and n < 20) + [(1600, 800)] * (n >= 24)

    assert watch(found, 30, **mode)[1] == [1, 2]


@pytest.mark.parametrize(
    "options", [{"policy": "learned"}, {"policy": "lookahead"}, {"sensor": {"gaze_speed": 80}}], ids=str
)
def test_three_still_objects_without_frames(options):
    tracker, ids, tracked = Tracker(1920, 1080, reach=240, **options), set(), 0
    for _ in range(600):
        left, top, right, bottom = tracker.look().box
        inside = [(x, y) for x, y in ((400, 300), (1500, 800), (960, 540)) if left <= x < right and top <= y < bottom]
        tracks = tracker.update([(x - 20, y - 50, x + 20, y + 50) for x, y in inside])
        ids, tracked = ids | {track.id for track in tracks}, tracked + len(tracks)
    assert len(ids) == 3
    assert tracked >= 0.9 * 3 * 600


def settled(boxes, looks=10, **options):
    tracker = Tracker(1920, 1080, budget=1, **options)
    for _ in range(looks):
        tracker.look()
        tracker.update(boxes)
    return tracker


@pytest.mark.parametrize("window", [(0, 0, 940, 1080), (915, 0, 1920, 520), (0, 420, 1920, 540)])
def test_a_cut_box_neither_shrinks_nor_drags_its_track(window):
    tracker = settled([BOX])
    for _ in range(10):
        tracker.look()
        (track,) = tracker.update([np.clip(BOX, window[:2] * 2, window[2:] * 2)], looked_at=window)
    assert track.measured
    assert track.box == pytest.approx(BOX, abs=0.5)


def test_a_track_that_began_with_a_cut_box_takes_its_whole_size_and_stays_still():
    tracker = Tracker(1920, 1080, budget=1)
    tracker.look()
    tracker.update([(900, 400, 940, 560)], looked_at=(0, 0, 940, 1080))
    tracker.look()
    (track,) = tracker.update([BOX])
    assert (track.id, track.box, track.vx) == (1, pytest.approx(BOX), pytest.approx(0))


def test_a_pan_carries_the_tracks_that_are_not_looked_at():
    boxes = np.array([(x, 400, x + 60, 560) for x in (200, 350, 500, 650, 1500)], float)
    tracker = settled(boxes)
    for step in range(40):
        boxes[:, ::2] += 0.15 * step
        tracker.look()
        tracks = tracker.update(boxes[:4], looked_at=(0, 0, 1100, 1080))
    assert [track.id for track in tracks] == [1, 2, 3, 4, 5]
    assert 0.55 < (tracks[-1].x - 1530) / (boxes[-1, 0] - 1500) < 1.1


def test_one_object_that_sets_off_carries_no_other():
    boxes = np.array([(x, 400, x + 60, 560) for x in (200, 350, 500, 650, 1500)], float)
    tracker = settled(boxes)
    for step in range(40):
        boxes[3, ::2] += 0.15 * step
        tracker.look()
        tracks = tracker.update(boxes[:4], looked_at=(0, 0, 1100, 1080))
    assert tracks[-1].x == pytest.approx(1530, abs=20)  # the one has moved by 117


def test_uncertainty_goes_by_size_and_by_seconds():
    tracker = settled([(100, 100, 140, 180), (800, 300, 1000, 700)], fps=25)
    stepwise = settled([(100, 100, 140, 180), (800, 300, 1000, 700)], fps=25)
    tracker.look(2.0)
    for _ in range(50):
        stepwise.look()
    small, large = tracker.tracks
    assert large.sigma_x == pytest.approx(5 * small.sigma_x, rel=0.05)
    assert large.sigma_x == pytest.approx(stepwise.tracks[1].sigma_x, rel=0.1)


def test_a_look_elsewhere_does_not_count_against_a_track():
    tracker = Tracker(1920, 1080, lambda observation: 0, reach=200, sensor={"gaze_speed": 80})
    for _ in range(5):
        tracker.look()
        tracker.update([BOX])
    tracker.look()
    assert len(tracker.update([], looked_at=(1700, 900))) == 1
    assert np.hypot(*np.subtract(tracker.look().point, (1700, 900))) == pytest.approx(80)


@pytest.mark.parametrize(
    "detections",
    [
        [(*BOX, 0.95, 0)],
        SimpleNamespace(xyxy=np.array([BOX]), confidence=np.array([0.95]), class_id=np.array([0])),
        SimpleNamespace(xyxy=np.array([BOX]), conf=np.array([0.95]), cls=np.array([0.0])),
    ],
)
def test_scores_and_classes_in_any_form(detections):
    assert settled(detections).tracks == settled([(*BOX, 0.95, 0)]).tracks
    assert [(track.box, track.class_id) for track in settled(detections).tracks] == [(BOX, 0)]


def test_an_object_with_no_scores_or_no_boxes():
    tracker = settled(SimpleNamespace(xyxy=np.array([BOX]), confidence=None, class_id=None))
    assert tracker.tracks == settled([BOX]).tracks
    assert settled(SimpleNamespace(xyxy=np.zeros((0, 4)), confidence=np.zeros(0))).tracks == []


def test_a_doubtful_box_is_reported_later_than_a_sure_one():
    assert [track.x for track in settled([(0, 0, 60, 160, 0.06), (*BOX, 0.9)], looks=1).tracks] == [930]


def test_classes_keep_neighbours_apart():
    """Each box is nearer the other's track."""
    tracker = settled([(900, 400, 960, 560, 0.9, 1), (910, 400, 970, 560, 0.9, 2)])
    tracker.look()
    tracks = tracker.update([(908, 400, 968, 560, 0.9, 1), (902, 400, 962, 560, 0.9, 2)])
    assert [(track.id, track.class_id) for track in tracks] == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"detections": [(*BOX, np.nan)]}, "score"),
        ({"detections": [(*BOX, 3, 0.9)]}, "score comes fifth"),
        ({"detections": [(*BOX, 1, 1, 1)]}, "neither points nor boxes"),
        ({"detections": [], "looked_at": (1, 2, 3)}, "looked_at"),
        ({"detections": [], "looked_at": (np.nan, 2)}, "looked_at"),
    ],
)
def test_bad_answers_are_explained(arguments, message):
    tracker = settled([BOX])
    tracker.look()
    with pytest.raises(InputError, match=message):
        tracker.update(**arguments)
    assert len(tracker.update([BOX])) == 1
