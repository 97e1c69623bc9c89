import numpy as np
import pytest
import saliency_clips
import thesis_saliency
from PIL import Image
from tracking_runs import track
from tracking_views import VIEWS, figure_of

from attention_env import InputError


@pytest.mark.parametrize(
    ("name", "policy", "exact"),  # from the covariance recursion
    [
        ("three-straight", "max-uncertainty", 2.488),
        ("unequal-noise", "max-uncertainty", 3.944),
        ("unequal-noise", "alternating", 2.978),
    ],
)
def test_the_mse_is_the_steady_state(name, policy, exact):
    run = track(name, "analytic", 64, "validation", policy, frames=120)
    assert run.episode_mse.mean() == pytest.approx(exact, rel=0.04)
    assert run.errors[run.scores["scored"]].mean() == pytest.approx(run.episode_mse.mean())


def test_the_gain_settles_where_kalata_says():
    index = (0.2 / 0.38) ** 0.5  # the tracking index of the alpha-beta filter
    alpha = 1 - ((4 + index - (8 * index + index**2) ** 0.5) / 4) ** 2
    for perception in ("analytic", "pixels"):
        assert track("one-straight", perception, 1, "validation").gain[0, -1] == pytest.approx(alpha, abs=0.005)


@pytest.mark.parametrize(
    ("name", "shares"), [("unequal-noise", (0.25, 0.25, 0.5)), ("anisotropic-noise", (0.2, 0.4, 0.4))]
)
def test_tracks_from_pixels_get_their_own_targets_noise(name, shares):
    pixels, analytic = (track(name, perception, 3, "validation") for perception in ("pixels", "analytic"))
    assert pixels.episodes(pixels.apart).shares == pytest.approx(shares, abs=0.02)
    vaguest = [run.predicted_variance[pixels.apart, 20:].max(axis=(0, 1)) for run in (pixels, analytic)]
    assert vaguest[0] == pytest.approx(vaguest[1], rel=0.05)


def test_every_view_draws_a_run_that_loses_a_target():
    run = track("three-crossing", "pixels", 1, "validation", scenery=[{"x": 145, "y": 250, "width": 70, "height": 70}])
    assert np.isnan(run.estimate).any()
    figure = figure_of([[("", view, run) for view in VIEWS]])
    figure.draw_without_rendering()
    assert [len(line.get_xdata()) for line in figure.axes[0].lines] == run.measured[0].sum(axis=0).tolist()


@pytest.mark.parametrize("title", ["colour space", "known colour"])
def test_hsv_beats_rgb_in_changing_light(title):
    study = thesis_saliency.STUDIES[title]
    curves = thesis_saliency.measure(study, saliency_clips.painted(study.truth, 2, "validation")["changing light"])
    assert curves["HSV", "pyramidal"].mean() > 0.95
    assert curves["RGB", "pyramidal"].mean() < 0.85


def test_a_folder_is_scored_against_its_masks(tmp_path):
    picture, mask = np.full((128, 128, 3), 128, np.uint8), np.zeros((128, 128), np.uint8)
    picture[20:50, 20:50], mask[20:50, 20:50], mask[80:110, 80:110] = (255, 0, 0), 255, 255
    for name, image in {"images": picture, "masks": mask}.items():
        (tmp_path / "mine" / name).mkdir(parents=True)
        Image.fromarray(image).save(tmp_path / "mine" / name / "1.png")
    model = ("hsv", {"target": "red", "pyramidal": False, "normalisation": "peaks", "smoothing": 0})
    (precision,) = saliency_clips.curves([model], saliency_clips.recorded(tmp_path)["mine"])
    # One of the two true squares can be seen. The other comes only with every pixel.
    assert precision == pytest.approx(np.where(saliency_clips.RECALLS < 0.5, 1, 1800 / 128**2))
    with pytest.raises(InputError, match="no folder named masks"):
        saliency_clips.recorded(tmp_path / "mine" / "images")
