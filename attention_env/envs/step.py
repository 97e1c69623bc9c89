"""One step of any number of scenes: the only place where the world, the sensors and the observer meet."""

from typing import Any, NamedTuple

import numpy as np

from attention_env.envs.scoring import ScoringParams, score
from attention_env.glimpse import NO_SLOT, Gaze, Glimpse, glimpse_of, reset_gaze
from attention_env.numerics.jit import entry_kernel, lazy_kernel
from attention_env.numerics.records import Array, Rows
from attention_env.numerics.rng import Stream
from attention_env.observer.actions import aim
from attention_env.observer.observation import Observation, observe
from attention_env.scenario.params import Params, SensorParams
from attention_env.sensing.analytic import look, report_births_and_deaths, sense_overlap, sense_saliency, survey
from attention_env.tracking.belief import Belief, Track, belief_of
from attention_env.tracking.cycle import (
    apply_births_and_deaths,
    forecast,
    initiate_from_survey,
    predict,
    reset_belief,
    update,
    update_from_periphery,
)
from attention_env.world.episode import advance_world, reset_world
from attention_env.world.state import World, WorldConfig, world_of

# The stages of a step, in order. Python can run some, do a stage itself (such as sensing from pixels) and go on.
AIM = 1 << 0
LOOK = 1 << 1
UPDATE = 1 << 2
USER_UPDATE = 1 << 3  # a user's filter, like the others so named
SCORE = 1 << 4
HAND_OVER = 1 << 5
BEGIN = 1 << 6
ADVANCE = 1 << 7
SURVEY = 1 << 8
INITIATE = 1 << 9
USER_PREDICT = 1 << 10
FORECAST = 1 << 11
SENSE_PERIPHERY = 1 << 12
UPDATE_FROM_PERIPHERY = 1 << 13
USER_PERIPHERY = 1 << 14
OBSERVE = 1 << 15

_NEXT_FRAME = ADVANCE | USER_PREDICT | FORECAST | SENSE_PERIPHERY | UPDATE_FROM_PERIPHERY | USER_PERIPHERY | OBSERVE
THIS_LOOK = AIM | LOOK | UPDATE | USER_UPDATE | SCORE
STEP = THIS_LOOK | HAND_OVER | _NEXT_FRAME
RESET = BEGIN | SURVEY | INITIATE | _NEXT_FRAME


class StepConfig(NamedTuple):
    """A scenario, as kernels read it."""

    world: WorldConfig
    params: Any  # (1,) Params
    scoring: Any  # (1,) ScoringParams
    sensors: Any  # (sensors,) SensorParams


class State(NamedTuple):
    """Everything that changes, each array behind a scene axis."""

    world: World
    belief: Belief
    glimpse: Glimpse
    gazes: Any  # (sensors,) Gaze: where there are several, each waits here between its turns
    matches: Any  # (targets,) Match
    actions: Array  # (2,) float64


@entry_kernel
def run(
    stages: int, config: StepConfig, state: State, out: Observation, scores: Any, errors: Array, scenes: Array
) -> None:
    world_config, params, scoring = config.world, config.params[0], config.scoring[0]
    size, targets = state.matches.shape
    if len(scores) < size or len(out.mask) < size or len(errors) < size:
        raise ValueError("The outputs have too few scenes for this batch.")
    if errors.shape[1] < targets or out.mask.shape[1] != state.belief.tracks.shape[1]:
        raise ValueError("The outputs do not fit this batch's targets and slots.")
    for place in range(len(scenes)):
        scene: Any = np.uint32(scenes[place])  # an `Index`
        world, belief = world_of(state.world, scene), belief_of(state.belief, scene)
        glimpse = glimpse_of(state.glimpse, scene)
        if stages & AIM:
            aim(params, state.actions[scene], 1.0, glimpse, belief)
        if stages & LOOK:
            if scoring.sees_all:
                survey(world, belief.gaze, Stream.MEASUREMENT, glimpse)
            else:
                look(world_config, world, belief.gaze, glimpse)
        if stages & UPDATE:
            update(params, glimpse, scoring.sees_all, belief)
        if stages & SCORE:
            if belief.gaze.turn + 1 == params.sensors:
                score(scoring, params, world, belief, state.matches[scene], errors[scene], scores[scene])
            else:
                _leave_unscored(scoring, scene, scores, errors)
        if stages & HAND_OVER and params.sensors > 1:
            _hand_over(params, scene, state.belief.gaze, state.gazes[scene], belief.tracks)
        if stages & BEGIN:
            reset_world(world_config, scoring.split, world)
            reset_belief(params, world.scenery, belief)
            if params.sensors > 1:
                _reset_gazes(params, config.sensors, state.gazes[scene])
            glimpse.counts.detections = 0
            for match in state.matches[scene]:
                match.target_identity = -1
        due = stages if belief.gaze.turn == 0 else stages & OBSERVE  # the world moves on after the last sensor
        if due & ADVANCE:
            advance_world(world_config, world)
            predict(params, 1.0, belief)
            if params.labelled:
                report_births_and_deaths(params.sensor, world, glimpse)
                apply_births_and_deaths(params, glimpse, belief)
        if due & SURVEY and not params.labelled:
            survey(world, belief.gaze, Stream.FIRST_SIGHT, glimpse)
        if due & INITIATE and not params.labelled:
            initiate_from_survey(params, glimpse, belief)
        if due & FORECAST:
            forecast(params, belief)
        if due & SENSE_PERIPHERY and params.periphery.enabled:
            sense_overlap(world_config.params[0], world, belief.footprints, params.periphery.overlap_noise, glimpse)
            sense_saliency(params.grid, world, params.periphery.saliency_noise, glimpse)
        if due & UPDATE_FROM_PERIPHERY:
            update_from_periphery(params, 1.0, glimpse, belief)
        if due & OBSERVE:
            observe(params, glimpse, belief, out, scene)


@lazy_kernel
def _reset_gazes(params: Params, sensors: Rows[SensorParams], gazes: Rows[Gaze]) -> None:
    for turn in range(len(sensors)):
        reset_gaze(params, sensors[turn], turn, gazes[turn])


@lazy_kernel
def _leave_unscored(scoring: ScoringParams, scene: int, scores: Any, errors: Array) -> None:
    scores[scene] = scoring.unscored
    for index in range(errors.shape[1]):
        errors[scene, index] = 0.0


@lazy_kernel
def _hand_over(params: Params, scene: int, current: Any, gazes: Any, tracks: Rows[Track]) -> None:
    """Give the next sensor its turn. `current` is the batch's (scenes,) Gaze."""
    last = current[scene].turn
    turn = (last + 1) % params.sensors
    gazes[last] = current[scene]
    current[scene] = gazes[turn]
    if turn > 0:  # for the first, the prediction does this
        current[scene].since_search += 1.0
    for track in tracks:
        track.measured = track.claimed = False
    for other in range(params.sensors):
        if other != turn and gazes[other].travelling and gazes[other].pursued != NO_SLOT:
            tracks[gazes[other].pursued].claimed = True
