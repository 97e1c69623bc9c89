import copy
import pickle

import numpy as np
import pytest
from live.clips import HEIGHT, WIDTH, centres, clip

from attention_env import InputError, Tracker
from attention_env.common import bundled

STARTS, VELOCITIES = np.array([[60.0, 60], [580, 100], [300, 420]]), np.array([[2.0, 1], [-1, 2], [1, -1]])


def follow(tracker, steps, starts=STARTS, velocities=VELOCITIES):
    """Run a perfect detector in each look's box. Returns the last tracks and the truth."""
    now = 0.0
    for dt in steps:
        now += dt
        look, truth = tracker.look(dt), starts + now * velocities
        inside = ((truth >= look.box[:2]) & (truth < look.box[2:])).all(axis=1)
        tracks = tracker.update(truth[inside] - look.corner, origin=look.corner)
    return sorted(tracks, key=lambda track: track.y), truth[truth[:, 1].argsort()]


@pytest.mark.parametrize("policy", bundled.names(bundled.POLICIES))
def test_any_policy_finds_and_follows_all_targets(policy):
    tracks, truth = follow(Tracker(640, 480, policy), [1] * 80)
    np.testing.assert_allclose([(track.x, track.y) for track in tracks], truth, atol=2)


@pytest.mark.parametrize("scale", [0.05, 1, 40])
def test_any_frame_size_and_uneven_steps_in_seconds(scale):
    steps = np.random.default_rng(0).uniform(0.01, 0.07, 70)
    tracks, truth = follow(Tracker(640 * scale, 480 * scale, fps=25), steps, STARTS * scale, 25 * VELOCITIES * scale)
    np.testing.assert_allclose([(track.x, track.y) for track in tracks], truth, atol=scale)
    np.testing.assert_allclose([(track.vx, track.vy) for track in tracks], 25 * VELOCITIES * scale, rtol=0.05)


def test_a_look_names_its_track_and_a_track_keeps_its_box():
    tracker = Tracker(640, 480, lambda observation: 0)
    for _ in range(3):
        look = tracker.look()
        tracks = tracker.update([[20, 10, 420, 470]])
    assert look.point == (look.track.x, look.track.y) == (220, 240)
    assert np.zeros((480, 640))[look.window].shape == (320, 320)
    assert [(track.id, track.box, track.measured) for track in tracks] == [(1, (20, 10, 420, 470), True)]


def test_an_empty_look_ends_a_track_and_a_skipped_one_does_not():
    tracker = Tracker(640, 480, lambda observation: 0)
    follow(tracker, [1] * 5, np.array([[300.0, 200]]), np.zeros((1, 2)))
    for _ in range(3):
        tracker.look()
    assert len(tracker.tracks) == 1
    assert tracker.update([]) == []


def test_a_pan_tilt_camera_is_held_to_its_speed():
    tracker = Tracker(640, 480, sensor={"gaze_speed": 30})
    points = [tracker.look(dt).point for dt in (1, 1, 0.5, 2)]
    assert np.hypot(*np.diff(points, axis=0).T) == pytest.approx([30, 15, 60])


def test_frames_lead_the_gaze_to_what_moves_and_detect_stays_in_reach():
    tracker = Tracker(WIDTH, HEIGHT, reach=20)
    for frame in clip(40):
        look, boxes = tracker.look(frame=frame), tracker.detect()
        assert (np.hypot(*((boxes[:, :2] + boxes[:, 2:]) / 2 - look.point).T) < 22).all()
        tracks = sorted(tracker.update(boxes), key=lambda track: track.y)
    np.testing.assert_allclose([(track.x, track.y) for track in tracks], centres(39) + 0.5, atol=1.5)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda tracker: pickle.loads(pickle.dumps(tracker))])
def test_a_copy_continues_exactly(clone):
    tracker, frames = Tracker(WIDTH, HEIGHT), list(clip(30))

    def run(tracker, frames):
        return [(tracker.look(frame=frame), tracker.update(tracker.detect())) for frame in frames]

    run(tracker, frames[:20])
    assert run(clone(tracker), frames[20:]) == run(tracker, frames[20:])


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda tracker: Tracker(0, 480), "width = 0"),
        (lambda tracker: Tracker((640, 480), "alternating"), "width"),
        (lambda tracker: Tracker(640, 480, "alternatin"), "did you mean 'alternating'"),
        (lambda tracker: Tracker(640, 480, reach=1), "from 20"),
        (lambda tracker: Tracker(640, 480, slot=3), "did you mean 'slots'"),
        (lambda tracker: Tracker(640, 480).update([]), r"Call look\(\) first"),
        (lambda tracker: tracker.look(-1), "dt = -1"),
        (lambda tracker: tracker.look(np.nan), "dt = nan"),
        (lambda tracker: tracker.look(np.zeros((480, 640, 3), np.uint8)), "frame=frame"),
        (lambda tracker: tracker.look(frame=np.zeros((640, 480, 3), np.uint8)), "480x640.*640x480"),
        (lambda tracker: tracker.look(frame=np.zeros((480, 640))), "RGB uint8"),
        (lambda tracker: tracker.detect(), "needs a picture"),
        (lambda tracker: tracker.update([[1, 2, 3]]), "neither points nor boxes"),
        (lambda tracker: tracker.update([[1, 2], [3]]), "Cannot read"),
        (lambda tracker: tracker.update([[np.nan, 2]]), "finite"),
        (lambda tracker: tracker.update([[100, 100, 20, 40]]), "not a width and a height"),
    ],
)
def test_misuse_is_explained_and_does_no_harm(misuse, message):
    tracker = Tracker(640, 480)
    tracker.look()
    with pytest.raises(InputError, match=message):
        misuse(tracker)
    assert tracker.update([]) == []
