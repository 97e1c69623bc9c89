import cv2
import numpy as np
import pytest
from vision.stimuli import BLUE, GREEN, RED, YELLOW, distance_to_nearest, peak, plain, texture, with_balls

from attention_env.vision import MotionDetector, WinnerTakeAll, saliency_model
from attention_env.vision.flow import MovingObjects
from attention_env.vision.models import rarity

STARTS = np.array([(60.0, 60), (420, 150), (100, 400), (300, 300), (440, 450), (200, 200)])
VELOCITIES = np.array([(3, 0.7), (-2.2, -1.5), (2.5, 1), (0.4, 2.8), (-1, -3), (-2, 1.3)])


def clip(steps=32, pan=0.0, noise=0, light=0.0, radius=9, textured=True):
    """Frames of 500x500 with the true centres."""
    rng = np.random.default_rng(0)
    scene = texture(500, 700) if textured else plain(500, 700)
    grain = rng.normal(0, noise, (600, 500, 3)).astype(np.float32)
    for step in range(steps):
        centres = STARTS + step * VELOCITIES
        view = cv2.warpAffine(scene, np.array([[1, 0, -pan * step], [0, 1, 0.0]]), (500, 500))
        frame = with_balls(view, centres, [RED, BLUE, YELLOW] * 2, radius) * np.float32(1 + light * np.sin(step / 3))
        yield (frame + grain[rng.integers(100) :][:500]).clip(0, 255).astype(np.uint8), centres


@pytest.mark.parametrize(
    "conditions",
    [
        {"textured": False},
        {},
        {"radius": 4},
        {"noise": 20},
        {"light": 0.3},
        {"pan": 0.15},
        {"pan": 3.3},
        {"pan": 3.3, "radius": 5, "noise": 6, "light": 0.2},
    ],
    ids=str,
)
def test_every_ball_is_found_and_nothing_else(conditions):
    detect, errors, counts = MotionDetector(), [], []
    for frame, centres in clip(**conditions):
        blobs = detect(frame).blobs
        errors.append(distance_to_nearest(centres, blobs.centroids))
        counts.append(len(blobs))
    assert counts[22:] == [6] * 10
    assert np.max(errors[22:]) < 2
    assert np.mean(errors[22:]) < 0.6


def test_noise_a_flash_and_a_cut_are_not_objects():
    rng, detect = np.random.default_rng(0), MotionDetector()
    scenes = [texture()] * 6 + [cv2.convertScaleAbs(texture(), alpha=1.5)] * 3 + [with_balls(plain(), [(50, 50)])] * 6
    assert not any(len(detect(scene + rng.integers(0, 12, scene.shape, np.uint8)).blobs) for scene in scenes)


def test_a_ball_that_parks_fades_after_the_memory():
    detect = MotionDetector(memory=8)
    frames = [texture()] * 20 + [with_balls(texture(), [(100, 100)])] * 15
    counts = [len(detect(frame).blobs) for frame in frames]
    assert counts == [0] * 20 + [1] * 9 + [0] * 6


def test_a_ball_that_leaves_has_no_ghost():
    detect = MotionDetector()
    for x in [60] * 30 + list(range(60, 160, 10)):
        detections = detect(with_balls(texture(), [(x, 100)], radius=12))
    assert detections.blobs.centroids == pytest.approx(np.array([(150, 100)]), abs=0.5)
    assert detections.mask().sum() == pytest.approx(np.pi * 13**2, rel=0.15)


@pytest.mark.parametrize("settings", [{}, {"preset": "thesis"}, {"cues": "colour,change", "combine": "product"}])
def test_a_target_colour_picks_the_red_ball_that_moves(settings):
    model = saliency_model("motion", target="red", **settings)
    for step in range(8):
        centres = [(40 + 5 * step, 60), (40 + 5 * step, 180), (180, 120)]
        saliency = model(with_balls(texture(), centres, [RED, GREEN, RED], 10))
    assert np.linalg.norm(peak(saliency) - centres[0]) < 14
    assert max(saliency[y, x] for x, y in centres[1:]) < 0.3


def contrary_share(name, backdrop, colours, radius):
    """Singh's Figure 7: a ball waits, then moves against eight others. How often does the gaze rest on it?"""
    model, gaze, hits = saliency_model(name), WinnerTakeAll.for_video(), []
    others = np.array([(x, y) for x in (260, 350, 440) for y in (110, 390)] + [(300, 180), (400, 320)])
    for step in range(36):
        contrary = np.array((180 + 3 * max(step - 5, 0), 250))
        fixation = gaze(model(with_balls(backdrop, [contrary, *(others - (3 * step, 0))], colours, radius)))
        hits.append(np.linalg.norm(fixation - contrary) < radius + 10)
    return np.mean(hits[6:])


@pytest.mark.parametrize(
    ("backdrop", "colours", "radius"),
    [(plain(500, 500), RED, 14), (plain(500, 500), RED, 6), (texture(500, 500), [BLUE] + [RED, YELLOW] * 4, 12)],
    ids=["alike", "small", "mixed"],
)
def test_conspicuity_fixates_the_contrary_ball_and_plain_motion_does_not(backdrop, colours, radius):
    assert contrary_share("conspicuity", backdrop, colours, radius) > 0.9
    assert contrary_share("motion", backdrop, colours, radius) < 0.3


def test_rarity_is_local_and_wraps_round_the_circle():
    headings = np.radians([175, -175, 180, 0, 0, 0])
    centres = np.array([(0, 0), (1, 0), (2, 0), (3, 0), (100, 0), (101, 0)])
    objects = MovingObjects(None, centres, np.column_stack([np.cos(headings), np.sin(headings)]), np.ones(6))
    assert rarity(objects, radius=10) == pytest.approx([2 / 5, 2 / 5, 2 / 5, 4 / 5, 1 / 3, 1 / 3])
