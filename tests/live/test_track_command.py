import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from live.clips import HEIGHT, WIDTH, centres, clip, encode

from attention_env.cli import main
from attention_env.media import open_frames, write_image
from attention_env.trajectories import read_trajectories


def track(*arguments):
    try:
        main(["track", *map(str, arguments)])
    except SystemExit as end:
        return end.code or ""
    return ""


def printed_scores(capsys):
    return {line[:13].strip(): line[13:] for line in capsys.readouterr().out.splitlines()}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, frame in enumerate(clip(40), 1):
        write_image(tmp_path / "balls" / f"{number}.png", frame)
    return tmp_path / "balls"


def test_tracks_video_and_scores(folder, tmp_path, capsys):
    boxes = [
        (step + 1, ball + 1, *centres(step)[ball] - 6, 15, 15, 1, 1, 1) for step in range(24, 40) for ball in (0, 1)
    ]
    np.savetxt("gt.txt", boxes, "%g", ",")
    assert not track(folder, "--truth", "gt.txt", "--policy", "confidence-decay")
    scores = printed_scores(capsys)
    assert [scores[key] for key in ("frames", "missed", "false", "switches", "f1")] == ["16", "0", "0", "0", "1.0"]

    written = read_trajectories("balls-tracks.txt", fill_gaps=False)
    assert written.layout == "mot"
    assert written.first_frame + written.frame[-1] == 40
    np.testing.assert_allclose(sorted(written.position[-2:].tolist()), centres(39) + 1.5, atol=1)
    with av.open("balls-tracks.mp4") as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt, stream.frames) == ("h264", "yuv420p", 40)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_variable_rate_goes_by_the_timestamps(tmp_path, capsys, suffix):
    steps, frames = [*range(30), *range(30, 60, 3)], list(clip())
    video = encode(tmp_path / f"balls{suffix}", [frames[step] for step in steps], [40 * step for step in steps])
    rows = [(ball, *centres(step)[ball], 0.04 * step) for step in range(24, 60) for ball in (0, 1)]
    np.savetxt(truth := tmp_path / "truth.csv", rows, "%g", ",")
    options = ("--columns", "id=1,x=2,y=3,time=4", "--cutoff", 3, "--out", tmp_path / "out.txt", "--no-video")
    assert not track(video, "--truth", truth, *options)
    scores = printed_scores(capsys)
    assert (scores["frames"], scores["f1"]) == ("16", "1.0")


@pytest.mark.parametrize("aspect", [Fraction(2), Fraction(1, 2)])
def test_pixels_that_are_not_square_are_drawn_stretched_and_counted_as_stored(tmp_path, monkeypatch, aspect):
    monkeypatch.chdir(tmp_path)
    for name, pixels in (("square", 1), ("other", aspect)):
        assert not track(encode(f"{name}.mp4", clip(30), range(0, 1200, 40), pixels), "--video", f"{name}.gif")
    assert Path("other-tracks.txt").read_text() == Path("square-tracks.txt").read_text() != ""
    *_, square = open_frames("square.gif")
    *_, other = open_frames("other.gif")
    assert other.shape[1] / other.shape[0] == pytest.approx(aspect * WIDTH / HEIGHT)
    assert np.corrcoef(cv2.resize(other, (WIDTH, HEIGHT)).ravel(), square.ravel())[0, 1] > 0.9


def test_nothing_is_replaced_unasked_and_an_input_never(folder, tmp_path):
    (old := tmp_path / "balls-tracks.mp4").write_text("precious")
    assert "already exists" in track(folder)
    assert (old.read_text(), (tmp_path / "balls-tracks.txt").exists()) == ("precious", False)
    assert not track(folder, "--overwrite")
    assert "also an input" in track(old, "--video", old, "--overwrite")
    assert "also an input" in track(folder, "--truth", "balls-tracks.txt", "--overwrite")
    assert open_frames(old).count == 40


@pytest.mark.parametrize("damage", ["cut", "resized"])
def test_what_was_done_before_damage_is_kept(folder, damage):
    bad = folder / "31.png"
    if damage == "cut":
        bad.write_bytes(bad.read_bytes()[:200])
    else:
        write_image(bad, np.zeros((8, 8, 3), np.uint8), overwrite=True)
    assert "first 30 frames were kept" in track(folder)
    assert np.loadtxt("balls-tracks.txt", delimiter=",")[-1, 0] == open_frames("balls-tracks.mp4").count == 30


@pytest.mark.parametrize(("shape", "kind"), [((1, 1), "u1"), ((3, 301), "u2"), ((77, 2, 4), "u1"), ((40, 40, 3), "u1")])
def test_odd_and_blank_frames(tmp_path, shape, kind):
    (frames := tmp_path / "frames").mkdir()
    for number in range(4):
        cv2.imwrite(str(frames / f"{number}.png"), np.zeros(shape, kind))
    assert not track(frames, "--out", tmp_path / "out.txt")
    assert ((tmp_path / "out.txt").read_text(), open_frames(tmp_path / "out.mp4").count) == ("", 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--policy", "nobody"], "No policy is named"),
        (["--video", "out.avi"], "Cannot write a video"),
        (["--video", "out.mp4", "--no-video"], "not both"),
        (["--truth", "absent.txt"], "absent.txt"),
        (["--columns", "frame=1"], "--truth"),
        (["--reach", "-3"], "reach = -3"),
        (["--budget", "half"], "such as 1/8"),
        (["--budget", "1/0"], "such as 1/8"),
        (["--window", "64*64"], "such as 640x480"),
        (["--size", "640x480"], "not 640x480"),
        (["--set", "slot=3"], "did you mean 'slots'"),
        (["--set", "motion.memry=3"], "did you mean 'memory'"),
        (["--detections", "absent.txt"], "absent.txt"),
    ],
)
def test_bad_arguments_leave_nothing_behind(folder, tmp_path, arguments, message):
    assert message in track(folder, *arguments)
    assert list(tmp_path.iterdir()) == [folder]


def test_set_reaches_the_settings(folder):
    assert not track(folder, "--no-video", "--set", "report.min_size=30", "--set", "filter.kind=mixture")
    assert Path("balls-tracks.txt").read_text() == ""


@pytest.fixture
def sequence(folder):
    """A MOTChallenge folder, whose detector finds the balls from the 21st frame."""
    (root := folder.with_name("MOT-1")).mkdir()
    folder.rename(root / "img1")
    rows = np.array(
        [(step + 1, ball + 1, *centres(step)[ball] - 6, 15, 15, 1, 1, 1) for step in range(20, 40) for ball in (0, 1)]
    )
    for name, table in (("gt", rows), ("det", np.column_stack([rows[:, 0], -np.ones(40), rows[:, 2:7]]))):
        (root / name).mkdir()
        np.savetxt(root / name / f"{name}.txt", table, "%g", ",")
    (root / "seqinfo.ini").write_text(f"[Sequence]\nframeRate=5\nseqLength=40\nimWidth={WIDTH}\nimHeight={HEIGHT}\n")
    return root


def test_a_motchallenge_folder_with_and_without_its_frames(sequence, capsys):
    pytest.importorskip("trackeval")
    assert not track(sequence, "--budget", "1/2", "--truth", sequence)
    scores = printed_scores(capsys)
    assert float(scores["hota"]) > 0.65  # the second ball waits some frames for a look
    assert float(scores["idf1"]) > 0.75
    assert (open_frames("MOT-1-tracks.mp4").count, open_frames("MOT-1-tracks.mp4").fps) == (40, 5)

    (sequence / "img1").rename("frames")
    copy = Path("copy.txt")
    copy.write_bytes((sequence / "det/det.txt").read_bytes())
    for number, arguments in enumerate(
        [
            [sequence],
            ["--detections", sequence / "det/det.txt"],
            ["--detections", copy, "--size", f"{WIDTH}x{HEIGHT}", "--fps", 5],
            ["frames", "--detections", copy, "--fps", 5, "--no-video"],
        ]
    ):
        assert not track(*arguments, "--budget", "50%", "--out", f"{number}.txt")
        assert Path(f"{number}.txt").read_text() == Path("MOT-1-tracks.txt").read_text()
    assert "Give the video" in track(sequence, "--video", "out.mp4")
    assert "also an input" in track(sequence, "--out", sequence / "det/det.txt", "--overwrite")
    assert "also an input" in track(sequence, "--truth", sequence, "--out", sequence / "gt/gt.txt", "--overwrite")


def test_without_trackeval_the_other_scores_stand(sequence, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "trackeval.metrics", None)
    assert not track(sequence, "--truth", sequence, "--no-video")
    printed = capsys.readouterr().out
    assert ("pip install --no-deps trackeval" in printed, "mota" in printed) == (True, True)
