import itertools

import cv2
import numpy as np
import pandas as pd
import pytest
from viewer.helpers import UNWATCHED, edited, make_playback, picture, scene_box, still, where

from attention_env import Scenario
from attention_env.common import bundled
from attention_env.drawing import Pane, natural_size, theme
from attention_env.drawing.page import scene_share
from attention_env.drawing.panel import format_number
from attention_env.drawing.snapshot import USUAL_LAYERS, Running
from attention_env.envs.film import film
from attention_env.scenario import COLOURS, SHAPES

RED = theme.TARGETS["red"]


@pytest.mark.parametrize(("shape", "size"), list(zip(SHAPES, [(700, 900), None, (1900, 700)], strict=True)))
def test_a_target_is_drawn_where_it_is_and_as_large(shape, size):
    page = edited(make_playback(still(shape=shape)).page(-1), **UNWATCHED)
    size = size or natural_size(page)
    shares = np.array([scene_share(size, page, pixel) for pixel in where(picture(page, size), RED)[::7]])
    assert shares.mean(axis=0) * (600, 300) == pytest.approx((150, 100), abs=1)
    pixel_area = np.prod(np.subtract(*(scene_share(size, page, (size[0] / 3 + d, size[1] / 2 + d)) for d in (1, 0))))
    assert 7 * len(shares) * pixel_area * 600 * 300 == pytest.approx(np.pi * 30**2, rel=0.15)


def test_the_ellipse_holds_95_percent():
    page = make_playback(still(), layers=()).page(-1)
    spread = UNWATCHED | {"estimate": np.array([(200.0, 150.0)]), "sigma": np.array([(24.0, 15.0)])}
    changed = (picture(edited(page, **spread)) != picture(edited(page, **UNWATCHED))).any(axis=-1)
    reach = np.ptp(np.argwhere(changed), axis=0)[::-1] / 2 * 600 / scene_box(page).width
    assert reach == pytest.approx(np.sqrt(-2 * np.log(0.05)) * np.array([24, 15]), abs=1)


def test_a_hidden_target_is_an_outline():
    cover = [{"x": 150, "y": 100, "width": 100, "height": 100}]
    page = edited(make_playback(still(scenery=cover)).page(-1), **UNWATCHED)
    box, red = scene_box(page), where(picture(page), RED)
    scale = box.width / 600
    assert len(red) > 20
    assert np.hypot(*((red - box[:2]) / scale - (150, 100)).T) == pytest.approx(30, abs=1)


def test_a_target_outside_the_frame_leaves_a_pointer_at_the_edge():
    page = edited(make_playback(still(x=5000, scene={"edge": "open"})).page(-1), **UNWATCHED)
    box, red = scene_box(page), where(picture(page), RED)
    assert len(red) > 5
    assert (box.right - 15 < red[:, 0]).all()
    assert (red[:, 0] < box.right).all()


def test_with_the_truth_hidden_no_pixel_depends_on_it():
    page = make_playback("plaza", layers={"trails", "panel", "saliency"}).page(40)
    other = [
        each._replace(truth=each.truth + 30, visible=~each.visible, mse=7.0, running=Running(9.0, 1.0, 9.0))
        for each in page.panes[0].recent
    ]
    assert np.array_equal(picture(page), picture(page._replace(panes=[page.panes[0]._replace(recent=other)])))


def test_a_trail_ends_where_another_target_took_the_place():
    page = make_playback(still(x=50, vx=20, radius=5)).page(10)
    recent = page.panes[0].recent
    last = recent[-1]._replace(target_identity=recent[-1].target_identity + 1)

    def reddish(latest):
        image = picture(page._replace(panes=[Pane("", [*recent[:-1], latest])])).astype(int)
        return (image[..., 0] > 2 * image[..., 1] + 20).sum()

    assert reddish(recent[-1]) > reddish(last) + 150


def test_each_layer_changes_the_picture():
    page = make_playback().page(30)
    layers = [USUAL_LAYERS ^ {layer} for layer in ("truth", "trails", "panel", "saliency", "foveated")]
    pictures = {picture(page._replace(layers=each), (800, 500)).tobytes() for each in (USUAL_LAYERS, *layers)}
    assert len(pictures) == 6


@pytest.mark.parametrize("name", bundled.names(bundled.SCENARIOS))
def test_every_scenario_is_drawn(name):
    playback = make_playback(name)
    page = playback.page(min(playback.frames - 1, 8))
    image, now = picture(page), page.panes[0].recent[-1]
    for colour in now.colour[now.visible]:
        assert len(where(image[:-44], theme.TARGETS[COLOURS[colour]]))


def test_pixel_perception_shows_the_painted_frame():
    options = {"perception": "pixels", "camera": {"texture": 1}}
    page = make_playback("three-straight", seed=1, **options).page(4)
    painted = list(itertools.islice(film("three-straight", 1, split="test", **options), 5))[-1].frame
    left, top, width, height = map(round, scene_box(page))
    shown = cv2.resize(picture(page)[top : top + height, left : left + width], painted.shape[1::-1])
    assert np.corrcoef(shown.ravel(), painted.ravel())[0, 1] > 0.8
    assert len(where(picture(page._replace(layers=frozenset())), theme.FIELD)) > 0.8 * width * height


def test_recorded_people_come_and_go():
    rows = [(frame, who, frame * 3.0, 10.0 * who) for who in range(4) for frame in range(10 * who, 10 * who + 15)]
    task = Scenario(recording={"source": pd.DataFrame(rows, columns=["frame", "id", "x", "y"])})
    playback = make_playback(task)
    pictures = {picture(playback.page(frame), (480, 320)).tobytes() for frame in range(playback.frames)}
    assert len(pictures) == playback.frames


@pytest.mark.parametrize(
    "changes",
    [
        {"targets": []},
        {"targets": [{"count": 1024, "radius": 2}]},
        {"targets": [{"radius": 0.1}], "scene": {"width": 1, "height": 1e6}},
        {"targets": [{"radius": 0.1}], "scene": {"width": 1e6, "height": 1}},
        {"targets": [{"count": 2, "vx": 1e6, "process_noise": 1e6, "radius": 1e6}], "scene": {"edge": "open"}},
        {"targets": [{}], "sensor": {"reach": float("inf")}, "frames": 1, "name": "\0\n[b]😀" * 999},
    ],
)
def test_extreme_scenarios_are_drawn(changes):
    playback = make_playback(Scenario(**changes), ("alternating", "random"))
    page = playback.page(min(playback.frames - 1, 3))
    for layers, count in ((USUAL_LAYERS, 1), (USUAL_LAYERS | {"foveated", "saliency"}, 2)):
        assert picture(page._replace(layers=layers, panes=page.panes[:count]), (500, 300)).std() > 5


# Full dichromacy in linear RGB, after Machado, Oliveira and Fernandes (2009).
EYES = {
    "typical": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("eye", EYES)
def test_colours_stay_apart_for_colour_blind_eyes(eye):
    colours = np.array([*(theme.TARGETS[name] for name in COLOURS), theme.FIELD, theme.SCENERY])
    seen = ((colours / 255) ** 2.2 @ np.transpose(EYES[eye])).clip(0, 1)
    lab = cv2.cvtColor(seen[None].astype(np.float32), cv2.COLOR_LRGB2Lab)[0]
    assert min(np.linalg.norm(one - other) for one, other in itertools.combinations(lab, 2)) > 15


def test_figures():
    values = (0.256, 9.996, 48.54, 99.96, 17967.2, 3.2e9, np.nan)
    assert list(map(format_number, values)) == ["0.26", "10.0", "48.5", "100", "17,967", "3.20e+09", "–"]
