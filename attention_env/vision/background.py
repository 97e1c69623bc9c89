"""Two models of the scene without its moving objects."""

import cv2
import numpy as np

from attention_env.vision import features
from attention_env.vision.arrays import Array, Frame, Map, Mask
from attention_env.vision.blobs import label
from attention_env.vision.flow import EgoMotion

# Variances are in grey levels squared.
_LEAST_NOISE = 4.0**2  # compression leaves about this much
_MOST_FLICKER = 8.0**2  # any more, and steady traffic would be learnt as flicker
_FLICKER_RATE = 0.02  # the weight of the newest frame
_EDGE_SLACK = 0.15  # pixels by which an edge may shift
_CHROMA_WEIGHT = 2.0**2  # chroma spans less than luma, and shadows leave it alone
_SHADOW_WEIGHT = 0.5**2  # for darkening by up to a half
_MATCH = 3.0**2  # within three deviations, a pixel is background
_HALF_SURE = 5.0**2  # at five deviations, a pixel scores 0.5
_STEADY_VOTE = 0.25  # against 1 for a match, so that a young model outlasts a large, slow object
_PASSING_VOTE = 0.05  # what is still changing is unlikely to be the new background
_PANNING_RATE = 0.2  # each warp blurs the model, so a moving camera must refresh it sooner
_GHOST_PERIOD = 3  # frames
_GHOST_SHARPNESS = 1.5  # how much sharper a ghost's outline is in the model than in the frame
_CUT = 6  # when the noise seems to grow by this factor at once, it is another scene
_SAMPLE = np.s_[::7, ::7]  # enough pixels for a median
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class VotingBackground:
    """One colour per pixel, kept by a running majority vote (Boyer and Moore).

    A frame that matches adds a vote and refines the colour. One that differs counts against it, and with no votes left
    the pixel takes the new colour. So passing objects leave no trail, and parked ones fade after `memory` frames.
    """

    _colour: Array  # (3, height, width)
    _last_luma: Map
    _votes: Map
    _flicker: Map  # each pixel's own variance: leaves, water, screens
    _grain: float  # the variance that all pixels share
    _age: int  # frames

    def __init__(self, frame: Frame, memory: int) -> None:
        self._memory = memory
        self._restart(_luma_chroma(frame))

    def subtract(self, frame: Frame, move: EgoMotion) -> Map:
        """How surely each pixel is foreground, from 0 to 1. The frame is then learnt."""
        seen = _luma_chroma(frame)
        self._follow(move, seen)
        self._relight(seen[0])

        residual = seen - self._colour
        luma_gap, chroma_gap = residual[0] ** 2, _CHROMA_WEIGHT * (residual[1] ** 2 + residual[2] ** 2)
        gap: Map = luma_gap + chroma_gap
        grain = max(_LEAST_NOISE, float(np.median(gap[_SAMPLE])))  # most pixels are background
        if grain > _CUT * self._grain:
            self._restart(seen)
            return np.zeros_like(gap)
        self._grain = grain
        noise = (_EDGE_SLACK * _edges(self._colour[0])) ** 2 + self._flicker + grain

        matches = gap < _MATCH * noise
        steady = (seen[0] - self._last_luma) ** 2 < _MATCH / 2 * noise
        replaced = self._vote(matches, steady)
        if self._age % _GHOST_PERIOD == 0:
            replaced |= steady & _ghosts(~matches, self._colour, seen)
        shadow = (residual[0] < 0) & (residual[0] > -seen[0])
        self._learn(residual, gap, matches, replaced, least_rate=0 if move.homography is None else _PANNING_RATE)
        self._last_luma = seen[0]

        gap -= shadow * luma_gap * (1 - _SHADOW_WEIGHT)
        return gap / (gap + _HALF_SURE * noise)

    def _restart(self, seen: Array) -> None:
        self._colour = seen.copy()
        self._last_luma = seen[0]
        self._votes = np.ones_like(seen[0])
        self._flicker = np.zeros_like(seen[0])
        self._grain, self._age = np.inf, 0

    def _follow(self, move: EgoMotion, seen: Array) -> None:
        if move.homography is None:
            return
        self._colour = np.stack([move.warp(plane) for plane in self._colour])
        self._last_luma, self._votes, self._flicker = map(move.warp, (self._last_luma, self._votes, self._flicker))
        new = move.uncovered(self._votes.shape)
        for kept, fresh in (*zip(self._colour, seen, strict=True), (self._last_luma, seen[0]), (self._votes, 1)):
            np.copyto(kept, fresh, where=new)

    def _relight(self, luma: Map) -> None:
        """A change of light or exposure scales most of the picture alike."""
        self._colour *= np.median((luma[_SAMPLE] + 1) / (self._colour[0][_SAMPLE] + 1))

    def _vote(self, matches: Mask, steady: Mask) -> Mask:
        """Count this frame, and return the pixels whose colour has no votes left."""
        self._votes += matches
        self._votes -= ~matches * np.maximum(steady * np.float32(_STEADY_VOTE), _PASSING_VOTE)
        np.minimum(self._votes, _STEADY_VOTE * self._memory, out=self._votes)
        return self._votes <= 0

    def _learn(self, residual: Array, gap: Map, matches: Mask, replaced: Mask, least_rate: float) -> None:
        self._age += 1
        self._votes[replaced] = 1
        rate = np.maximum(1 / np.maximum(self._votes, 1), least_rate) * (matches | replaced)
        residual *= rate
        self._colour += residual
        self._flicker += max(_FLICKER_RATE, 1 / (self._age + 1)) * (gap - self._flicker) * matches
        np.minimum(self._flicker, _MOST_FLICKER, out=self._flicker)


class RunningBackground:
    """Thesis 4.13-4.18: a running mean in HSV, from which a foreground pixel differs in all three channels."""

    _RATE = 0.5
    _THRESHOLDS = (0.01, 0.02, 0.02)  # the thesis gives none

    def __init__(self, frame: Frame) -> None:
        self._hsv = features.planes(frame, "hsv")

    def subtract(self, frame: Frame, move: EgoMotion) -> Map:
        seen, known = features.planes(frame, "hsv"), [move.warp(plane) for plane in self._hsv]
        known[0] = known[0] + np.rint(seen[0] - known[0])  # the turn of the hue circle that is nearest
        self._hsv = [self._RATE * new + (1 - self._RATE) * old for new, old in zip(seen, known, strict=True)]
        differs = [abs(new - old) > limit for new, old, limit in zip(seen, self._hsv, self._THRESHOLDS, strict=True)]
        self._hsv[0] %= 1
        foreground: Map = np.all(differs, axis=0).astype(np.float32)
        return cv2.medianBlur(foreground, 3)


def _luma_chroma(frame: Frame) -> Array:
    """(3, height, width) in grey levels, with no chroma at 0."""
    planes = np.array(cv2.split(cv2.cvtColor(frame, cv2.COLOR_RGB2YCrCb)), np.float32)
    planes[1:] -= 128
    return planes


def _edges(plane: Map) -> Map:
    return cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, _NEIGHBOURS)


def _ghosts(differs: Mask, model: Array, seen: Array) -> Mask:
    """Regions whose outline is in the model and not in the frame: an object has left, not arrived."""
    regions: Array = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, _NEIGHBOURS)
    count, labels = label(regions)
    outline = np.flatnonzero(regions > cv2.erode(regions, _NEIGHBOURS))

    def sharpness(planes: Array) -> Array:
        squares = [_edges(plane).ravel()[outline] ** 2 for plane in planes]
        return np.bincount(
            labels.ravel()[outline], np.sqrt(np.dot((1, _CHROMA_WEIGHT, _CHROMA_WEIGHT), squares)), count
        )

    ghosts = (sharpness(model) > _GHOST_SHARPNESS * sharpness(seen)).take(labels)
    return np.logical_and(differs, cv2.dilate(ghosts.view(np.uint8), _NEIGHBOURS))
