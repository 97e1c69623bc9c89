"""The action spaces, and checking what a policy hands in."""

from typing import Any

import numpy as np
from gymnasium import spaces

from attention_env.common.errors import InputError
from attention_env.numerics.jit import Array, entry_kernel
from attention_env.scenario import Spec


def action_space(spec: Spec) -> spaces.Space[Any]:
    if spec.action == "point":
        return spaces.Box(-1.0, 1.0, (2,))
    return spaces.Discrete(spec.target_actions + spec.region_actions)


def action_masks(spec: Spec, alive: Array) -> Array:
    """(..., actions) bool from (..., slots): the actions that do not waste the frame, or all if each would."""
    if spec.action == "point":
        raise InputError("Point actions have no mask: every point is a valid action.")
    masks = np.ones((*alive.shape[:-1], spec.target_actions + spec.region_actions), np.bool_)
    masks[..., : spec.target_actions] = alive[..., : spec.target_actions]
    masks |= ~masks.any(axis=-1, keepdims=True)
    return masks


def store_actions(spec: Spec, actions: Any, scenes: tuple[int, ...], out: Array) -> None:
    """Check actions for a batch of shape `scenes`, () for a single one, and write them to `out` (scenes, 2)."""
    try:
        given = np.asarray(actions)
    except ValueError:
        given = np.asarray(None)
    if spec.action == "point":
        if given.shape != (*scenes, 2) or given.dtype.kind not in "fiu" or not np.abs(given).max() <= 1.0:
            raise _refusal(actions, scenes, "a point (x, y) with both from -1 to 1")
        out[:] = given
    else:
        count = spec.target_actions + spec.region_actions
        whole = given.shape == scenes and given.dtype.kind in "iu"
        if not (whole and _store_indices(np.ascontiguousarray(given, np.int64), count, out)):
            raise _refusal(actions, scenes, f"a whole number from 0 to {count - 1}")


@entry_kernel
def _store_indices(indices: Array, count: int, out: Array) -> bool:
    """Returns whether all are in range. NumPy's `min` and `max` would take a fifth of a small batch's step."""
    valid = True
    for scene in range(len(indices)):
        out[scene, 0] = indices[scene]
        valid &= 0 <= indices[scene] < count
    return valid


def _refusal(actions: Any, scenes: tuple[int, ...], wanted: str) -> InputError:
    each = f"each of the {scenes[0]} scenes needs" if scenes else "it must be"
    return InputError(f"Invalid action {actions!r:.80}: {each} {wanted}.")
