"""Frame numbers and times become consecutive steps."""

import numpy as np
import pandas as pd
import pytest

from attention_env.trajectories import read_trajectories


def walk(times_by_id, lost=(), **options):
    """Read people whose x is the time."""
    rows = [(t, name, t, y, t in lost) for y, (name, times) in enumerate(times_by_id.items()) for t in times]
    return read_trajectories(pd.DataFrame(rows, columns=["time", "id", "x", "y", "lost"]), **options)


def test_short_gaps_are_filled_and_long_ones_start_a_new_identity():
    tracks = walk({"a": [100, 110, 220, 340, 350]})
    assert (tracks.first_frame, tracks.frame_step, tracks.names) == (100, 10, ("a", "a"))
    assert tracks.frame.tolist() == [*range(13), 24, 25]
    assert tracks.identity.tolist() == [0] * 13 + [1] * 2
    np.testing.assert_allclose(tracks.position[:, 0], 100 + 10 * tracks.frame)


def test_even_one_lost_row_ends_an_identity():
    tracks = walk({"a": range(5)}, lost=[2])
    assert (tracks.frame.tolist(), tracks.identity.tolist()) == ([0, 1, 3, 4], [0, 0, 1, 1])


def test_rows_as_labelled():
    tracks = walk({7: [1, 2, 4, 50], 3: [2, 3]}, fill_gaps=False)
    assert (tracks.first_frame + tracks.frame * tracks.frame_step).tolist() == [1, 2, 2, 3, 4, 50]
    assert [tracks.names[i] for i in tracks.identity] == list("773377")


def test_offset_grids_keep_their_step_and_their_rows():
    people = {"a": range(780, 840, 6), "b": range(782, 830, 6), "c": range(789, 830, 6), "d": range(1001, 1030, 6)}
    tracks, labelled = walk(people), walk(people, fill_gaps=False)
    assert (tracks.frame_step, labelled.frame_step) == (6, 1)
    assert sorted(tracks.position[:, 0]) == sorted(t for times in people.values() for t in times)
    assert np.abs(780 + 6 * tracks.frame - tracks.position[:, 0]).max() <= 3
    np.testing.assert_array_equal(780 + labelled.frame, labelled.position[:, 0])


STAMPS = {
    "rounded to centiseconds": lambda frame, rng: np.round(frame / 30, 2),
    "whole milliseconds": lambda frame, rng: np.round(frame * 1000 / 29.97),
    "since 1970": lambda frame, rng: 1.7e9 + frame / 25,
    "shared jitter": lambda frame, rng: (frame + rng.uniform(-0.15, 0.15, frame.max() + 1)[frame]) / 25,
    "own jitter": lambda frame, rng: (frame + rng.uniform(-0.2, 0.2, len(frame))) / 25,
    "drifting": lambda frame, rng: rng.uniform(0.8, 1.2, frame.max() + 1).cumsum()[frame],
}


@pytest.mark.parametrize("stamp", STAMPS)
@pytest.mark.parametrize(("people", "life"), [(40, 100), (400, 12), (12, 30)])
@pytest.mark.parametrize("seed", range(2))
def test_uneven_times_give_the_same_tracks_as_frames(stamp, people, life, seed):
    rng = np.random.default_rng(seed)
    frame = (np.arange(people)[:, None] * (life // 3) + np.arange(life)).ravel()
    table = pd.DataFrame(
        {"time": frame, "id": np.arange(people).repeat(life), "x": frame + rng.random(len(frame)), "y": 0}
    )
    table = table[rng.random(len(frame)) > 0.05]
    clean = read_trajectories(table)
    timed = read_trajectories(table.assign(time=STAMPS[stamp](table["time"].to_numpy(), rng)))
    np.testing.assert_array_equal(timed.frame, clean.frame)
    np.testing.assert_allclose(timed.position, clean.position)


def test_irregular_times_are_resampled():
    rng = np.random.default_rng(0)
    people = {name: rng.uniform(0.1, 2, 100).cumsum() for name in "abc"}
    tracks = walk(people)
    assert len(tracks.names) == 3
    np.testing.assert_allclose(tracks.position[:, 0], tracks.first_frame + tracks.frame * tracks.frame_step, atol=1e-3)
    labelled = walk(people, fill_gaps=False)
    assert labelled.frame.tolist() == list(range(300))
    np.testing.assert_array_equal(labelled.seconds, labelled.position[:, 0])


@pytest.mark.parametrize("rate", [60, 59.94, 75, 80])
def test_times_rounded_to_more_than_half_a_step(rate):
    frame = np.delete(np.arange(200), [70, 71, 72])
    tracks = read_trajectories(pd.DataFrame({"time": np.round(frame / rate, 2), "id": 1, "x": frame, "y": 0}))
    np.testing.assert_allclose(tracks.position[:, 0], np.arange(200))


def test_dropped_rows_are_not_taken_for_rounding():
    tracks = walk({"a": [t for t in range(99) if t % 4 != 3]})
    assert tracks.position[:, 0].tolist() == list(range(99))


def test_a_track_that_slows_its_reports_stays_whole():
    tracks = walk({"moors": [*range(0, 600, 10), *range(600, 2000, 180)], "returns": [0, 10, 20, 900, 910]})
    assert tracks.names == ("moors", "returns", "returns")


@pytest.mark.parametrize(
    ("heading", "times", "seconds"),
    [
        ("time", [1, 2, 3], [1, 2, 3]),
        ("time_ms", [40, 80, 120], [0.04, 0.08, 0.12]),
        ("Time (ms)", [40, 80, 120], [0.04, 0.08, 0.12]),
        ("time", ["00:00:01", "00:00:02", "00:00:03"], [1, 2, 3]),
        ("time", [120058, 120059, 120100, 120101], [0, 1, 2, 3]),
        ("time", [20240131235958, 20240131235959, 20240201000000, 20240201000001], [0, 1, 2, 3]),
        ("time", list(range(0, 3000, 100)), list(range(0, 3000, 100))),
    ],
)
def test_times_are_given_in_seconds(heading, times, seconds):
    table = pd.DataFrame({heading: times, "id": 1, "x": range(len(times)), "y": 0})
    for fill_gaps in (True, False):
        assert read_trajectories(table, fill_gaps=fill_gaps).seconds == pytest.approx(seconds)
    assert read_trajectories(table.assign(frame=range(len(times)))).seconds is None


def test_one_row_off_the_grid_does_not_change_the_step():
    tracks = walk({"a": [*range(0, 300, 10), 13]})
    assert tracks.position[:, 0].tolist() == list(range(0, 300, 10))


def test_idle_stretches_take_no_rows():
    assert walk({"a": [0, 1], "b": [90_000_000, 90_000_001]}).frame.tolist() == [0, 1, 90_000_000, 90_000_001]
