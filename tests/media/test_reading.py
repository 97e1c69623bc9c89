import av
import numpy as np
import pytest
from PIL import Image

from attention_env.errors import InputError
from attention_env.media import open_frames, read_image, video_writer


def encode(path, codec, frames=40, rotation=0, sound_seconds=0):
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(codec, 10, width=64, height=48, pix_fmt="rgb8" if codec == "gif" else "yuv420p")
        if rotation:
            stream.set_display_rotation(rotation)
        sound = container.add_stream("aac", 8000, layout="mono") if sound_seconds else None
        for _ in range(frames):
            picture = rng.integers(0, 100, (48, 64, 3), np.uint8)
            picture[:16, :16] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode(None))
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_seconds), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(sound.encode(silence) + sound.encode(None))
    return path


def cut(path):
    path.write_bytes(path.read_bytes()[: int(0.6 * path.stat().st_size)])
    return path


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (np.full((3, 5), 90, np.uint8), (90, 90, 90)),
        (np.full((1, 1), 200 * 257, np.uint16), (200, 200, 200)),
        (np.full((3, 5, 4), (10, 20, 30, 255), np.uint8), (10, 20, 30)),
        (np.full((3, 5, 4), (10, 20, 30, 0), np.uint8), (127, 127, 127)),
        (np.ones((3, 5), bool), (255, 255, 255)),
    ],
)
@pytest.mark.parametrize("suffix", [".png", ".TIF"])
def test_every_kind_of_image_becomes_rgb(tmp_path, pixels, expected, suffix):
    Image.fromarray(pixels).save(tmp_path / f"image{suffix}")
    (frame,) = open_frames(tmp_path / f"image{suffix}")
    assert (frame.shape, frame.dtype) == ((*pixels.shape[:2], 3), np.uint8)
    assert (frame == expected).all()


def test_exif_rotation_is_applied(tmp_path):
    pixels = np.zeros((16, 32), np.uint8)
    pixels[:8, :8] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise
    Image.fromarray(pixels).save(tmp_path / "photo.jpg", exif=exif)
    assert np.array_equal(read_image(tmp_path / "photo.jpg")[..., 0] > 127, np.rot90(pixels, -1) > 127)


def test_a_phones_rotation_is_applied(tmp_path):
    frame = next(iter(open_frames(encode(tmp_path / "phone.mp4", "libx264", 3, rotation=-90))))
    assert frame.shape == (64, 48, 3)
    assert frame[:12, -12:].min() > 200


def test_a_folder_is_read_in_natural_order(tmp_path):
    for number in (10, 9, 100, 1):
        Image.new("L", (2, 2), number).save(tmp_path / f"frame{number}.png")
    (tmp_path / "notes.txt").write_text("not a frame")
    (tmp_path / "._frame1.png").write_text("a file manager's litter")
    frames = open_frames(tmp_path)
    assert (frames.count, frames.fps) == (4, None)
    assert [frame[0, 0, 0] for frame in frames] == [1, 9, 10, 100]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.avi", "mpeg4"), ("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.webm", "libvpx"), ("a.gif", "gif")],
)
def test_a_cut_video_yields_its_good_frames_and_then_says_so(tmp_path, name, codec):
    frames = open_frames(encode(tmp_path / name, codec))
    whole = list(frames)
    assert (len(whole), frames.fps) == (40, 10)
    good = []
    with pytest.raises(InputError, match="truncated"):
        good.extend(open_frames(cut(tmp_path / name)))
    assert 5 <= len(good) < 40
    assert np.array_equal(good[:5], whole[:5])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path, name):
    assert len(list(open_frames(encode(tmp_path / name, "libx264", 10, sound_seconds=3)))) == 10


def test_salvage_lets_a_writer_finish(tmp_path):
    def copy():
        with frames.salvaged() as good, video_writer(tmp_path / "copy.mp4", 10) as write:
            for frame in good:
                write(frame)

    frames = open_frames(cut(encode(tmp_path / "a.avi", "mpeg4")))
    with pytest.raises(InputError, match="kept") as raised:
        copy()
    assert f"after {open_frames(tmp_path / 'copy.mp4').count} frames" in str(raised.value)


@pytest.mark.parametrize("name", ["a.png", "a.mp4", "a.txt", "a.gif"])
@pytest.mark.parametrize("content", [b"", b"some words\n" * 500])
def test_other_content_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="corrupt"):
        list(open_frames(tmp_path / name))


def test_a_playlist_is_not_followed(tmp_path):
    encode(tmp_path / "other.avi", "mpeg4", 2)
    (tmp_path / "list.avi").write_text("ffconcat version 1.0\nfile other.avi\n")
    with pytest.raises(InputError, match="neither a video"):
        open_frames(tmp_path / "list.avi")


def test_missing_empty_cut_and_oversized_images_are_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        open_frames(tmp_path / "absent.mp4")
    with pytest.raises(InputError, match="holds no images"):
        open_frames(tmp_path)
    Image.effect_noise((64, 64), 50).save(tmp_path / "cut.jpg")
    with pytest.raises(InputError, match="truncated"):
        read_image(cut(tmp_path / "cut.jpg"))
    for side in (9_000, 90_000):
        (tmp_path / "huge.pgm").write_text(f"P5 {side} {side} 255\n")
        with pytest.raises(InputError, match="over the limit"):
            read_image(tmp_path / "huge.pgm")
