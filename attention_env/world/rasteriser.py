"""The kernels that paint a frame. A pixel's colour depends on its place alone, so any part can be painted by itself."""

import math
from typing import Any

from attention_env.numerics.geometry import Rectangle, clip
from attention_env.numerics.jit import entry_kernel, inline_kernel, kernel
from attention_env.numerics.records import Array, Rows, SettingsRecord
from attention_env.numerics.rng import Bits, Stream, fold_in, normal, random_bits, uniform
from attention_env.scenario import SHAPES, Camera
from attention_env.world.state import Target

BACKDROP_GREY = 128
_SCENERY_GREY = 70.0
_TARGET_VALUE = 230.0
_LEAST_SATURATION = 0.6  # of a target with no contrast

# Every shape has the area of the target's disc, and its centroid at the target's position.
_SQUARE, _TRIANGLE = SHAPES.index("square"), SHAPES.index("triangle")
_SQUARE_INRADIUS = math.sqrt(math.pi) / 2
_TRIANGLE_INRADIUS = math.sqrt(math.pi / math.sqrt(27))
WIDEST = 2 * _TRIANGLE_INRADIUS  # radii from a target's centre to its furthest corner


class CameraParams(SettingsRecord, of=Camera):
    pixel: float  # px of the scene
    columns: int


@entry_kernel
def paint(
    cameras: Any,
    hues: Array,
    pattern: Array,
    key: Bits,
    frame: int,
    targets: Rows[Target],
    scenery: Rows[Rectangle],
    window: tuple[int, int, int],
    picture: Array,
    owners: Array,
) -> None:
    """Paint every `stride`-th pixel from (`left`, `top`) on, where `window` is those three, over a grey `picture`.

    `hues` is (colours, 3) from 0 to 1. `owners`, unless it is empty, gets 1 + the slot of the target in each pixel.
    """
    camera = cameras[0]
    episode, now = random_bits(key, Stream.CAMERA, 0, 0), random_bits(key, Stream.CAMERA, frame, 1)
    # Where the centre of the picture's first pixel lies in the scene, and how far apart its pixels are.
    x0 = (window[0] + 0.5) * camera.pixel + camera.shake * normal(now, 0)
    y0 = (window[1] + 0.5) * camera.pixel + camera.shake * normal(now, 1)
    pitch = window[2] * camera.pixel
    if camera.texture > 0.0:
        heading, travelled = math.tau * uniform(episode), camera.pan * frame
        u = (x0 + travelled * math.cos(heading)) / camera.pixel + len(pattern) * uniform(fold_in(episode, 0))
        v = (y0 + travelled * math.sin(heading)) / camera.pixel + len(pattern) * uniform(fold_in(episode, 1))
        _paint_backdrop(pattern, camera.texture, u, v, window[2], picture)
    for slot in range(len(targets) - 1, -1, -1):
        if targets[slot].alive:
            _paint_target(targets[slot], slot, hues, x0, y0, pitch, camera.pixel, picture, owners)
    for box in scenery:
        if box.right > box.left:
            _paint_scenery(box, x0, y0, pitch, camera.pixel, picture, owners)
    if camera.illumination > 0.0 or camera.noise > 0.0:
        _expose(camera, frame / camera.illumination_period + uniform(fold_in(episode, 2)), now, window, picture)


@kernel
def _paint_backdrop(pattern: Array, strength: float, u: float, v: float, stride: int, picture: Array) -> None:
    """Bilinear, from a square tile whose side is a power of two."""
    wrap, left, top = len(pattern) - 1, math.floor(u), math.floor(v)
    across, down = u - left, v - top
    for row in range(picture.shape[0]):
        upper, lower = pattern[(top + row * stride) & wrap], pattern[(top + row * stride + 1) & wrap]
        for column in range(picture.shape[1]):
            near, far = (left + column * stride) & wrap, (left + column * stride + 1) & wrap
            for channel in range(3):
                above = upper[near, channel] + across * (upper[far, channel] - upper[near, channel])
                below = lower[near, channel] + across * (lower[far, channel] - lower[near, channel])
                picture[row, column, channel] = int(BACKDROP_GREY + 0.5 + strength * (above + down * (below - above)))


@kernel
def _paint_target(
    target: Target,
    slot: int,
    hues: Array,
    x0: float,
    y0: float,
    pitch: float,
    pixel: float,
    picture: Array,
    owners: Array,
) -> None:
    x, y, extent = target.x.position - x0, target.y.position - y0, WIDEST * target.radius + pixel
    saturation = _LEAST_SATURATION + (1.0 - _LEAST_SATURATION) * target.contrast
    for row in _between(y - extent, y + extent, pitch, picture.shape[0]):
        for column in _between(x - extent, x + extent, pitch, picture.shape[1]):
            cover = min(0.5 - _outside(target, column * pitch - x, row * pitch - y) / pixel, 1.0)
            if cover > 0.0:
                for channel in range(3):
                    level = _TARGET_VALUE * (1.0 - saturation * (1.0 - hues[target.colour, channel]))
                    _blend(picture, row, column, channel, level, cover)
                if cover >= 0.5 and len(owners):
                    owners[row, column] = slot + 1


@inline_kernel
def _outside(target: Target, dx: float, dy: float) -> float:
    """How far a point, given from the target's centre, lies outside its outline."""
    if target.shape == _SQUARE:
        return max(abs(dx), abs(dy)) - _SQUARE_INRADIUS * target.radius
    if target.shape == _TRIANGLE:
        return max(dy, 0.5 * (math.sqrt(3.0) * abs(dx) - dy)) - _TRIANGLE_INRADIUS * target.radius
    return math.sqrt(dx * dx + dy * dy) - target.radius


@kernel
def _paint_scenery(
    box: Rectangle, x0: float, y0: float, pitch: float, pixel: float, picture: Array, owners: Array
) -> None:
    left, right, top, bottom = box.left - x0, box.right - x0, box.top - y0, box.bottom - y0
    for row in _between(top - pixel, bottom + pixel, pitch, picture.shape[0]):
        down = clip(0.5 + min(row * pitch - top, bottom - row * pitch) / pixel, 0.0, 1.0)
        for column in _between(left - pixel, right + pixel, pitch, picture.shape[1]):
            cover = down * clip(0.5 + min(column * pitch - left, right - column * pitch) / pixel, 0.0, 1.0)
            for channel in range(3):
                _blend(picture, row, column, channel, _SCENERY_GREY, cover)
            if cover >= 0.5 and len(owners):
                owners[row, column] = 0


@kernel
def _expose(camera: CameraParams, phase: float, bits: Bits, window: tuple[int, int, int], picture: Array) -> None:
    """A band of shade, twice as wide as the frame, drifts across it; then the sensor adds its noise."""
    left, top, stride = window
    for column in range(picture.shape[1]):
        x = left + column * stride
        light = 1.0 - camera.illumination * math.sin(math.pi * (phase + 0.5 * x / camera.columns)) ** 2
        own = fold_in(bits, x)
        for row in range(picture.shape[0]):
            grain = fold_in(own, top + row * stride)
            for channel in range(3):
                level = light * picture[row, column, channel] + camera.noise * normal(grain, channel)
                picture[row, column, channel] = int(clip(level + 0.5, 0.0, 255.0))


@inline_kernel
def _between(low: float, high: float, pitch: float, count: int) -> range:
    return range(math.ceil(clip(low / pitch, 0.0, count)), math.ceil(clip(high / pitch, 0.0, count)))


@inline_kernel
def _blend(picture: Array, row: int, column: int, channel: int, level: float, cover: float) -> None:
    under = picture[row, column, channel]
    picture[row, column, channel] = int(under + cover * (level - under) + 0.5)
