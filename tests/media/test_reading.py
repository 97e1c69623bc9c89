from contextlib import suppress

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from attention_env.common.errors import InputError
from attention_env.media import open_frames, read_image, video_writer


def encode(path, codec, frames=40, rotation=0, mirrored=False, sound_seconds=0, pixel_aspect=1):
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(codec, 10, width=64, height=48, pix_fmt="rgb8" if codec == "gif" else "yuv420p")
        stream.codec_context.sample_aspect_ratio = pixel_aspect
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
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
        (np.full((1, 1), 3212, np.uint16), (200, 200, 200)),  # of 12 bits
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


@pytest.mark.parametrize(("level", "kind"), [(0.4, np.float32), (102, np.float32), (102, np.int32)])
def test_deep_greys_keep_their_level(tmp_path, level, kind):
    Image.fromarray(np.full((2, 2), level, kind)).save(tmp_path / "a.tif")
    assert (read_image(tmp_path / "a.tif") == 102).all()


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_phones_rotation_is_applied(tmp_path, rotation, mirrored):
    stored = np.rot90(list(open_frames(encode(tmp_path / "plain.mp4", "libx264", 2))), rotation // 90, (1, 2))
    shown = list(open_frames(encode(tmp_path / "phone.mp4", "libx264", 2, rotation, mirrored)))
    assert np.array_equal(shown, stored[:, :, ::-1] if mirrored else stored)


@pytest.mark.parametrize(("name", "fps"), [("a.tif", None), ("a.png", 20), ("a.webp", 20)])
def test_every_picture_of_a_stack_or_an_animation_is_read(tmp_path, name, fps):
    first, *rest = (Image.new("L", (4, 4), level) for level in (10, 20, 30))
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=50, lossless=True)
    frames = open_frames(tmp_path / name)
    assert (frames.count, frames.fps, [frame[0, 0, 0] for frame in frames]) == (3, fps, [10, 20, 30])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv", "a.avi", "a.h264"])
def test_times_count_from_the_first_frame_in_every_container(tmp_path, name):
    frames = open_frames(encode(tmp_path / name, "libx264", 12))
    assert [seconds for _, seconds in frames.timed()] == pytest.approx(np.arange(12) / 10)


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.gif"])
def test_an_animation_keeps_each_pictures_time(tmp_path, name):
    first, *rest = (Image.new("L", (4, 4), level) for level in (10, 20, 30))
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=[50, 400, 50], lossless=True)
    assert [seconds for _, seconds in open_frames(tmp_path / name).timed()] == pytest.approx([0, 0.05, 0.45])


@pytest.mark.parametrize(("rotation", "shape"), [(0, (48, 128, 3)), (90, (128, 48, 3))])
def test_wide_pixels_are_stretched_for_display(tmp_path, rotation, shape):
    frames = open_frames(encode(tmp_path / "a.mp4", "libx264", 2, rotation, pixel_aspect=2))
    assert frames.as_displayed(next(iter(frames))).shape == shape


def test_a_heif_photo_is_not_taken_for_a_video(tmp_path):
    Image.new("RGB", (16, 16)).save(tmp_path / "photo.heic", "AVIF")  # the same container
    with pytest.raises(InputError, match="Convert it"):
        open_frames(tmp_path / "photo.heic")


def test_names_that_are_times_are_read_in_order(tmp_path):
    for step in range(6):
        Image.new("L", (2, 2), step).save(tmp_path / f"{step / 4:g}.png")
    assert [frame[0, 0, 0] for frame in open_frames(tmp_path)] == [*range(6)]


def test_a_folder_is_read_in_natural_order(tmp_path):
    for number in (10, 9, 100, 1):
        Image.new("L", (2, 2), number).save(tmp_path / f"frame{number}.png")
    (tmp_path / "album.png").mkdir()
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


def test_damage_lets_a_writer_finish(tmp_path):
    frames = open_frames(cut(encode(tmp_path / "a.avi", "mpeg4")))
    with video_writer(tmp_path / "copy.mp4", 10) as write:
        stopped = frames.feed(lambda _, frame: write(frame))
    assert f"after {open_frames(tmp_path / 'copy.mp4').count} frames" in stopped


@pytest.mark.parametrize("name", ["a.png", "a.mp4", "a.txt", "a.gif"])
@pytest.mark.parametrize("content", [b"", b"some words\n" * 500])
def test_other_content_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="corrupt" if content else "empty"):
        list(open_frames(tmp_path / name))


def test_a_playlist_is_not_followed(tmp_path):
    encode(tmp_path / "other.avi", "mpeg4", 2)
    (tmp_path / "list.avi").write_text("ffconcat version 1.0\nfile other.avi\n")
    with pytest.raises(InputError, match="cannot be read"):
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


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, picture = tmp_path_factory.mktemp("samples"), Image.linear_gradient("L").resize((12, 8)).convert("RGB")
    for suffix in ("jpg", "bmp", "ppm"):
        picture.save(folder / f"a.{suffix}")
    for suffix in ("png", "tif", "webp", "avif"):
        picture.save(folder / f"a.{suffix}", save_all=True, append_images=[picture.rotate(90)], duration=50)
    for suffix, codec in {"mp4": "libx264", "mkv": "libx264", "ts": "libx264", "avi": "mpeg4", "gif": "gif"}.items():
        encode(folder / f"a.{suffix}", codec, 3, rotation=90)
    return sorted(folder.iterdir())


@pytest.mark.filterwarnings("ignore:::PIL")
@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_any_bytes_give_frames_or_our_own_error(samples, data):
    """Random bytes alone would never get past a header, so they are spliced into sound files."""
    sample = data.draw(st.sampled_from(samples))
    content = bytearray(sample.read_bytes())
    places = st.integers(0, min(len(content), 400)) | st.integers(0, len(content))
    for start, patch in data.draw(st.lists(st.tuples(places, st.binary(min_size=1, max_size=8)), max_size=4)):
        content[start : start + len(patch)] = patch
    (path := sample.with_stem("damaged")).write_bytes(content[: data.draw(st.none() | places)])
    with suppress(InputError):
        for frame in open_frames(path):
            assert (frame.dtype, frame.shape[2:], frame.size > 0) == (np.uint8, (3,), True)
