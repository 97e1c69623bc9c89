import pickle
from pathlib import Path

import numpy as np
import pytest
from live.clips import HEIGHT, WIDTH, centres, clip

from attention_env import InputError, Tracker
from attention_env.common import bundled
from attention_env.live.detections import StoredDetections

SIZE, FRAMES, HALF = (1280, 720), 200, np.array([15, 40])


def walkers(frame):
    """(6, 4) boxes of people who weave along a strip of the picture."""
    phase = np.arange(6) + frame / 25
    places = np.column_stack([150 + 190 * np.arange(6) + 50 * np.sin(phase), 400 + 8 * np.cos(phase)])
    return np.hstack([places - HALF, places + HALF])


STORED = StoredDetections(Path(), np.arange(FRAMES).repeat(6), np.vstack([walkers(frame) for frame in range(FRAMES)]))


def play(tracker, frames=range(FRAMES)):
    """Each frame's box or None, and the mean distance from a walker to the nearest track in the second half."""
    boxes, errors = [], []
    for frame in frames:
        if look := tracker.look():
            tracker.update(STORED.seen_in(frame, look.box, SIZE))
        boxes.append(look and look.box)
        places = np.reshape([(track.x, track.y) for track in tracker.tracks], (-1, 1, 2))
        truth = walkers(frame).reshape(-1, 2, 2).mean(axis=1)
        errors.append(np.linalg.norm(places - truth, axis=2).min(axis=0, initial=100).mean())
    return boxes, np.mean(errors[len(errors) // 2 :])


@pytest.mark.parametrize("window", [None, (320, 320), SIZE])
@pytest.mark.parametrize("budget", [1 / 3, 1 / 8, 1 / 40])
def test_the_budget_is_kept_at_every_frame_and_mostly_spent(budget, window):
    boxes, _ = play(Tracker(*SIZE, budget=budget, window=window))
    looks = np.array([box for box in boxes if box])
    assert (looks[:, :2] >= 0).all() & (looks[:, 2:] <= SIZE).all()
    assert window is None or (looks[:, 2:] - looks[:, :2] == window).all()
    spent = np.cumsum([(box[2] - box[0]) * (box[3] - box[1]) if box else 0 for box in boxes]) / np.prod(SIZE)
    assert (spent <= 1 + 1e-6 + budget * np.arange(FRAMES)).all()
    assert all(boxes) or spent[-1] > 0.9 * budget * FRAMES


def test_a_whole_budget_sees_every_frame_whole():
    assert set(play(Tracker(*SIZE, budget=1))[0]) == {(0, 0, *SIZE)}


def test_windows_beat_skipping_frames_where_objects_keep_to_a_strip():
    attending, skipping = (play(Tracker(*SIZE, budget=1 / 16, window=window))[1] for window in (None, SIZE))
    assert attending < 0.75 * skipping


def test_a_newcomer_far_from_the_rest_is_found():
    tracker, newcomer = Tracker(*SIZE, budget=1 / 8), (60, 20, 100, 80)
    play(tracker, range(100))
    for frame in range(100, 200):
        if look := tracker.look():
            rows = np.vstack([walkers(frame), newcomer])
            tracker.update(StoredDetections(Path(), np.zeros(7, int), rows).seen_in(0, look.box, SIZE))
    assert tracker.tracks[-1].box == pytest.approx(newcomer, abs=3)


@pytest.mark.parametrize("policy", bundled.names(bundled.POLICIES))
def test_a_policy_chooses_a_point_that_the_window_holds(policy):
    tracker = Tracker(*SIZE, policy, budget=1 / 4)
    for frame in range(60):
        if look := tracker.look():
            assert (np.clip(look.point, look.box[:2], look.box[2:]) == np.clip(look.point, 0, SIZE)).all()
            tracker.update(STORED.seen_in(frame, look.box, SIZE))
    assert len(tracker.tracks) == 6


def test_a_slow_camera_moves_its_window_no_faster_than_it_can():
    boxes, error = play(Tracker(*SIZE, window=(640, 360), sensor={"gaze_speed": 60}))
    assert np.hypot(*np.diff(boxes, axis=0)[:, :2].T).max() <= 61.5
    assert error < 30


def test_a_budget_on_the_motion_detector():
    tracker = Tracker(WIDTH, HEIGHT, budget=1 / 8)
    for frame in clip(40):
        if tracker.look(frame=frame):
            tracker.update(tracker.detect())
    places = sorted(((track.x, track.y) for track in tracker.tracks), key=lambda place: place[1])
    np.testing.assert_allclose(places, centres(39) + 0.5, atol=2)


def test_a_copy_continues_exactly():
    tracker = Tracker(*SIZE, budget=1 / 8)
    play(tracker, range(50))
    assert play(pickle.loads(pickle.dumps(tracker)), range(50, 90)) == play(tracker, range(50, 90))


@pytest.mark.parametrize("size", [(1, 1), (3, 301), (20.5, 7.5)])
def test_tiny_frames(size):
    tracker = Tracker(*size, budget=1 / 4)
    looks = [look for _ in range(20) if (look := tracker.look()) and tracker.update([]) == []]
    assert len(looks) >= 5
    assert all(look.box[0] < look.box[2] and look.box[1] < look.box[3] for look in looks)


def test_a_skipped_frame_takes_no_answer():
    tracker = Tracker(*SIZE, budget=1 / 8, window=SIZE)
    assert [tracker.look() is None for _ in range(10)] == [False, *[True] * 7, False, True]
    with pytest.raises(InputError, match="returns None"):
        tracker.update([])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 8}, "budget = 8"),
        ({"budget": 0}, "budget = 0"),
        ({"budget": 0.5, "reach": 100}, "Leave out 'reach'"),
        ({"window": (1280, 1280)}, "Give 1280x720"),
        ({"window": (1, 2, 3)}, "width and height"),
        ({"window": "640x640"}, "window = '640x640'"),
        ({"budget": 0.5, "action": "target"}, "needs a policy"),
        ({"sensor": {"count": 2}}, "one sensor"),
        ({"report": {"min_sise": 2}}, "did you mean 'min_size'"),
        ({"report": 2}, "report"),
        ({"motion": {"memory": 0}}, "memory"),
    ],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        Tracker(*SIZE, **options)
