"""Image files, of one picture or several."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence

from attention_env.common.errors import InputError
from attention_env.common.output import refuse_existing, replacing

Frame: TypeAlias = NDArray[np.uint8]  # (height, width, 3), RGB

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".pgm", ".ppm")
MAX_PIXELS = 64_000_000

_DECODERS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "AVIF", "PPM", "GIF")
_WHITES = (255, 4095, 65535)  # 8 or 12 bits are often stored in a deeper file
_BACKDROP = (127, 127, 127, 255)  # both black and white drawings show against it


def refuse_oversized(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path} is {width}x{height}, over the limit of {MAX_PIXELS:,} pixels. Scale it down.")


def unreadable(path: Path) -> str:
    return "corrupt, truncated or in a format that cannot be read" if path.stat().st_size else "empty"


def read_image(path: Path) -> Frame:
    """The image upright, in 8-bit RGB, with transparent parts mid-grey."""
    with _open(path) as image:
        return _as_frame(path, image)


def describe_image(path: Path) -> tuple[int, float | None]:
    """How many pictures it holds, as an animation or a stack of pages does, and any frames per second."""
    with _open(path) as image:
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # a camera's extras are previews
        if count == 1:
            return 1, None
        image.load()
        return count, 1000 / image.info["duration"] if image.info.get("duration") else None


def read_pages(path: Path) -> Iterator[tuple[Frame, float | None]]:
    """Each picture, and the second at which an animation shows it."""
    milliseconds = 0.0
    with _open(path) as image:
        for page in ImageSequence.Iterator(image):
            frame = _as_frame(path, page)  # a WebP page tells its duration only once it is loaded
            yield frame, milliseconds / 1000 if "duration" in page.info else None
            milliseconds += page.info.get("duration", 0)


@contextmanager
def _open(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of a size that is refused here, or of odd metadata
            image = Image.open(path, formats=_DECODERS)
        with image:
            refuse_oversized(path, *image.size)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is over the limit of {MAX_PIXELS:,} pixels. Scale it down.") from error
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        raise InputError(f"{path} is {unreadable(path)}.") from error


def write_image(path: Path, picture: NDArray[np.uint8], *, overwrite: bool = False) -> None:
    """Write a grey (height, width) or RGB picture in the format that the suffix names."""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"Cannot write an image to {path}. End its name with one of {', '.join(IMAGE_SUFFIXES)}.")
    refuse_existing(path, overwrite=overwrite)
    with replacing(path, overwrite=overwrite) as partial:
        Image.fromarray(picture).save(partial, compress_level=3, quality=92)


def _as_frame(path: Path, image: Image.Image) -> Frame:
    refuse_oversized(path, *image.size)  # pages may differ
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip deep greys at 255, not scale them
        grey = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        peak = grey.max()
        white = 1 if image.mode == "F" and peak < 2 else next((level for level in _WHITES if peak <= level), peak)
        image = Image.fromarray(np.rint(255 * (grey.clip(0, white) / white)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, _BACKDROP), image.convert("RGBA"))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))
