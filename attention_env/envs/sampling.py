"""Environments whose worlds are drawn from a belief, for policies that plan by simulation."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from attention_env.common.errors import InputError
from attention_env.envs import step
from attention_env.envs.batch import Batch
from attention_env.envs.step import State, StepConfig
from attention_env.envs.vector import AttentionVectorEnv
from attention_env.glimpse import NO_SLOT, Glimpse, glimpse_of
from attention_env.numerics.geometry import disc_overlap
from attention_env.numerics.jit import entry_kernel, kernel
from attention_env.numerics.records import Array
from attention_env.numerics.rng import Bits, Stream, fold_in, normal, random_bits, uniform
from attention_env.observer import layout
from attention_env.observer.encoding import Seen, decode
from attention_env.observer.layout import TrackRow
from attention_env.observer.observation import Observation
from attention_env.scenario import Reward, Scenario, Spec
from attention_env.scenario.params import Params
from attention_env.tracking import filters
from attention_env.tracking.belief import Belief, Estimate, Track, belief_of
from attention_env.tracking.cycle import forecast
from attention_env.tracking.management import initiate
from attention_env.world.episode import lay_out
from attention_env.world.spawning import spawn
from attention_env.world.state import AxisState, Target, World, WorldConfig, world_of

_DRAWS = 32
_LEAST_OVERLAP_NOISE = 0.05  # or none of the draws might fit
_OVERLAP_OUTLIER = 0.003  # another target may be on the footprint
_LEAST_VARIANCE = 1e-30  # an acceleration that is known to be 0 is then not divided by


def sample_envs(
    observation: Mapping[str, Array],
    spec: Spec,
    num_envs: int = 1,
    seed: int | Sequence[int] | None = None,
    *,
    frames: int = 200,
    reward: Reward | None = None,
    turn: int = 0,
    truth: bool = False,
    threads: int | None = None,
) -> AttentionVectorEnv:
    """A vector environment, ready to step, that goes on from this observation in worlds that it makes plausible.

    Each track gets a target drawn from its mean and covariance, which then moves by the filter's model. Nothing but
    the arguments is read, so the truth cannot leak. `reset` draws new worlds from the same observation.

    Args:
        observation: of one scene, or a batch with one for each of the `num_envs` worlds.
        seed: as for `reset`. Scenes with the same seed and observation get the same world and noise.
        reward: by default "weighted" if the Spec is, or else "mse".
        turn: where there are several sensors, the place of the one that the observation is for.
        truth, threads: as for any vector environment.
    """
    seen, scenes = decode(observation, spec), np.shape(observation["mask"])[:-1]
    for key, shape in layout.shapes(spec).items():
        if scenes not in ((), (num_envs,)) or np.shape(observation[key]) != scenes + shape:
            given = np.shape(observation[key])
            raise InputError(f"'{key}' has shape {given}, but this Spec needs {shape}, or {(num_envs, *shape)}.")
    if turn not in range(len(spec.sensors)):
        raise InputError(f"turn = {turn!r}: give a number from 0 to {len(spec.sensors) - 1}.")
    radii = seen.tracks.radius[seen.mask]
    scenario = _empty_scenario(spec, radii, frames, reward or ("weighted" if spec.weighted else "mse"))
    envs = _SampledEnvs(num_envs, scenario, truth=truth, threads=threads)
    assert isinstance(envs.batch, _SampledBatch)
    envs.batch.seen = Seen._make(np.array(rows, ndmin=np.ndim(rows) + (not scenes)) for rows in seen)
    envs.batch.turn = turn
    envs.reset(seed=seed)
    return envs


def _empty_scenario(spec: Spec, radii: Array, frames: int, reward: Reward) -> Scenario:
    """Room for a target in each slot, and none present."""
    radius = (float(radii.min()), float(radii.max())) if len(radii) else spec.scene.unit
    targets: Any = [{"count": spec.slots, "present_chance": 0, "radius": radius}]
    scenery: Any = [{"count": spec.scenery_slots}]
    scenario = Scenario(
        name="sampled",
        frames=frames,
        warmup=0,
        action=spec.action,
        reward=reward,
        scene=spec.scene,
        targets=targets,
        scenery=scenery,
    )
    vars(scenario)["spec"] = spec  # the very one, so that policies loaded for it are accepted
    return scenario


class _SampledBatch(Batch):
    seen: Seen  # with a scene axis of 1, or of the batch's size
    turn: int

    def reset(self, out: Observation, scores: Array, errors: Array, scenes: Array | None = None) -> None:
        self.run(step.BEGIN, out, scores, errors, scenes)
        _restore(self._cohorts[0][0].config, self.state, self.seen, self.turn, self.all if scenes is None else scenes)
        self.run(step.OBSERVE, out, scores, errors, scenes)

    def set_scenario(self, source: Any, scenes: Any = None) -> None:
        raise InputError("Sampled environments have no other scenario. Call sample_envs again.")


class _SampledEnvs(AttentionVectorEnv):
    _batch_type = _SampledBatch


@entry_kernel
def _restore(config: StepConfig, state: State, seen: Seen, turn: int, scenes: Array) -> None:
    params = config.params[0]
    for scene in scenes:
        source = scene if len(seen.mask) > 1 else 0
        if turn > 0:
            state.belief.gaze[scene] = state.gazes[scene, turn]
        world, belief = world_of(state.world, scene), belief_of(state.belief, scene)
        glimpse = glimpse_of(state.glimpse, scene)
        world.clock.frame = 0
        _restore_surroundings(seen, source, glimpse, belief)
        for piece in range(len(world.scenery)):
            world.scenery[piece] = belief.scenery[piece]
        for slot in range(len(belief.tracks)):
            if seen.mask[source, slot]:
                _restore_track(params, seen.tracks[source, slot], slot, glimpse, belief)
        forecast(params, belief)
        for slot in range(len(belief.tracks)):
            if belief.tracks[slot].alive:
                _draw_target(config.world, params, belief.tracks[slot], slot, world)
        lay_out(config.world.params[0], world)


@kernel
def _restore_surroundings(seen: Seen, source: int, glimpse: Glimpse, belief: Belief) -> None:
    gaze, row, memory = belief.gaze, seen.gaze[source], belief.memory
    gaze.x, gaze.y, gaze.goal_x, gaze.goal_y = row.x, row.y, row.goal_x, row.goal_y
    gaze.travelling, gaze.pursued = row.travelling > 0, NO_SLOT
    gaze.since_search, memory.looks, memory.has_scenery = row.since_search, 0, False
    for cell in range(len(belief.since_searched)):
        glimpse.saliency[cell] = seen.cells[source, cell].saliency
        belief.since_searched[cell] = seen.cells[source, cell].since_looked
    for piece in range(len(belief.scenery)):
        box, given = belief.scenery[piece], seen.scenery[source, piece]
        box.left = box.top = box.right = box.bottom = 0.0
        if given.right > given.left:
            box.left, box.top, box.right, box.bottom = given.left, given.top, given.right, given.bottom
            memory.has_scenery = True


@kernel
def _restore_track(params: Params, row: TrackRow, slot: int, glimpse: Glimpse, belief: Belief) -> None:
    """The inverse of observing it."""
    track, first = belief.tracks[slot], glimpse.detections[0]
    first.x, first.y, first.variance, first.radius, first.relevance = row.x, row.y, row.var_x, row.radius, row.relevance
    initiate(params, first, row.process_noise_x, row.process_noise_y, slot, belief)
    filters.restore(params, row, slot, belief)
    track.innovation_x, track.innovation_y, track.surprise = row.innovation_x, row.innovation_y, row.surprise
    track.age, track.since_seen, track.since_looked = row.age, row.since_seen, row.since_looked
    track.detections, track.misses = int(row.detections + 0.5), int(row.misses + 0.5)
    track.confidence, track.overlap, track.recent_overlap = row.confidence, row.overlap, row.recent_overlap
    track.measured, track.claimed = False, row.pursued < 0
    if row.pursued > 0:
        belief.gaze.pursued = slot


@kernel
def _draw_target(config: WorldConfig, params: Params, track: Track, slot: int, world: World) -> None:
    target, key = world.targets[slot], world.clock.key
    spawn(config.targets[slot], config.relevance, random_bits(key, Stream.START, 0, slot), target)
    target.unreported, target.flash, target.identity, target.circling = False, 0.0, slot, 0.0
    target.radius, target.relevance = track.radius, track.relevance
    target.turn_chance = params.filter.turn_chance if params.filter.mixture else 0.0
    most = params.filter.calm_noise if target.turn_chance > 0.0 else math.inf
    target.x.sigma = math.sqrt(min(track.process_noise_x, most))
    target.y.sigma = math.sqrt(min(track.process_noise_y, most))
    # The Kalman filter has not used the overlap, so one of several draws is chosen by how well it explains that.
    bits, chosen, total = random_bits(key, Stream.MOTION, 0, slot), 0, 0.0
    for draw in range(_DRAWS if params.periphery.enabled and not params.filter.mixture else 1):
        _draw_state(track, fold_in(bits, draw), target)
        likelihood = _overlap_likelihood(params, track, target)
        total += likelihood
        if uniform(fold_in(bits, draw)) * total < likelihood:
            chosen = draw
    _draw_state(track, fold_in(bits, chosen), target)


@kernel
def _overlap_likelihood(params: Params, track: Track, target: Target) -> float:
    distance = math.hypot(target.x.position - track.x.position, target.y.position - track.y.position)
    noise = max(params.periphery.overlap_noise, _LEAST_OVERLAP_NOISE)
    if_seen = math.exp(-0.5 * ((track.overlap - disc_overlap(distance, track.radius, track.radius)) / noise) ** 2)
    if_hidden = math.exp(-0.5 * (track.overlap / noise) ** 2)
    return track.visibility * if_seen + (1.0 - track.visibility) * if_hidden + _OVERLAP_OUTLIER


@kernel
def _draw_state(track: Track, bits: Bits, target: Target) -> None:
    _draw_motion(track.x, fold_in(bits, 0), target.x)
    _draw_motion(track.y, fold_in(bits, 1), target.y)


@kernel
def _draw_motion(x: Estimate, bits: Bits, motion: AxisState) -> None:
    """The mean plus L times three normal numbers, where L Lᵀ = P."""
    P = x.cov
    l_pp = math.sqrt(max(P.pp, _LEAST_VARIANCE))
    l_vp, l_ap = P.pv / l_pp, P.pa / l_pp
    l_vv = math.sqrt(max(P.vv - l_vp**2, 1e-6 * P.vv + _LEAST_VARIANCE))  # the observation keeps about six digits
    l_av = (P.va - l_ap * l_vp) / l_vv
    l_aa = math.sqrt(max(P.aa - l_ap**2 - l_av**2, 0.0))
    motion.position = x.position + l_pp * normal(bits, 0)
    motion.velocity = x.velocity + l_vp * normal(bits, 0) + l_vv * normal(bits, 1)
    motion.acceleration = x.acceleration + l_ap * normal(bits, 0) + l_av * normal(bits, 1) + l_aa * normal(bits, 2)
