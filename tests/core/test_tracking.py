"""How unlabelled tracks start, are associated and end."""

import numpy as np
import pytest
from support import mse, run, scene

from attention_env import load_scenario
from attention_env.observer import Observer
from attention_env.scenario import Spec
from attention_env.scenario.params import make_params
from attention_env.tracking.association import chance_within, likelihood

UNLABELLED = {"labelled": False}
WIDE = UNLABELLED | {"kind": "fovea", "reach": 400, "falloff": 1e4}
CENTRE, NOTHING = [(250, 250)], np.zeros((0, 2))


def watching(positions, scenery=(), looks=4, **keys):
    """An observer whose tracks have settled on still targets."""
    observer = Observer(Spec(**{"slots": 4, "action": "point", "sensor": WIDE} | keys), scenery)
    observer.initiate(positions, 10, 0.38)
    for _ in range(looks):
        look(observer, positions)
    return observer


def look(observer, positions, at=(0, 0), dt=1, variance=0.38):
    observer.predict(dt)
    observer.observe()
    observer.aim(np.array(at))
    observer.update(positions, 10, variance)
    return observer.tracks[observer.tracks["alive"]]


def misses_survived(observer, most=40, **how):
    return next((count for count in range(most) if not len(look(observer, NOTHING, **how))), most)


def test_the_chance_within_a_circle_is_the_integral_of_the_likelihood():
    observer = watching(CENTRE)
    observer.predict(5)
    params, track = make_params(observer.spec).view(np.recarray)[0], observer.tracks.view(np.recarray)[0]
    detection, total, step = observer.glimpse.detections.view(np.recarray)[0, 0], 0, 1.5
    detection.variance = 0
    for dx, dy in np.mgrid[-30:30:step, -30:30:step].reshape(2, -1).T + step / 2:
        detection.x, detection.y = 255 + dx, 250 + dy
        total += likelihood(params, track, detection) * step**2 * (np.hypot(dx, dy) < 30)
    assert chance_within(track, 255, 250, 30) == pytest.approx(total, abs=1e-3)


def test_a_miss_counts_only_as_far_as_the_target_should_have_been_seen():
    assert misses_survived(watching(CENTRE)) == 1
    assert 1 < misses_survived(watching(CENTRE, sensor=WIDE | {"miss_chance": 0.5})) < 12
    assert misses_survived(watching(CENTRE, [(100, 100, 400, 400)]), 20) == 20
    assert misses_survived(watching(CENTRE, sensor=UNLABELLED), 20, at=(-0.9, -0.9)) == 20


def test_misses_that_come_in_runs_count_for_less():
    assert misses_survived(watching(CENTRE, sensor=WIDE | {"miss_chance": 0.1}, filter={"miss_frames": 5})) >= 10


@pytest.mark.parametrize("dt", [9, 1000])
def test_time_alone_ends_no_track(dt):
    observer = watching(CENTRE, looks=0)
    observer.predict(dt)
    assert observer.tracks["alive"].sum() == 1
    assert observer.tracks["reported"][0] == (dt == 9)


def test_the_limits_of_the_filter_table_hold_when_they_are_set():
    assert misses_survived(watching(CENTRE, filter={"drop_after_misses": 5})) == 4
    assert misses_survived(watching(CENTRE, looks=0, filter={"drop_after_misses": 5})) == 0
    assert misses_survived(watching(CENTRE, sensor=UNLABELLED, filter={"drop_beyond_sigma": 5}), at=(-1, -1)) < 6
    assert look(watching(CENTRE), [(262, 250)])["identity"].tolist() == [0]
    assert look(watching(CENTRE, filter={"gate": 16}), [(262, 250)])["identity"].tolist() == [0, 1]


def test_a_duplicate_track_fades():
    observer = watching([(250, 250), (251, 250)], scene={"occlusion": True})
    assert [len(look(observer, CENTRE)) for _ in range(40)][-1] == 1


def test_a_detection_amid_clutter_is_reported_once_it_is_seen_again():
    observer = watching(NOTHING, sensor=WIDE | {"clutter": 5})
    assert [look(observer, CENTRE)["reported"].tolist() for _ in range(2)] == [[False], [True]]


@pytest.mark.parametrize("occlusion", [False, True])
def test_tracks_outlast_a_merge_and_an_occlusion(occlusion):
    slow = [{"x": 250 - 25 * way, "y": 250 + 2 * way, "vx": way, "process_noise": 0} for way in (1, -1)]
    keys = {"frames": 50, "scene": {"occlusion": occlusion}, "filter": {"process_noise": 0.01}}
    frames = run(scene(*slow, sensor=UNLABELLED, **keys))
    assert not frames["missed"].any()
    assert mse(frames) < 10


def test_the_estimates_in_the_info_are_those_that_are_scored():
    frames = run(load_scenario("plaza", frames=60), "confidence-decay", scenes=4)
    assert (frames["tracked"].sum(axis=-1) == frames["live"] - frames["missed"] + frames["false_tracks"]).all()
    assert frames["tracked"].sum() < frames["mask"].sum()


def test_a_track_that_is_too_vague_to_find_ends_once_it_is_looked_for():
    observer = watching(CENTRE, sensor=UNLABELLED)
    assert len(look(observer, NOTHING, at=(-0.9, -0.9), dt=60)) == 1
    assert len(look(observer, NOTHING, at=(0, 0))) == 0
