import gc
import tracemalloc

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from attention_env.common.errors import InputError
from attention_env.media import VIDEO_SUFFIXES, open_frames, video_writer


def drawing(step, height=45, width=63):
    frame = np.full((height, width, 3), (17, 24, 39), np.uint8)
    frame[10:30, step % 40 : step % 40 + 20] = (230, 80 + step % 10 * 10, 40)
    return frame


def record(path, frames, fps=25, **options):
    with video_writer(path, fps, **options) as write:
        for frame in frames:
            write(frame)
    return path


@pytest.mark.parametrize("suffix", VIDEO_SUFFIXES)
@pytest.mark.parametrize("size", [(45, 63), (1, 1)])
def test_frames_come_back(tmp_path, suffix, size):
    frames = [drawing(step, *size) for step in range(12)]
    video = open_frames(record(tmp_path / f"at 10:30 é{suffix}", frames))
    assert video.fps == 25
    assert np.abs(np.array(list(video), int)[:, : size[0], : size[1]] - frames).mean() < 4


def test_mp4_is_what_browsers_play(tmp_path):
    path = record(tmp_path / "a.mp4", map(drawing, range(3)))
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 64, 46)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_gif_of_a_drawing_is_exact_small_and_loops(tmp_path):
    frames = [drawing(step // 2, 400, 400) for step in range(30)]
    with Image.open(record(tmp_path / "a.gif", frames)) as gif:
        assert gif.info["loop"] == 0
        assert np.array_equal([np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)], frames)
    assert (tmp_path / "a.gif").stat().st_size < 4000


@pytest.mark.parametrize("fps", [30, 120])
def test_gif_keeps_time(tmp_path, fps):
    with Image.open(record(tmp_path / "a.gif", map(drawing, range(fps)), fps)) as gif:
        delays = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert min(delays) >= 20
    assert sum(delays) == pytest.approx(1000, abs=10)


@pytest.mark.parametrize(("fps", "count"), [(0.1, 3), (8 / 3, 8), (29.97, 250), (50, 1)])
def test_gif_keeps_every_frame(tmp_path, fps, count):
    frames = [drawing(step) for step in range(count)]
    with Image.open(record(tmp_path / "a.gif", frames, fps)) as gif:
        delays = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert (len(delays), sum(delays)) == (count, pytest.approx(1000 * count / fps, abs=15))


def test_gif_keeps_a_colour_that_comes_late(tmp_path):
    frames = [drawing(0)] * 20 + [np.full((45, 63, 3), (0, 200, 255), np.uint8)]
    assert np.array_equal(list(open_frames(record(tmp_path / "a.gif", frames))), frames)


def test_gif_does_not_store_a_cameras_noise(tmp_path):
    rng = np.random.default_rng(0)
    scene = rng.integers(0, 250, (100, 100, 3), np.uint8)
    frames = [scene + rng.integers(0, 4, scene.shape, np.uint8) for _ in range(20)]
    assert (
        record(tmp_path / "all.gif", frames).stat().st_size
        < 1.2 * record(tmp_path / "one.gif", frames[:1]).stat().st_size
    )


def test_gif_holds_no_frames_in_memory(tmp_path):
    rng = np.random.default_rng(0)
    with video_writer(tmp_path / "a.gif", 25) as write:
        write(drawing(0, 100, 100))
        tracemalloc.start()
        for _ in range(50):
            write(rng.integers(0, 256, (100, 100, 3), np.uint8))
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert held < 5 * 100 * 100 * 3


@pytest.mark.parametrize("suffix", VIDEO_SUFFIXES)
def test_a_failure_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_text("precious")
    with pytest.raises(InputError, match="already exists"):
        record(path, [drawing(0)])
    with pytest.raises(InputError, match="one size"):
        record(path, [drawing(0), drawing(0, 50)], overwrite=True)
    with pytest.raises(InputError, match="no frames"):
        record(path, [], overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_bad_format_and_rate_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.mp4"):
        record(tmp_path / "a.avi", [drawing(0)])
    with pytest.raises(InputError, match="frame rate"):
        record(tmp_path / "a.mp4", [drawing(0)], fps=0)
