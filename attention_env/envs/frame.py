"""One frame of any number of scenes: the only place where the world, the sensors and the observer meet."""

from typing import Any, NamedTuple

import numpy as np

from attention_env.envs.scoring import score
from attention_env.glimpse import Glimpse, glimpse_of
from attention_env.numerics.jit import Array, entry_kernel
from attention_env.numerics.rng import Stream
from attention_env.observer.forecast import expect, heed_periphery, predict
from attention_env.observer.gaze import aim
from attention_env.observer.observation import Observation, observe
from attention_env.observer.reflex import with_reflex
from attention_env.observer.state import Belief, belief_of
from attention_env.observer.update import absorb, acquire, enrol, forget
from attention_env.sensing.analytic import announce, look, survey
from attention_env.sensing.periphery import sense_overlap, sense_saliency
from attention_env.world.course import advance, begin
from attention_env.world.state import Plan, World, world_of

# The stages of a frame, in order. A caller can run some, do its own work (watch, or sense from pixels) and go on.
AIM, LOOK, CORRECT, BEGIN, ADVANCE, SURVEY, ACQUIRE, GLANCE, HEED, OBSERVE = (1 << place for place in range(10))
STEP = AIM | LOOK | CORRECT | ADVANCE | GLANCE | HEED | OBSERVE
RESET = BEGIN | ADVANCE | SURVEY | ACQUIRE | GLANCE | HEED | OBSERVE


class Task(NamedTuple):
    """A scenario, as kernels read it."""

    plan: Plan
    model: Any  # (1,) Model
    rules: Any  # (1,) Rules


class State(NamedTuple):
    """Everything that changes, each array behind a scene axis."""

    world: World
    belief: Belief
    glimpse: Glimpse
    pairs: Any  # (targets,) Pairing
    actions: Array  # (2,) float64


@entry_kernel
def run(stages: int, scenes: Array, task: Task, state: State, out: Observation, scores: Any, errors: Array) -> None:
    plan, laws, model, rules = task.plan, task.plan.laws[0], task.model[0], task.rules[0]
    optics = model.optics
    for place in range(len(scenes)):
        scene: Any = np.uint32(scenes[place])  # an `Index`
        world, belief = world_of(state.world, scene), belief_of(state.belief, scene)
        glimpse = glimpse_of(state.glimpse, scene)
        if stages & AIM:
            aim(model, belief, with_reflex(model, glimpse, belief, state.actions[scene, 0]), state.actions[scene, 1])
        if stages & LOOK:
            if rules.sees_all:
                survey(optics, world, belief.gaze, Stream.MEASUREMENT, glimpse)
            else:
                look(optics, plan, world, belief.gaze, glimpse)
        if stages & CORRECT:
            absorb(model, glimpse, rules.sees_all, belief)
            score(rules, model, world, belief.tracks, state.pairs[scene], errors[scene], scores[scene])
            scores[scene].scored = world.clock.frame >= rules.warmup
            scores[scene].truncated = world.clock.frame + 1 >= laws.frames
        if stages & BEGIN:
            begin(plan, rules.split, world)
            forget(model, world.scenery, belief)
            glimpse.tally.detections = 0
            for pair in state.pairs[scene]:
                pair.target_identity = -1
        if stages & ADVANCE:
            advance(plan, world)
            predict(model, 1.0, belief)
            announce(optics, world, glimpse)
            enrol(model, glimpse, belief)
        if stages & SURVEY and not optics.labelled:
            survey(optics, world, belief.gaze, Stream.FIRST_SIGHT, glimpse)
        if stages & ACQUIRE:
            acquire(model, glimpse, belief)
        if stages & (ADVANCE | ACQUIRE):
            expect(model, belief)
        if stages & GLANCE and model.periphery:
            sense_overlap(laws, world, belief.footprints, model.overlap_noise, glimpse)
            sense_saliency(model.grid, world, model.saliency_noise, glimpse)
        if stages & HEED:
            heed_periphery(model, 1.0, glimpse, belief)
        if stages & OBSERVE:
            observe(model, glimpse, belief, out, scene)
