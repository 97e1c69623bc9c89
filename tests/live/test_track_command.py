import av
import cv2
import numpy as np
import pytest
from live.clips import centres, clip

from attention_env import InputError
from attention_env.cli import main
from attention_env.live import Track
from attention_env.live.scores import TrackScorer
from attention_env.media import open_frames, write_image
from attention_env.trajectories import read_trajectories


def track(*arguments):
    try:
        main(["track", *map(str, arguments)])
    except SystemExit as end:
        return end.code or ""
    return ""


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
    scores = dict(line.rsplit(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert [scores[key] for key in ("frames", "missed", "false", "switches", "f1")] == ["16", "0", "0", "0", "1.0"]

    written = read_trajectories("balls-tracks.txt", fill_gaps=False)
    assert written.layout == "mot"
    assert written.first_frame + written.frame[-1] == 40
    np.testing.assert_allclose(sorted(written.position[-2:].tolist()), centres(39) + 1.5, atol=1)
    with av.open("balls-tracks.mp4") as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt, stream.frames) == ("h264", "yuv420p", 40)


def test_scores_by_hand(tmp_path):
    (truth := tmp_path / "truth.csv").write_text("frame,id,x,y\n0,a,10,10\n1,a,10,10\n2,a,10,10\n2,b,90,90\n")
    scorer = TrackScorer(truth, 10)
    for number, tracks in enumerate([[(1, 13, 14)], [(1, 50, 50)], [(2, 10, 10)], [(9, 0, 0)]], 1):
        scorer.add(number, [Track(*start, *[0] * 8) for start in tracks])
    counts = {"frames": 3, "targets": 4, "missed": 2, "false": 1, "switches": 1}
    assert scorer.scores() == counts | {"mse": (25 + 3 * 50) / 4, "mse of hits": 12.5, "f1": 4 / 7, "mota": 0}


@pytest.mark.parametrize("stride", [1, 5])
def test_truth_in_seconds_meets_the_right_frames(tmp_path, stride):
    rows = "".join(f"{index / 29.97:.3f},a,{index},0\n" for index in range(3, 90, stride))
    (truth := tmp_path / "truth.csv").write_text("time,id,x,y\n" + rows)
    scorer = TrackScorer(truth, 0.5, 29.97)
    for index in range(100):
        scorer.add(index + 1, [Track(1, index, *[0] * 9)])
    assert (scorer.frames, scorer.scores()["f1"]) == (rows.count("a"), 1)
    with pytest.raises(InputError, match="no rate"):
        TrackScorer(truth, 0.5)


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
        (["--reach", "-3"], "reach = -3"),
    ],
)
def test_bad_arguments_leave_nothing_behind(folder, tmp_path, arguments, message):
    assert message in track(folder, *arguments)
    assert list(tmp_path.iterdir()) == [folder]
