"""One step of any number of scenes: the only place where the world, the sensors and the observer meet."""

from typing import Any, NamedTuple

import numpy as np

from attention_env.envs.scoring import score
from attention_env.glimpse import Glimpse, glimpse_of
from attention_env.numerics.jit import entry_kernel
from attention_env.numerics.records import Array
from attention_env.numerics.rng import Stream
from attention_env.observer.actions import aim
from attention_env.observer.observation import Observation, observe
from attention_env.sensing.analytic import look, report_births_and_deaths, survey
from attention_env.sensing.periphery import sense_overlap, sense_saliency
from attention_env.tracking.belief import Belief, belief_of
from attention_env.tracking.update import (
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
SCORE = 1 << 3
BEGIN = 1 << 4
ADVANCE = 1 << 5
SURVEY = 1 << 6
INITIATE = 1 << 7
FORECAST = 1 << 8
SENSE_PERIPHERY = 1 << 9
UPDATE_FROM_PERIPHERY = 1 << 10
OBSERVE = 1 << 11

_NEXT_FRAME = ADVANCE | FORECAST | SENSE_PERIPHERY | UPDATE_FROM_PERIPHERY | OBSERVE
THIS_FRAME = AIM | LOOK | UPDATE | SCORE
STEP = THIS_FRAME | _NEXT_FRAME
RESET = BEGIN | SURVEY | INITIATE | _NEXT_FRAME


class Task(NamedTuple):
    """A scenario, as kernels read it."""

    world: WorldConfig
    params: Any  # (1,) Params
    scoring: Any  # (1,) ScoringParams


class State(NamedTuple):
    """Everything that changes, each array behind a scene axis."""

    world: World
    belief: Belief
    glimpse: Glimpse
    matches: Any  # (targets,) Match
    actions: Array  # (2,) float64


@entry_kernel
def run(stages: int, task: Task, state: State, out: Observation, scores: Any, errors: Array, scenes: Array) -> None:
    config, params, scoring = task.world, task.params[0], task.scoring[0]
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
                look(config, world, belief.gaze, glimpse)
        if stages & UPDATE:
            update(params, glimpse, scoring.sees_all, belief)
        if stages & SCORE:
            score(scoring, params, world, belief.tracks, state.matches[scene], errors[scene], scores[scene])
        if stages & BEGIN:
            reset_world(config, scoring.split, world)
            reset_belief(params, world.scenery, belief)
            glimpse.counts.detections = 0
            for match in state.matches[scene]:
                match.target_identity = -1
        if stages & ADVANCE:
            advance_world(config, world)
            predict(params, 1.0, belief)
            if params.labelled:
                report_births_and_deaths(params.sensor, world, glimpse)
                apply_births_and_deaths(params, glimpse, belief)
        if stages & SURVEY and not params.labelled:
            survey(world, belief.gaze, Stream.FIRST_SIGHT, glimpse)
        if stages & INITIATE and not params.labelled:
            initiate_from_survey(params, glimpse, belief)
        if stages & FORECAST:
            forecast(params, belief)
        if stages & SENSE_PERIPHERY and params.periphery.enabled:
            sense_overlap(config.params[0], world, belief.footprints, params.periphery.overlap_noise, glimpse)
            sense_saliency(params.grid, world, params.periphery.saliency_noise, glimpse)
        if stages & UPDATE_FROM_PERIPHERY:
            update_from_periphery(params, 1.0, glimpse, belief)
        if stages & OBSERVE:
            observe(params, glimpse, belief, out, scene)
