import copy
import pickle

import cv2
import numpy as np
import pytest
from vision.stimuli import BLUE, RED, peak, plain, texture, with_balls

from attention_env.common.errors import InputError
from attention_env.vision import MODELS, find_blobs, otsu_threshold, saliency_model
from attention_env.vision.features import normalise

VARIANTS = [
    *((name, {}) for name in MODELS),
    ("itti", {"normalisation": "iterative"}),
    ("hsv", {"pyramidal": False}),
    ("hsv", {"channels": "opponency"}),
    ("motion", {"preset": "thesis"}),
    ("motion", {"cues": "colour,change,flow", "combine": "sum", "contrast": "non-pyramidal"}),
    ("conspicuity", {"target": "red"}),
]
GRID = [(x, y) for x in (40, 120, 200) for y in (40, 120, 200)]
ODD = 2


@pytest.fixture(params=VARIANTS, ids=str)
def model(request):
    return saliency_model(request.param[0], **request.param[1])


def panning(count):
    scene = texture(120, 180)
    return [with_balls(scene[:, 2 * step :][:, :150], [(30 + 4 * step, 60)]) for step in range(count)]


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (1, 900), (900, 2), (33, 47), (20, 700), (301, 403)])
def test_maps_are_float32_of_the_frames_size_from_0_to_1(model, size):
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (*size, 3), np.uint8)
    for frame in (noise, np.roll(noise, 1, axis=1), plain(*size, 0), plain(*size, 255), noise[::-1, :, ::-1]):
        saliency = model(frame)
        assert (saliency.shape, saliency.dtype) == (size, np.float32)
        assert 0 <= saliency.min() <= saliency.max() <= 1


def test_a_blank_picture_is_nowhere_salient(model):
    assert max(model(plain(90, 130, 137)).max() for _ in range(3)) < 0.05


def test_copies_carry_on_alike_and_reset_forgets(model):
    frames = panning(5)
    maps = [model(frame) for frame in frames[:4]]
    copies = copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    expected = model(frames[4])
    assert all(np.array_equal(each(frames[4]), expected) for each in copies)
    model.reset()
    buffer = np.empty_like(frames[0])  # as a camera driver would reuse
    for frame, earlier in zip(frames[:4], maps, strict=True):
        buffer[:] = frame
        assert np.array_equal(model(buffer), earlier)


def test_the_coarse_map_is_the_full_one_before_upsampling():
    frame, itti = with_balls(plain(300, 1200), [(900, 100)]), saliency_model("itti")
    assert itti.coarse(frame).shape == (64, 256)
    assert np.allclose(cv2.resize(itti.coarse(frame), (1200, 300)), itti(frame), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("itti", {}),
        ("itti", {"channels": ["colour"]}),
        ("itti", {"normalisation": "iterative"}),
        ("hsv", {"channels": "h"}),
        ("hsv", {"channels": "opponency"}),
        ("hsv", {"target": "red"}),
        ("hsv", {"target": RED, "channels": "rgb", "pyramidal": False}),
        ("conspicuity", {"target": "red"}),
    ],
    ids=str,
)
def test_a_red_ball_pops_out_among_green(name, settings):
    backdrop, green = plain(level=40) + np.array([0, 20, 0], np.uint8), (20, 135, 20)  # as bright as the red
    frame = with_balls(backdrop, GRID, [RED if index == ODD else green for index in range(9)], radius=12)
    assert np.linalg.norm(peak(saliency_model(name, **settings)(frame)) - GRID[ODD]) < 12


def test_a_tilted_bar_pops_out_among_upright_ones():
    frame = plain()
    for index, (x, y) in enumerate(GRID):
        dx, dy = (10, 10) if index == ODD else (0, 14)
        cv2.line(frame, (x - dx, y - dy), (x + dx, y + dy), (255, 255, 255), 3, cv2.LINE_AA)
    assert np.linalg.norm(peak(saliency_model("itti", channels="orientation")(frame)) - GRID[ODD]) < 14


def test_itti_has_no_centre_prior():
    places = [(120, 120), (376, 120), (632, 120)]
    saliency = saliency_model("itti", resolution=64)(with_balls(plain(256, 768), places, radius=14))
    assert saliency[120, 376] <= 1.05 * min(saliency[120, 120], saliency[120, 632])


def test_colour_saliency_locates_balls_within_a_pixel():
    centres = np.array([(101.3, 380.6), (333.5, 122.2)])
    saliency = saliency_model("itti", channels="colour")(with_balls(plain(500, 500), centres, radius=14))
    found = find_blobs(saliency > otsu_threshold(saliency), saliency).centroids
    assert np.abs(found[found[:, 0].argsort()] - centres).max() < 1


def test_red_is_matched_on_both_sides_of_hue_zero_and_in_shade():
    frame = with_balls(plain(), GRID[:5], [(220, 30, 50), (220, 50, 30), (90, 12, 12), (220, 130, 30), BLUE], 14)

    def found(channels):
        saliency = saliency_model("hsv", target="red", channels=channels, pyramidal=False)(frame)
        return [saliency[y, x] > 0.3 for x, y in GRID[:5]]

    assert found("hsv") == [True, True, True, False, False]
    assert found("rgb") == [True, True, False, False, False]


@pytest.mark.parametrize("how", ["peaks", "iterative"])
def test_normalisation_favours_a_lone_peak(how):
    one, many = (with_balls(plain(level=0), at, (255,) * 3, 20)[..., 0] / np.float32(255) for at in (GRID[4:5], GRID))
    assert normalise(one, how).max() > 2 * normalise(many, how).max()


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("iti", {}, "Choose from itti, hsv"),
        ("itti", {"chanels": "colour"}, "unknown key 'chanels'"),
        ("itti", {"channels": "smell"}, "smell"),
        ("itti", {"channels": []}, "at least 1"),
        ("itti", {"smoothing": float("nan")}, "smoothing"),
        ("hsv", {"channels": "hr"}, "channels"),
        ("hsv", {"target": "reddish"}, "reddish"),
        ("hsv", {"target": "red", "tolerance": [0.1]}, "each channel"),
        ("motion", {"resolution": 0}, "resolution"),
        ("motion", {"preset": "best"}, "thesis"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        saliency_model(name, **settings)


def test_bad_frames_are_named():
    motion = saliency_model("motion")
    for frame in (None, plain()[..., 0], plain() / 255, plain(0, 5)):
        with pytest.raises(InputError, match="RGB uint8"):
            motion(frame)
    motion(plain())
    with pytest.raises(InputError, match="reset"):
        motion(plain(100, 100))
