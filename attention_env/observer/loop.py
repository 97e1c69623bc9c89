"""The belief loop for one scene with no world behind it, such as real video."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from attention_env.common.errors import InputError
from attention_env.glimpse import NOBODY, Glimpse, glimpse_of, new_glimpses
from attention_env.numerics.geometry import Rectangle
from attention_env.numerics.jit import Array, entry_kernel
from attention_env.observer import layout
from attention_env.observer.actions import store_actions
from attention_env.observer.forecast import expect, heed_periphery, predict
from attention_env.observer.gaze import aim
from attention_env.observer.observation import Observation, observe
from attention_env.observer.reflex import with_reflex
from attention_env.observer.state import Belief, belief_of, new_beliefs
from attention_env.observer.update import absorb, acquire, forget
from attention_env.scenario import Spec
from attention_env.tracking.state import make_model

_FORGET, _ACQUIRE, _PREDICT, _OBSERVE, _AIM, _ABSORB = range(6)
_SHORTEST_STEP = 1e-9  # frames; an unlimited speed for no time at all would be NaN


class Observer:
    """Each frame: `predict`, `observe`, `aim` with a policy's action, and `absorb` what was detected there."""

    def __init__(self, spec: Spec, scenery: Sequence[tuple[float, float, float, float]] = ()) -> None:
        """`scenery` lists rectangles as (left, top, right, bottom) in px."""
        if spec.sensor.labelled:
            raise InputError("An Observer takes unlabelled detections: give its Spec sensor={'labelled': False}.")
        if len(scenery) > spec.scenery_slots:
            raise InputError(f"{len(scenery)} pieces of scenery need a Spec with that many 'scenery_slots'.")
        self.spec, self.model = spec, make_model(spec)
        self.belief = new_beliefs(1, spec)
        self.glimpse = new_glimpses(1, spec.slots, spec.scene.cells, spec.slots)
        self.belief.scenery[0, : len(scenery)] = np.array([tuple(box) for box in scenery], Rectangle.dtype)
        self._action, self._dt = np.zeros((1, 2)), 1.0
        self._out = Observation(*(np.empty((1, *shape), np.float32) for shape in layout.shapes(spec).values()))
        self._run(_FORGET)

    @property
    def tracks(self) -> Array:
        """(slots,) Track."""
        return np.asarray(self.belief.tracks[0])

    @property
    def gaze(self) -> Any:
        return self.belief.gaze[0]

    def acquire(
        self, positions: Array, radii: Array | float, variances: Array | float, relevances: Array | float = 1.0
    ) -> None:
        """As `absorb`, for a survey of the whole scene that is made before the gaze looks at this frame."""
        self._store(positions, radii, variances, relevances)
        self._run(_ACQUIRE)

    def predict(self, dt: float = 1.0) -> None:
        """Carry the tracks `dt` frames on. The gaze has as long to move."""
        self._dt = float(dt)
        self.model["optics"]["gaze_speed"] = self.spec.sensor.gaze_speed * max(self._dt, _SHORTEST_STEP)
        self._run(_PREDICT)

    def observe(self, overlap: Array | float = 1.0, saliency: Array | float = 0.0) -> dict[str, Array]:
        """The observation, given the periphery's (slots,) overlaps and (cells,) saliencies, each from 0 to 1."""
        self.glimpse.overlap[0], self.glimpse.saliency[0] = overlap, saliency
        self._run(_OBSERVE)
        return {key: rows[0].copy() for key, rows in self._out._asdict().items()}

    def aim(self, action: Any) -> None:
        store_actions(self.spec, action, (), self._action)
        self._run(_AIM)

    def absorb(
        self, positions: Array, radii: Array | float, variances: Array | float, relevances: Array | float = 1.0
    ) -> None:
        """Correct the tracks with unlabelled detections: (n, 2) positions in px, and variances in px² per axis."""
        self._store(positions, radii, variances, relevances)
        self._run(_ABSORB)

    def owners(self) -> Array:
        """(n,) the slot that each of the latest detections corrected or started, or NOBODY."""
        return np.asarray(self.glimpse.detections["label"][0, : self.glimpse.tally["detections"][0]])

    def _store(self, positions: Array, radii: Any, variances: Any, relevances: Any) -> None:
        x, y = np.reshape(positions, (-1, 2)).T
        if len(x) > self.glimpse.detections.shape[1]:
            roomier = new_glimpses(1, self.spec.slots, self.spec.scene.cells, len(x))
            self.glimpse = self.glimpse._replace(detections=roomier.detections)
        detections = self.glimpse.detections[0, : len(x)]
        detections["x"], detections["y"], detections["radius"] = x, y, radii
        detections["variance"], detections["relevance"], detections["label"] = variances, relevances, NOBODY
        self.glimpse.tally["detections"] = len(x)

    def _run(self, stage: int) -> None:
        _run(stage, self.model, self._dt, self._action, self.belief, self.glimpse, self._out)


@entry_kernel
def _run(stage: int, models: Any, dt: float, action: Array, beliefs: Belief, looks: Glimpse, out: Observation) -> None:
    model, belief, glimpse = models[0], belief_of(beliefs, 0), glimpse_of(looks, 0)
    if stage == _FORGET:
        forget(model, belief.scenery, belief)
    elif stage == _ACQUIRE:
        acquire(model, glimpse, belief)
        expect(model, belief)
    elif stage == _PREDICT:
        predict(model, dt, belief)
        expect(model, belief)
    elif stage == _OBSERVE:
        heed_periphery(model, dt, glimpse, belief)
        observe(model, glimpse, belief, out, 0)
    elif stage == _AIM:
        aim(model, belief, with_reflex(model, glimpse, belief, action[0, 0]), action[0, 1])
    else:
        absorb(model, glimpse, False, belief)
