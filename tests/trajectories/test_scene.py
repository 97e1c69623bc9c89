"""The fitted scene, against simulated tracks whose noise is known."""

import numpy as np
import pandas as pd
import pytest

from attention_env.common.errors import InputError
from attention_env.trajectories import fit_scene, read_trajectories


def tracks_of(rows, columns=("frame", "id", "x", "y")):
    return read_trajectories(pd.DataFrame(rows, columns=columns))


def simulate(noise, jitter=0.0, label_every=1):
    rng = np.random.default_rng(0)
    acceleration = rng.normal(0, noise**0.5, (200, 121, 2))
    position = (acceleration.cumsum(axis=1) - acceleration / 2).cumsum(axis=1)
    position += rng.normal(0, jitter, position.shape)
    person, frame = np.indices(position.shape[:2]).reshape(2, -1)
    labelled = frame % label_every == 0
    x, y = (np.interp(np.arange(len(frame)), np.flatnonzero(labelled), v[labelled]) for v in position.reshape(-1, 2).T)
    return tracks_of(np.column_stack([frame, person, x, y]))


@pytest.mark.parametrize(("noise", "jitter"), [(0.001, 0), (0.2, 0), (50, 0), (0.2, 1), (0.01, 1)])
def test_process_noise_is_recovered_through_label_jitter(noise, jitter):
    assert fit_scene(simulate(noise, jitter), scale=2).process_noise == pytest.approx(4 * noise, rel=0.1)


def test_process_noise_is_recovered_from_interpolated_labels():
    assert fit_scene(simulate(0.2, label_every=5), scale=1).process_noise == pytest.approx(0.2, rel=0.2)


def test_motion_on_one_line():
    tracks = tracks_of([(f, 0, 10 + f, 3) for f in range(47)])
    fit = fit_scene(tracks)
    assert (fit.width, fit.height, fit.scale, fit.speed) == pytest.approx((500, 100, 10, 10 / 2**0.5))
    np.testing.assert_allclose((tracks.position[[0, -1]] - fit.origin) * fit.scale, [(20, 50), (480, 50)])
    assert 0 < fit.process_noise < 1e-4
    assert fit_scene(tracks, scale=2).width == pytest.approx(100)
    assert fit_scene(tracks, longest_side=1000).scale == pytest.approx(20)


def test_a_single_row():
    fit = fit_scene(tracks_of([(5, 5, 5, 5)]))
    assert (fit.width, fit.height, fit.slots) == (500, 500, 1)
    assert min(fit.radius, fit.speed, fit.process_noise) > 0


def test_radius_comes_from_boxes_or_neighbours():
    rows = [(f, i, f, i, 1, 4) for f in range(47) for i in range(2)]
    assert fit_scene(tracks_of(rows, ["frame", "id", "x", "y", "w", "h"])).radius == pytest.approx(10)
    assert fit_scene(tracks_of([row[:4] for row in rows])).radius == pytest.approx(3)


@pytest.mark.parametrize("seed", range(5))
def test_slots_are_as_few_as_the_most_people_present(seed):
    lives = np.random.default_rng(seed).integers((0, 1), (200, 30), (150, 2))
    tracks = tracks_of([(f, i, f, i) for i, (first, life) in enumerate(lives) for f in range(first, first + life)])
    fit = fit_scene(tracks)
    assert fit.slots == np.bincount(tracks.frame).max() == fit.slot.max() + 1
    assert len(set(zip(tracks.frame, fit.slot, strict=True))) == len(tracks.frame)
    assert len(set(zip(tracks.identity, fit.slot, strict=True))) == len(lives)


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf])
def test_impossible_scales_are_refused(scale):
    with pytest.raises(InputError, match="scale"):
        fit_scene(tracks_of([(0, 0, 0, 0)]), scale=scale)
