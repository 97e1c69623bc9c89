"""Where the eye goes, and what it sees from there."""

from collections.abc import Callable

import cv2
import numpy as np

from attention_env.common.errors import InputError
from attention_env.vision.arrays import Array, Frame, Map, Shape, check_frame, rescale_points, resize
from attention_env.vision.features import pyramid

_BLUR_LEVELS = 4
_FADE = 3  # a pyramid level's weight falls by e to this power for each radius beyond its own
_FADED = -20  # radii; the weight stops falling here, before float32 turns denormal and slow
_WARP_STEP = 4  # pixels between the points at which the warp is computed


def foveate(frame: Frame, gaze: tuple[float, float], radius: float, *, colour: bool = False) -> Frame:
    """The frame as an eye at `gaze` (x, y) sees it (Singh 2.1).

    It is sharp within `radius` pixels, and each further `radius` about doubles the blur, four times over. Only the
    brightness is blurred, unless `colour` is too.
    """
    check_frame(frame)
    if not (radius > 0 and np.isfinite(gaze).all()):
        raise InputError(f"Foveation needs a finite gaze and a positive radius, not {gaze} and {radius}.")
    if colour:
        return _blur_outwards(frame, gaze, radius)
    luma, *chroma = cv2.split(cv2.cvtColor(frame, cv2.COLOR_RGB2YCrCb))
    return cv2.cvtColor(cv2.merge([_blur_outwards(luma, gaze, radius), *chroma]), cv2.COLOR_YCrCb2RGB)


def _blur_outwards(image: Array, gaze: tuple[float, float], radius: float) -> Array:
    *finer, seen = pyramid(image, _BLUR_LEVELS)
    eccentricity = _distances(finer[2].shape[:2], image.shape, gaze) / np.float32(radius)
    for depth, level in reversed(list(enumerate(finer))):
        weight = resize(np.exp(_FADE * np.minimum(depth + 1 - eccentricity, 0).clip(_FADED)), level.shape)
        seen = cv2.blendLinear(level, resize(seen, level.shape), weight, 1 - weight)
    return seen


def disarray(frame: Frame, gaze: tuple[float, float], sigma: Callable[[Map], Map], rng: np.random.Generator) -> Frame:
    """The frame under a smooth random warp: a point `d` pixels from the gaze strays by `sigma(d)` along each axis.

    Blur leaves a centroid where it was. This is what makes places uncertain away from the fovea.
    """
    height, width = frame.shape[:2]
    coarse = -(-height // _WARP_STEP), -(-width // _WARP_STEP)
    # Two waves of random direction and phase have the same variance everywhere, which interpolated noise has not.
    y, x = np.indices(coarse, np.float32) / max(coarse)
    heading, phase = rng.uniform(0, 2 * np.pi, (2, 2, 2, 1, 1)).astype(np.float32)
    waves = np.sin(2 * np.pi * (x * np.cos(heading) + y * np.sin(heading)) + phase).sum(axis=1)
    across, down = (resize(wave, frame.shape) for wave in waves * sigma(_distances(coarse, frame.shape, gaze)))
    return cv2.remap(frame, across, down, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)


class WinnerTakeAll:
    """Fixate the peak of each map, and inhibit it so that the gaze moves on (Singh 5.3).

    A fixation takes the share `inhibition` off the saliency within `radius`, a share of the map's longer side. At each
    step the share `recovery` of all inhibition wears off. The defaults scan a still picture; for a video, where the
    gaze should dwell, see `for_video`.
    """

    def __init__(self, radius: float = 0.1, inhibition: float = 1.0, recovery: float = 0.02) -> None:
        if not (radius > 0 and 0 <= inhibition <= 1 and 0 <= recovery <= 1):
            raise InputError("The radius must be positive, and inhibition and recovery must lie between 0 and 1.")
        self.radius, self.inhibition, self.recovery = radius, inhibition, recovery
        self._inhibited: Map = np.zeros((0, 0), np.float32)

    @classmethod
    def for_video(cls) -> "WinnerTakeAll":
        return cls(inhibition=0.05, recovery=0.1)

    def __call__(self, saliency: Map) -> tuple[int, int]:
        """The next fixation (x, y), in the map's pixels. A blank map gives its centre."""
        if self._inhibited.shape != saliency.shape:
            self._inhibited = np.zeros(saliency.shape, np.float32)
        self._inhibited *= 1 - self.recovery
        _, peak, _, (x, y) = cv2.minMaxLoc(saliency * (1 - self._inhibited))
        if peak <= 0:
            return saliency.shape[1] // 2, saliency.shape[0] // 2
        near = _distances(saliency.shape, saliency.shape, (x, y)) <= self.radius * max(saliency.shape)
        self._inhibited[near] += self.inhibition * (1 - self._inhibited[near])
        return x, y

    def reset(self) -> None:
        self._inhibited.fill(0)


def scanpath(saliency: Map, fixations: int, radius: float = 0.1) -> Array:
    """The first fixations on a still picture, as (fixations, 2) x, y in the map's pixels."""
    fixate = WinnerTakeAll(radius)
    return np.array([fixate(saliency) for _ in range(fixations)]).reshape(-1, 2)


def _distances(shape: Shape, frame_shape: Shape, point: tuple[float, float]) -> Map:
    """From a point of the frame to each pixel of a copy resized to `shape`, in the frame's pixels."""
    diagonal = np.arange(max(shape))[:, None]
    dx, dy = (rescale_points(diagonal, shape, frame_shape) - point).astype(np.float32).T
    return np.sqrt(dx[: shape[1]] ** 2 + dy[: shape[0], None] ** 2)  # type: ignore[no-any-return]
