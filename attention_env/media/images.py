"""Still images."""

import warnings
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from attention_env.errors import InputError
from attention_env.output import refuse_existing, replacing

Frame: TypeAlias = NDArray[np.uint8]  # (height, width, 3), RGB

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
MAX_PIXELS = 64_000_000

_DECODERS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM")
_BACKDROP = (127, 127, 127, 255)  # both black and white drawings show against it


def refuse_oversized(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path} is {width}x{height}, over the limit of {MAX_PIXELS:,} pixels. Scale it down.")


def read_image(path: Path) -> Frame:
    """The image upright, in 8-bit RGB, with transparent parts mid-grey."""
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=_DECODERS) as image,
        ):
            refuse_oversized(path, *image.size)
            ImageOps.exif_transpose(image, in_place=True)
            return np.array(_as_rgb(image))
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is over the limit of {MAX_PIXELS:,} pixels. Scale it down.") from error
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is corrupt, truncated or not an image.") from error


def write_image(path: Path, picture: NDArray[np.uint8], *, overwrite: bool = False) -> None:
    """Write a grey (height, width) or RGB picture in the format that the suffix names."""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"Cannot write an image to {path}. End its name with one of {', '.join(IMAGE_SUFFIXES)}.")
    refuse_existing(path, overwrite=overwrite)
    with replacing(path) as partial:
        Image.fromarray(picture).save(partial, compress_level=3, quality=92)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip deep greys at 255, not scale them
        white = 1.0 if image.mode == "F" else 65535.0
        grey = np.nan_to_num(np.asarray(image, np.float32) / white).clip(0, 1)
        image = Image.fromarray(np.rint(255 * grey).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, _BACKDROP), image.convert("RGBA"))
    return image.convert("RGB")
