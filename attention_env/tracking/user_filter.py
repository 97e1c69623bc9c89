"""A filter that a user wrote in Python: handing it the evidence, and publishing its estimates.

docs/filters.md describes the methods that it needs. The Kalman filter still runs within each stage, from the user's
last estimate, and its result is then replaced.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from attention_env.common.errors import InputError
from attention_env.numerics.records import Array
from attention_env.scenario import Spec
from attention_env.tracking.belief import Belief

_MOMENTS = ("position", "velocity", "acceleration")
Where = tuple[Array, Array]  # scenes and slots


class Tracks(NamedTuple):
    """The n tracks that a call to a user's filter is about."""

    rows: Array  # (n,) int64, below the `size` that `reset` was given: where the filter keeps each one's state
    radius: Array  # (n,) px
    process_noise: Array  # (n, 2): the σ² that the filter is told, along x and y
    scenery: Array  # (n, pieces, 4): left, top, right, bottom in px; an unused piece has no area
    area: Array  # (n, 4): the same of what the sensor can cover; infinite if it is not confined


class UserFilter:
    def __init__(self, source: Any, spec: Spec, scenes: int) -> None:
        self._filter = source() if isinstance(source, type) else copy.deepcopy(source)
        self._filter.reset(spec, scenes * spec.slots)
        self._spec = spec
        self._identities, self._misses = np.zeros((2, scenes, spec.slots), np.int64)  # as of the last call

    def predict(self, belief: Belief, scenes: Array) -> None:
        tracks = belief.tracks
        newborn = tracks["age"][scenes] == 0
        self._call("predict", belief, _where(belief, scenes, ~newborn))
        self._start(belief, _where(belief, scenes, newborn))
        self._publish(belief, scenes)

    def update(self, belief: Belief, scenes: Array) -> None:
        tracks, gaze = belief.tracks, belief.gaze
        newborn = tracks["identity"][scenes] != self._identities[scenes]
        self._start(belief, _where(belief, scenes, newborn))

        hit = _where(belief, scenes, (tracks["measurement"]["variance"][scenes] > 0) & ~newborn)
        found = tracks["measurement"][hit]
        self._call("update", belief, hit, np.column_stack([found["x"], found["y"]]), found["variance"])
        tracks["measurement"]["variance"][scenes] = 0

        missed = _where(belief, scenes, (tracks["misses"][scenes] > self._misses[scenes]) & ~newborn)
        looks = gaze[missed[0]]
        reach = np.where(looks["attended"] == missed[1], looks["sensor"]["attended_reach"], looks["sensor"]["reach"])
        self._call("miss", belief, missed, np.column_stack([looks["x"], looks["y"]]), reach)
        self._publish(belief, scenes)

    def update_from_periphery(self, belief: Belief, scenes: Array) -> None:
        tracks, alive = belief.tracks, _where(belief, scenes, True)
        if self._spec.periphery.enabled and hasattr(self._filter, "overlap"):
            self._call("overlap", belief, alive, _positions(tracks, alive), tracks["overlap"][alive])
            self._publish(belief, scenes)
        if (visibility := self._call("visibility", belief, alive)) is not None:
            tracks["visibility"][alive] = self._checked("visibility", visibility, alive[0].shape).clip(0, 1)

    def _start(self, belief: Belief, where: Where) -> None:
        self._call("start", belief, where, _positions(belief.tracks, where), belief.tracks["x"]["cov"]["pp"][where])

    def _publish(self, belief: Belief, scenes: Array) -> None:
        tracks, alive = belief.tracks, _where(belief, scenes, True)
        self._identities[scenes], self._misses[scenes] = tracks["identity"][scenes], tracks["misses"][scenes]
        if not len(alive[0]):
            return
        answer = self._call("estimate", belief, alive)
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise InputError("A filter's `estimate` must return a pair: the means and the covariances.")
        moments = _MOMENTS if self._spec.scene.motion == "constant-acceleration" else _MOMENTS[:2]
        size = 2 * len(moments)
        mean = self._checked("mean", answer[0], (len(alive[0]), size))
        covariance = self._checked("covariance", answer[1], (len(alive[0]), size, size))
        variances = covariance.diagonal(axis1=1, axis2=2)
        if (variances[:, :2] <= 0).any() or (variances < 0).any():
            raise InputError("The filter's covariance must have no negative variance, and positive ones in x and y.")
        for axis, estimates in enumerate((tracks["x"], tracks["y"])):
            for row, moment in enumerate(moments):
                estimates[moment][alive] = mean[:, 2 * row + axis]
                for column in range(row, len(moments)):
                    entry = moment[0] + moments[column][0]
                    estimates["cov"][entry][alive] = covariance[:, 2 * row + axis, 2 * column + axis]

    def _call(self, method: str, belief: Belief, where: Where, *evidence: Array) -> Any:
        """Nothing is called for no tracks, or if the filter goes without an optional method."""
        if not (len(where[0]) and hasattr(self._filter, method)):
            return None
        tracks, (scenes, slots) = belief.tracks, where
        noise = np.column_stack([tracks["process_noise_x"][where], tracks["process_noise_y"][where]])
        scenery = belief.scenery.view(np.float64).reshape(len(tracks), -1, 4)[scenes]
        area = structured_to_unstructured(belief.gaze["sensor"]["area"][scenes])
        about = Tracks(scenes * self._spec.slots + slots, tracks["radius"][where], noise, scenery, area)
        return getattr(self._filter, method)(about, *evidence)

    def _checked(self, name: str, values: Any, shape: tuple[int, ...]) -> Array:
        array = np.asarray(values, np.float64)
        if array.shape != shape:
            raise InputError(f"The filter's {name} has shape {array.shape}, where {shape} is needed.")
        if not np.isfinite(array).all():
            raise InputError(f"The filter's {name} is not finite.")
        return array


def _where(belief: Belief, scenes: Array, chosen: Array | bool) -> Where:
    """Of the live tracks among the `chosen` (len(scenes), slots)."""
    places, slots = np.nonzero(belief.tracks["alive"][scenes] & chosen)
    return scenes[places], slots


def _positions(tracks: Array, where: Where) -> Array:
    return np.column_stack([tracks["x"]["position"][where], tracks["y"]["position"][where]])
