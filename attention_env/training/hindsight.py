"""What the critic is told, and the actor never: each track's true error, and whose fault a frame's error was."""

from typing import Any

from attention_env.numerics.assignment import SINGLE
from attention_env.numerics.geometry import squared
from attention_env.numerics.jit import Array, entry_kernel, inline_kernel
from attention_env.observer.layout import Row
from attention_env.tracking.state import Track
from attention_env.world.state import Target


class Hindsight(Row):
    """One slot. The row after the last slot stands for the targets that have no track."""

    error: float  # px², now
    error_in_3: float  # if neither turns, and the track is not corrected
    error_in_10: float
    restlessness: float  # px² a frame: what noise and turns add to the variance of the velocity
    visible: float
    paired: float


HINDSIGHT_COLUMNS = len(Hindsight.dtype.names or ())


@entry_kernel
def look_back(
    labelled: bool, penalty: float, targets: Any, tracks: Any, pairs: Any, errors: Array, rows: Any, costs: Array
) -> None:
    """Fill `rows` for the frame to come, and `costs` with the `errors` just scored. Both are (scenes, slots + 1).

    `penalty` is the px² that a missed target or a false track costs.
    """
    slots = tracks.shape[1]
    for scene in range(len(rows)):
        for slot in range(slots + 1):
            row, false = rows[scene, slot], not labelled and slot < slots and tracks[scene, slot].alive
            row.error = row.error_in_3 = row.error_in_10 = costs[scene, slot] = penalty * false
            row.restlessness = row.visible = row.paired = 0.0
        rest = rows[scene, slots]
        for index in range(slots if labelled else targets.shape[1]):
            target, pair = targets[scene, index], pairs[scene, index]
            slot = index if labelled else pair.slot
            if slot == SINGLE or not (labelled or pair.target_identity >= 0):
                costs[scene, slots] += errors[scene, index]
            else:
                costs[scene, slot] = errors[scene, index]
            if target.alive:
                same = labelled or pair.target_identity == target.identity
                if slot != SINGLE and same and tracks[scene, slot].alive:
                    _compare(target, tracks[scene, slot], rows[scene, slot])
                else:
                    rest.error += penalty
                    rest.error_in_3 += penalty * (not target.visible)
                    rest.visible += target.visible


@inline_kernel
def _compare(target: Target, track: Track, row: Hindsight) -> None:
    dx, dy = target.x.position - track.x.p, target.y.position - track.y.p
    dvx, dvy = target.x.velocity - track.x.v, target.y.velocity - track.y.v
    row.error = squared(dx, dy)
    row.error_in_3 = squared(dx + 3.0 * dvx, dy + 3.0 * dvy)
    row.error_in_10 = squared(dx + 10.0 * dvx, dy + 10.0 * dvy)
    turning = 3.0 * target.turn_chance * squared(target.x.velocity, target.y.velocity)  # of 120° or so
    row.restlessness = squared(target.x.sigma, target.y.sigma) + turning
    row.visible, row.paired = target.visible, 1.0
