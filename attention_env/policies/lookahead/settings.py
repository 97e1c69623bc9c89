"""What the planner assumes about the world, and how far it searches."""

from typing import Annotated

from pydantic import Field

from attention_env.common.settings import Settings
from attention_env.numerics.jit import Record

Amount = Annotated[float, Field(ge=0, le=1e6)]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]


class LookaheadSettings(Settings):
    # How far a track may have strayed.
    calm: Positive = 0.25  # its squared error if it has not turned, as a share of the filter's variance
    calm_at_first: Positive = 1  # the same after one detection, when the variance is the prior's
    turn_rate: Amount = 0.005  # turns a frame
    turn_size: Positive = 1.5  # the change of velocity in a turn, as a multiple of the speed
    temper: Amount = 0.25  # the power of a track's surprise by which both of those grow
    jolt: Amount = 0.008  # the velocity error left by the last correction, per px² of its innovation
    coincidence: Positive = 0.008  # the likelihood of an overlap that has nothing to do with the track
    back_off: Positive = 12  # frames for a missed target to come back into view

    # What a look is worth.
    revisit: Positive = 0.3  # the rate, per frame in view, at which a track will be seen anyway
    patience: Amount = 0.5  # the power of the time since a track was seen by which its worth grows
    vanishing: Amount = 0.01  # unlabelled targets that vanish, a frame
    ghost_worth: Amount = 0.5  # of clearing a false track, in the cost of a frame of it
    discovery_worth: Amount = 8  # of finding a target, in the cost of a frame of missing it
    salient: Positive = 0.3  # the saliency, beyond what tracks explain, at which a newcomer is as likely as not
    neglect: Amount = 0.0005  # newcomers that a cell gathers, a frame

    # The route.
    depth: Annotated[int, Field(ge=1, le=16)] = 4  # frames, if the gaze's speed is limited
    width: Annotated[int, Field(ge=1, le=64)] = 3  # routes kept at each depth
    impatience: Amount = 0.15  # the rate, per frame, at which later gains are discounted
    pull: Amount = 0.5  # the share of what is left beyond a route's end that counts for it
    pull_range: Positive = 1.5  # frames of travel at which that is halved
    blur: Amount = 0.5  # how much of a track's squared error adds to its squared eccentricity


class Assumptions(Record):
    """`LookaheadSettings`, as kernels read them."""

    calm: float
    calm_at_first: float
    turn_rate: float
    turn_size: float
    temper: float
    jolt: float
    coincidence: float
    back_off: float
    revisit: float
    patience: float
    vanishing: float
    ghost_worth: float
    discovery_worth: float
    salient: float
    neglect: float
    depth: int
    width: int
    impatience: float
    pull: float
    pull_range: float
    blur: float
