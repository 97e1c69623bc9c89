"""The observer of Singh, Maji and Mukerjee, sections 2 to 5: frames in, a gaze out. Lengths are in pixels."""

import numpy as np

from attention_env import vision
from attention_env.numerics.records import Array

_FOVEA = 25.0  # the radius of sharp sight, as in the `events` scenario
_LEAST_CHROMA = 60  # of 255: an object is colourful, and the ground is grey
_LEAST_AREA = 20  # pixels²: a third of the smallest object
_SAME_OBJECT = 0.1  # the least overlap of a prediction with the object that it is taken for
_DECAY = 0.95  # of confidence, each frame (section 2), as in the environment
_INHIBITION = _RECOVERY = 0.05  # shares a frame: small, as the paper asks, so that confidence counts for more


def group(frame: Array, planes: tuple[Array, ...] = ()) -> vision.Blobs:
    """Section 3: the frame's objects, as patches of colour, with the mean of each of `planes` over each."""
    red, green, blue = frame.transpose(2, 0, 1)
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    return vision.find_blobs(chroma > _LEAST_CHROMA, min_area=_LEAST_AREA, planes=planes)


class Observer:
    """Fixates the object that is highest in saliency plus lack of confidence. Either term can be left out."""

    def __init__(self, saliency: bool = True, confidence: bool = True) -> None:
        # Section 4's plain mean of four maps, in which all movers count alike, and 5.2's map of the task.
        model = vision.saliency_model("conspicuity", motion_weight=0.25, exponent=0, target="red", compensate=False)
        self._saliency, self._uses_confidence = model if saliency else None, confidence
        self._gaze: Array | None = None
        # Of each object in the last frame.
        self._positions, self._velocities = np.zeros((2, 0, 2))
        self._confidence, self._inhibition = np.zeros((2, 0))

    def __call__(self, frame: Array) -> Array:
        """(2,) x, y."""
        gaze = np.array(frame.shape[1::-1]) / 2 if self._gaze is None else self._gaze
        seen = vision.foveate(frame, (gaze[0], gaze[1]), _FOVEA)
        objects = group(seen, (self._saliency(seen) if self._saliency else np.ones(seen.shape[:2]),))
        moves = self._follow(objects)
        if len(objects):
            salience = objects.means[:, 0] * (1 - self._inhibition) + self._uses_confidence * (1 - self._confidence)
            gaze = self._gaze = objects.centroids[salience.argmax()]
            self._fixate(gaze, moves)
        return gaze

    def _follow(self, objects: vision.Blobs) -> Array:
        """Section 5.1: take each object for the prediction that overlaps it most. Returns (objects, 2) moves.

        The overlap can only lower confidence. An object that nothing predicted has none, and its move is NaN.
        """
        predicted = self._positions + self._velocities
        apart = abs(objects.centroids[:, None] - predicted)
        overlaps = (1 - apart / objects.boxes[:, None, 2:]).clip(0).prod(axis=-1)  # of boxes: (objects, predictions)
        # One more column stands for a newcomer.
        overlaps = np.column_stack([overlaps, np.full(len(objects), _SAME_OBJECT)])
        earlier = overlaps.argmax(axis=1)
        moves = objects.centroids - np.vstack([self._positions, (np.nan, np.nan)])[earlier]
        self._positions, self._velocities = objects.centroids, np.vstack([self._velocities, (0, 0)])[earlier]
        self._confidence = np.minimum(_DECAY * np.append(self._confidence, 0)[earlier], overlaps.max(axis=1))
        self._inhibition = (1 - _RECOVERY) * np.append(self._inhibition, 0)[earlier]
        return np.asarray(moves)

    def _fixate(self, gaze: Array, moves: Array) -> None:
        """Only in the fovea is a velocity measured and confidence restored. What is there is inhibited (5.3)."""
        foveal = np.hypot(*(self._positions - gaze).T) <= _FOVEA
        self._velocities[foveal], self._confidence[foveal] = np.nan_to_num(moves[foveal]), 1.0
        self._inhibition[foveal] += _INHIBITION * (1 - self._inhibition[foveal])
