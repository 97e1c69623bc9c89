import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from vision.stimuli import distance_to_nearest, plain, with_balls

from attention_env import vision
from attention_env.common.errors import InputError
from attention_env.vision.blobs import part_neighbours


def test_otsu_maximises_the_variance_between_classes():
    rng = np.random.default_rng(0)
    levels = np.rint(np.append(rng.normal(60, 25, 900), rng.normal(170, 30, 300))).clip(0, 255)

    def between(level):
        high = levels > level
        return high.mean() * (1 - high.mean()) * (levels[high].mean() - levels[~high].mean()) ** 2

    saliency = (levels / 255).astype(np.float32).reshape(30, 40)
    assert np.array_equal(saliency.ravel() > vision.otsu_threshold(saliency), levels > max(range(1, 200), key=between))


def test_blobs_have_centroid_area_and_box():
    mask = np.zeros((20, 30), bool)
    mask[2, 3:5] = mask[10:14, 20:26] = True
    blobs = vision.find_blobs(mask)
    assert blobs.centroids.tolist() == [[22.5, 11.5], [3.5, 2]]
    assert blobs.areas.tolist() == [24, 2]
    assert blobs.boxes.tolist() == [[20, 10, 6, 4], [3, 2, 2, 1]]
    assert len(vision.find_blobs(mask, min_area=3)) == 1

    weights = np.ones(mask.shape, np.float32)
    weights[2, 4] = 3
    assert vision.find_blobs(mask, weights).centroids[1].tolist() == [3.75, 2]
    assert vision.find_blobs(mask & False, weights).centroids.shape == (0, 2)

    larger = vision.find_blobs(mask.repeat(2, axis=0).repeat(3, axis=1))
    rescaled = blobs.rescaled((20, 30), (40, 90))
    for field in ("centroids", "areas", "boxes"):
        assert np.allclose(getattr(rescaled, field), getattr(larger, field))

    assert blobs.elongations == pytest.approx([(6**2 - 4**2) / 12, (2**2 - 1**2) / 12])
    assert vision.find_blobs(mask, planes=[weights]).means.tolist() == [[1], [2]]


def test_touching_balls_are_parted_and_a_lone_one_is_not():
    mask = with_balls(plain(), [(50, 50), (70, 50), (90, 50), (150, 150)], radius=10)[..., 0] > 128
    assert (len(vision.find_blobs(mask)), len(vision.find_blobs(part_neighbours(mask)))) == (2, 4)


def test_foveation_blurs_with_eccentricity_and_keeps_colour():
    grey = np.random.default_rng(0).integers(60, 160, (101, 401, 1), np.uint8)
    frame = grey + np.array([40, 0, 10], np.uint8)
    seen = vision.foveate(frame, (50, 50), radius=40).astype(int)
    assert np.abs(seen - frame)[30:70, 30:70].max() <= 1
    detail = [seen[30:70, x : x + 20, 1].std() for x in (40, 100, 160, 300)]
    assert all(np.divide(detail[1:], detail[:-1]) < 0.6)
    assert np.abs(seen[..., 0] - seen[..., 1] - 40).max() <= 2
    assert vision.foveate(plain(1, 1), (-500, 9), 1).tolist() == [[[60, 60, 60]]]
    with pytest.raises(InputError, match="positive radius"):
        vision.foveate(frame, (0, 0), 0)


def test_the_gaze_visits_peaks_in_order_and_returns():
    places = np.array([(200, 30), (40, 100), (120, 200)])
    saliency = with_balls(plain(level=0), places, [(250,) * 3, (200,) * 3, (150,) * 3], 3)[..., 0] / np.float32(255)
    path = vision.scanpath(saliency, 4)
    assert np.abs(path - places[[0, 1, 2, 0]]).max() <= 3
    assert distance_to_nearest(vision.scanpath(saliency * 0, 1), np.array([(120, 120)])) == 0


def test_precision_recall_on_a_ranking_worked_by_hand():
    saliency, truth = np.array([[0.9, 0.8, 0.6, 0.2, 1.0]]), np.array([[1, 0, 1, 0, 0]])
    valid = np.array([[1, 1, 1, 1, 0]])
    assert vision.precision_recall(saliency, truth, valid).area == pytest.approx((1 + 2 / 3) / 2)
    assert vision.precision_recall(saliency * 0, truth).area == pytest.approx(2 / 5)
    assert vision.precision_recall(saliency, truth * 0).area == 0
    pooled = vision.precision_recall(saliency > 0.7, truth) + vision.precision_recall(truth, truth)
    assert (pooled.precision[0], pooled.recall[0], pooled.f1[0]) == pytest.approx((3 / 5, 3 / 4, 2 / 3))
    with pytest.raises(InputError, match="must match"):
        vision.precision_recall(saliency, truth.T)


def test_edit_distance_agrees_with_its_definition():
    @cache
    def defined(a, b):
        if not (a and b):
            return len(a) + len(b)
        return min(defined(a[1:], b) + 1, defined(a, b[1:]) + 1, defined(a[1:], b[1:]) + (a[0] != b[0]))

    rng = np.random.default_rng(0)
    for _ in range(200):
        a, b = (tuple(rng.integers(0, 3, rng.integers(8))) for _ in range(2))
        assert vision.edit_distance(a, b) == defined(a, b)
    assert vision.edit_distance("kitten", "sitting") == 3


def test_scores_need_no_opencv():
    code = "import sys; from attention_env.vision import scanpath_distance; sys.exit('cv2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_every_public_name_loads():
    assert all(getattr(vision, name) for name in vision.__all__)
    assert not hasattr(vision, "absent")


def test_scanpaths_are_compared_by_cell():
    path = [(5, 5), (25, 5), (25, 25), (5, 25)]
    assert vision.scanpath_distance(path, np.add(path, 3), cell=10) == 0
    assert vision.scanpath_distance(path, path[1:], cell=10) == 0.25
    assert vision.scanpath_distance(path, [], cell=10) == 1
