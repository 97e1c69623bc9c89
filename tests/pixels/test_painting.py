from itertools import islice

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage

import attention_env
from attention_env import InputError, Scenario
from attention_env.envs.batch import Batch
from attention_env.world.painting import Painter, SceneContents

HARSH = {"texture": 1, "illumination": 0.5, "noise": 8, "pan": 2, "shake": 1}


def still(**given):
    return {"x": 50.3, "y": 40.8, "vx": 0, "process_noise": 0, "colour": "red", "contrast": 1} | given


def shots(*targets, frames=1, **changes):
    return list(
        attention_env.film(Scenario(targets=targets, frames=frames, scene={"width": 120, "height": 90}, **changes))
    )


@pytest.mark.parametrize("shape", ["circle", "square", "triangle"])
def test_a_shape_has_the_area_of_its_disc_and_a_sub_pixel_centre(shape):
    (shot,) = shots(still(shape=shape, radius=12))
    cover = 1 - shot.frame[..., 2] / 128  # pure red has no blue
    assert shot.frame.shape == (90, 120, 3)
    assert cover.sum() == pytest.approx(np.pi * 12**2, rel=0.01)
    assert np.add(ndimage.center_of_mass(cover), 0.5) == pytest.approx([40.8, 50.3], abs=0.03)
    assert ((cover > 0.05) & (cover < 0.95)).sum() > 30


def test_masks_are_exact_and_follow_depth():
    (shot,) = shots(still(), still(x=60, colour="blue"), scenery=[{"x": 40, "y": 40, "width": 10, "height": 60}])
    y, x = np.indices((90, 120)) + 0.5
    front, back, clear = np.hypot(x - 50.3, y - 40.8) <= 10, np.hypot(x - 60, y - 40.8) <= 10, x > 45
    assert np.array_equal(shot.owners, np.select([front & clear, back], [1, 2]))
    assert np.array_equal(shot.mask, (front & clear) | back)
    assert shot.frame[40, [43, 55, 66]].argmax(axis=1).tolist() == [0, 0, 2]
    assert shot.frame[40, [43, 55]].tolist() == [[70, 70, 70], [230, 0, 0]]


def test_any_part_is_that_part_of_the_whole_frame():
    batch = Batch(attention_env.load_scenario("plaza", camera=HARSH), 1, "train")
    batch.seed(3)
    batch.reset(*batch.blank())
    now, painter = batch.present(), Painter(batch.scenario)
    stage = SceneContents(now.key[0], 7, now.targets[0], now.scenery[0])
    whole = painter.shoot(stage).frame.astype(int)
    assert np.abs(painter.crop(stage, 130, 210, 90) - whole[210:300, 130:220]).max() <= 1
    assert np.abs(painter.sample(stage, 5) - whole[2::5, 2::5]).max() <= 1


def test_noise_has_its_sigma_and_is_fresh_each_frame():
    first, second = (shot.frame.astype(float) for shot in shots(frames=2, camera={"noise": 6}))
    assert first.std() == pytest.approx(6, rel=0.03)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.03


def test_light_swings_by_its_share_over_its_period():
    levels = [shot.frame[0, 0, 0] for shot in shots(frames=41, camera={"illumination": 0.5, "illumination_period": 40})]
    assert (min(levels), max(levels), levels[40]) == (64, 128, levels[0])


def test_a_pan_slides_the_backdrop_at_its_speed():
    before, after = (shot.frame.astype(float) for shot in shots(frames=2, camera={"texture": 1, "pan": 5}))
    gaps = {
        (dx, dy): np.abs(np.roll(after, (dy, dx), (0, 1)) - before)[8:-8, 8:-8].mean()
        for dx in range(-7, 8)
        for dy in range(-7, 8)
    }
    assert np.hypot(*min(gaps, key=gaps.get)) == pytest.approx(5, abs=0.7)


def test_a_shake_moves_picture_and_mask_together():
    taken = shots(still(), frames=150, camera={"shake": 2})
    masks = np.array([ndimage.center_of_mass(shot.mask) for shot in taken])
    assert masks.std(axis=0) == pytest.approx([2, 2], rel=0.2)
    assert np.abs(masks - [ndimage.center_of_mass(shot.frame[..., 2] <= 64) for shot in taken]).max() < 0.1


def test_a_film_is_the_environments_episode_and_depends_on_its_seed_alone():
    def frames(seed):
        return np.array([shot.frame for shot in islice(attention_env.film("occluders", seed, camera=HARSH), 2)])

    env = gym.make("attention_env/Attention-v0", scenario="occluders", truth=True, camera=HARSH).unwrapped
    env.reset(seed=4)
    info = env.step(0)[-1]
    assert np.array_equal(Painter(env.scenario).shoot(env.batch.capture.contents(0)).frame, frames(4)[0])
    assert np.array_equal(next(attention_env.film("occluders", 4)).positions, info["truth"])
    assert np.array_equal(frames(4), frames(4))
    assert not np.array_equal(frames(4), frames(5))
    assert len(shots(frames=7)) == 7


@pytest.mark.parametrize(("side", "radius", "pixels"), [(500, 10, 500), (500, 2, 1000), (1e6, 2e4, 2048), (2, 0.5, 16)])
def test_the_default_resolution_shows_the_targets_and_is_bounded(side, radius, pixels):
    assert Painter(Scenario(scene={"width": side, "height": side}, targets=[{"radius": radius}])).width == pixels


def test_bad_camera_settings_are_named():
    with pytest.raises(InputError, match=r"camera\.nois.*did you mean 'noise'"):
        attention_env.film("occluders", camera={"nois": 3})
