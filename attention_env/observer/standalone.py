"""The tracker's cycle for one scene with no world behind it, such as real video."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from attention_env.common.errors import InputError
from attention_env.glimpse import NO_SLOT, Glimpse, glimpse_of, new_glimpses
from attention_env.numerics.geometry import Rectangle
from attention_env.numerics.jit import allocating_entry_kernel, entry_kernel
from attention_env.numerics.records import Array
from attention_env.observer import layout
from attention_env.observer.actions import aim, store_actions
from attention_env.observer.observation import Observation, observe
from attention_env.scenario import Spec
from attention_env.scenario.params import make_params
from attention_env.tracking.belief import Belief, belief_of, new_beliefs
from attention_env.tracking.boxes import BoxTrack, carry_tracks, update_with_boxes
from attention_env.tracking.cycle import (
    forecast,
    initiate_from_survey,
    predict,
    reset_belief,
    update,
    update_from_periphery,
)
from attention_env.tracking.dynamics import prepare_prediction

_SHORTEST_STEP = 1e-9  # frames; an unlimited speed for no time at all would be NaN


class Observer:
    """Each frame: `predict`, `observe`, `aim` with a policy's action, and `update` with what was detected there."""

    def __init__(self, spec: Spec, scenery: Sequence[tuple[float, float, float, float]] = ()) -> None:
        """`scenery` lists rectangles as (left, top, right, bottom) in px."""
        if spec.sensor.labelled:
            raise InputError("An Observer takes unlabelled detections: give its Spec sensor={'labelled': False}.")
        if len(scenery) > spec.scenery_slots:
            raise InputError(f"{len(scenery)} pieces of scenery need a Spec with that many 'scenery_slots'.")
        self.spec, self.params = spec, make_params(spec)
        self.belief = new_beliefs(1, spec)
        self.glimpse = new_glimpses(1, spec.slots, spec.scene.cells, spec.slots)
        self.belief.scenery[0, : len(scenery)] = np.array([tuple(box) for box in scenery], Rectangle.dtype)
        self._action, self._dt = np.zeros((1, 2)), 1.0
        self._out = Observation(*(np.empty((1, *shape), np.float32) for shape in layout.shapes(spec).values()))
        _reset(self.params, self.belief)

    @property
    def tracks(self) -> Array:
        """(slots,) Track."""
        return np.asarray(self.belief.tracks[0])

    @property
    def gaze(self) -> Any:
        return self.belief.gaze[0]

    def initiate(
        self, positions: Array, radii: Array | float, variances: Array | float, relevances: Array | float = 1.0
    ) -> None:
        """As `update`, for a survey of the whole scene that is made before the gaze looks at this frame."""
        self._store(positions, radii, variances, relevances)
        _initiate(self.params, self.glimpse, self.belief)

    def predict(self, dt: float = 1.0) -> None:
        """Carry the tracks `dt` frames on. The gaze has as long to move."""
        self._dt = float(dt)
        _predict(self.params, self._dt, self.belief)

    def observe(self, overlap: Array | float = 1.0, saliency: Array | float = 0.0) -> dict[str, Array]:
        """The observation, given the periphery's (slots,) overlaps and (cells,) saliencies, each from 0 to 1."""
        self.glimpse.overlap[0], self.glimpse.saliency[0] = overlap, saliency
        _observe(self.params, self._dt, self.glimpse, self.belief, self._out)
        return {key: rows[0].copy() for key, rows in self._out._asdict().items()}

    def aim(self, action: Any) -> None:
        store_actions(self.spec, action, (), self._action)
        _aim(self.params, self._action, max(self._dt, _SHORTEST_STEP), self.glimpse, self.belief)

    def update(
        self, positions: Array, radii: Array | float, variances: Array | float, relevances: Array | float = 1.0
    ) -> None:
        """Update the tracks with unlabelled detections: (n, 2) positions in px, and variances in px² per axis."""
        self._store(positions, radii, variances, relevances)
        _update(self.params, self.glimpse, self.belief)

    def owners(self) -> Array:
        """(n,) the slot that each of the latest detections corrected or started, or NO_SLOT."""
        return np.asarray(self.glimpse.detections["label"][0, : self.glimpse.counts["detections"][0]])

    def _store(self, positions: Array, radii: Any, variances: Any, relevances: Any) -> None:
        x, y = np.reshape(positions, (-1, 2)).T
        self._make_room(len(x))
        detections = self.glimpse.detections[0, : len(x)]
        detections["x"], detections["y"], detections["radius"] = x, y, radii
        detections["variance"], detections["relevance"], detections["label"] = variances, relevances, NO_SLOT
        self.glimpse.counts["detections"] = len(x)

    def _make_room(self, detections: int) -> None:
        if detections > self.glimpse.detections.shape[1]:
            roomier = new_glimpses(1, self.spec.slots, self.spec.scene.cells, detections)
            self.glimpse = self.glimpse._replace(detections=roomier.detections)


class BoxObserver(Observer):
    """For a real detector, which looks in a window and finds boxes. `dynamics` is (2,) Dynamics, for x and for y."""

    def __init__(self, spec: Spec, dynamics: Array) -> None:
        super().__init__(spec)
        self.dynamics, self.extras = dynamics, BoxTrack.zeros(spec.slots)

    def predict(self, dt: float = 1.0) -> None:
        _prepare_prediction(self.dynamics, float(dt), self.belief)
        super().predict(dt)

    def carry(self, homography: Array) -> None:
        """Move the tracks as a (3, 3) motion of the camera moved the picture."""
        _carry(homography, self.extras, self.belief)

    def update_with_boxes(self, view: Array, boxes: Array) -> None:
        """Take in (n,) FoundBox that a look found in a (1,) View."""
        self._make_room(len(boxes))
        _update_with_boxes(self.params, view, boxes, self.dynamics, self.extras, self.glimpse, self.belief)


@entry_kernel
def _reset(params: Any, beliefs: Belief) -> None:
    reset_belief(params[0], beliefs.scenery[0], belief_of(beliefs, 0))


@entry_kernel
def _initiate(params: Any, glimpses: Glimpse, beliefs: Belief) -> None:
    belief = belief_of(beliefs, 0)
    initiate_from_survey(params[0], glimpse_of(glimpses, 0), belief)
    forecast(params[0], belief)


@entry_kernel
def _predict(params: Any, dt: float, beliefs: Belief) -> None:
    belief = belief_of(beliefs, 0)
    predict(params[0], dt, belief)
    forecast(params[0], belief)


@entry_kernel
def _observe(params: Any, dt: float, glimpses: Glimpse, beliefs: Belief, out: Observation) -> None:
    glimpse, belief = glimpse_of(glimpses, 0), belief_of(beliefs, 0)
    update_from_periphery(params[0], dt, glimpse, belief)
    observe(params[0], glimpse, belief, out, 0)


@entry_kernel
def _aim(params: Any, actions: Array, dt: float, glimpses: Glimpse, beliefs: Belief) -> None:
    aim(params[0], actions[0], dt, glimpse_of(glimpses, 0), belief_of(beliefs, 0))


@entry_kernel
def _update(params: Any, glimpses: Glimpse, beliefs: Belief) -> None:
    update(params[0], glimpse_of(glimpses, 0), False, belief_of(beliefs, 0))


@entry_kernel
def _carry(homography: Array, extras: Any, beliefs: Belief) -> None:
    carry_tracks(homography, extras, belief_of(beliefs, 0))


@entry_kernel
def _prepare_prediction(dynamics: Any, dt: float, beliefs: Belief) -> None:
    prepare_prediction(dynamics, dt, belief_of(beliefs, 0))


@allocating_entry_kernel
def _update_with_boxes(
    params: Any, views: Any, boxes: Any, dynamics: Any, extras: Any, glimpses: Glimpse, beliefs: Belief
) -> None:
    update_with_boxes(params[0], views[0], boxes, dynamics, extras, glimpse_of(glimpses, 0), belief_of(beliefs, 0))
