import csv
from pathlib import Path

import numpy as np
import pytest
from live.clips import HEIGHT, WIDTH, encode
from vision.stimuli import peak, plain, texture, with_balls

from attention_env.cli import main
from attention_env.media import open_frames, read_image, video_writer, write_image

CENTRES = [(20 + 6 * step, 40) for step in range(12)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(Path("ball.png"), with_balls(plain(301, 403), [(300, 80)], radius=14))
    with video_writer("clip.webm", 10) as write:
        for number, centre in enumerate(CENTRES, 1):
            write(frame := with_balls(texture(90, 120), [centre]))
            write_image(Path(f"frames/in{number}.png"), frame)
            mask = with_balls(plain(90, 120, 0), [centre], (255,) * 3)[..., 0] > 127
            write_image(Path(f"masks/gt{number}.png"), mask * np.uint8(255))


def run(line):
    """The error message, or None."""
    try:
        main(["saliency", *line.split()])
    except SystemExit as stop:
        return stop.code or None


def fixations():
    rows = csv.DictReader(Path("path.csv").read_text().splitlines())
    return np.array([(row["frame"], row["x"], row["y"]) for row in rows], float)


def scores(capsys):
    return {line[:19].strip(): float(line[19:]) for line in capsys.readouterr().out.splitlines()}


def test_an_image_gives_a_map_and_is_not_overwritten_unasked():
    assert run("ball.png") is None
    assert np.linalg.norm(peak(read_image(Path("ball-saliency.png"))[..., 0]) - (300, 80)) < 10
    assert "already exists" in run("ball.png")
    assert run("ball.png --overwrite --model hsv --set target=[0,0,255] --set pyramidal=false") is None
    assert read_image(Path("ball-saliency.png")).max() == 0


def test_an_image_gives_a_scanpath():
    assert run("ball.png --scanpath path.csv --fixations 3") is None
    assert fixations()[:, 0].tolist() == [1, 1, 1]
    assert np.linalg.norm(fixations()[0, 1:] - (300, 80)) < 10


def test_a_video_gives_an_overlay_and_a_gaze_that_follows():
    assert run("clip.webm --model conspicuity --overlay --scanpath path.csv") is None
    video = open_frames("clip-saliency.mp4")
    assert (video.count, video.fps) == (12, 10)
    assert np.abs(fixations()[:, 1:] - CENTRES).max() < 10


@pytest.mark.parametrize("options", ["--out maps", "--out maps.gif --overlay", "--out maps.mp4 --overlay"])
def test_wide_pixels_are_drawn_stretched_and_counted_as_stored(options):
    encode("wide.mp4", [with_balls(plain(HEIGHT, WIDTH), [(100, 40)])] * 2, [0, 40], pixel_aspect=2)
    assert run(f"wide.mp4 --scanpath path.csv {options}") is None
    picture = next(iter(open_frames(options.split()[1])))
    assert picture.shape[1] == 2 * WIDTH
    assert np.linalg.norm(peak(picture.sum(axis=2)) - (200, 40)) < 15
    assert np.linalg.norm(fixations()[0, 1:] - (100, 40)) < 5


def test_folders_keep_their_names():
    write_image(Path("frames/in1.jpg"), plain(7, 9))
    assert run("frames") is None
    assert read_image(Path("frames-saliency/in1.jpg.png")).shape == (7, 9, 3)
    assert open_frames("frames-saliency").count == 13
    assert "already exists" in run("frames")


def test_a_dot_in_a_folders_name_is_no_suffix():
    Path("frames").rename("2024.05.01")
    assert run("2024.05.01") is None
    assert open_frames("2024.05.01-saliency").count == 12


def test_masks_give_scores(capsys):
    assert run("frames --model motion --masks masks --warm-up 6") is None
    printed = scores(capsys)
    assert printed["frames scored"] == 6
    assert min(printed["average precision"], printed["recall"]) > 0.95
    assert 0.8 < printed["F1"] < 1


def test_unknown_pixels_of_a_change_detection_mask_are_left_out(capsys):
    mask = np.full((301, 403), 170, np.uint8)
    mask[75:85, 295:305], mask[200:, :100] = 255, 50
    write_image(Path("mask.png"), mask)
    assert run("ball.png --masks mask.png") is None
    assert scores(capsys)["F1"] == 1


@pytest.mark.parametrize("damage", [lambda path: path.write_text("cut"), lambda path: Path("ball.png").replace(path)])
def test_damage_keeps_what_was_done(damage):
    damage(Path("frames/in9.png"))
    assert "kept, up to in8.png" in run("frames --model motion --out maps.gif --scanpath path.csv")
    assert len(list(open_frames("maps.gif"))) == len(fixations()) == 8


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.png", "does not exist"),
        ("ball.png --model motion", "nothing moves"),
        ("ball.png --set colour", "KEY=VALUE"),
        ("ball.png --set name=red", "unknown key"),
        ("ball.png --out ball.png --overwrite", "also an input"),
        ("frames --out frames --overwrite", "also an input"),
        ("frames --masks masks --out masks --overwrite", "also an input"),
        ("clip.webm --out one.png", "Name a folder"),
        ("clip.webm --out maps.avi", "Name a folder"),
        ("ball.png --masks masks", "12 masks for 1 frames"),
        ("ball.png --masks masks/gt1.png", "must match"),
        ("ball.png --masks masks/gt1.png --out map.png", "must match"),
    ],
)
def test_mistakes_are_explained_and_change_nothing(line, message):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert message in run(line)
    assert before == {path: path.read_bytes() for path in Path().rglob("*.*")}
