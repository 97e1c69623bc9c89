"""The spotlight, the fovea and the periphery, computed straight from the world. None shows a hidden target."""

import math

import numpy as np

from attention_env.glimpse import NO_SLOT, Detection, Gaze, Glimpse, covers, keep_nearest, measurement_variance
from attention_env.numerics.geometry import Disc, Grid, cell_at, clip, disc_overlap, nearby, squared
from attention_env.numerics.jit import inline_kernel, lazy_kernel
from attention_env.numerics.records import Rows
from attention_env.numerics.rng import Bits, Stream, fill_normal, fold_in, normal, random_bits, uniform
from attention_env.scenario.params import SensorParams
from attention_env.scenario.truth import MOST_TARGETS
from attention_env.world.spawning import sample
from attention_env.world.state import Clock, Target, TargetPrior, World, WorldConfig, WorldParams

_FOVEAL_JITTER = 0.4  # σ of the logarithm of a foveal measurement's σ


@inline_kernel
def look(config: WorldConfig, world: World, gaze: Gaze, glimpse: Glimpse) -> None:
    """Fill the glimpse's detections with what the sensor reaches from the gaze."""
    sensor = gaze.sensor
    glimpse.counts.detections = 0
    if gaze.idle:
        return
    if sensor.labelled and not sensor.fovea and gaze.attended != NO_SLOT:
        target = world.targets[gaze.attended]
        bits = _noise_bits(world.clock, gaze, Stream.MEASUREMENT, gaze.attended)
        x, y = target.x.position, target.y.position
        in_reach = squared(x - gaze.x, y - gaze.y) <= sensor.attended_reach**2 and covers(sensor, x, y)
        if in_reach and target.visible and uniform(bits) >= sensor.miss_chance:
            _describe(target, gaze.attended, glimpse.detections[0])
            _add_noise(glimpse.detections[0], sensor.noise, bits)
            glimpse.counts.detections = 1
            return
    _detect_in_reach(world, gaze, glimpse)
    if sensor.clutter > 0.0:
        _add_clutter(config.params[0], config.targets, world.clock, gaze, glimpse)
    if not sensor.fovea:
        keep_nearest(gaze, glimpse)


@lazy_kernel
def _detect_in_reach(world: World, gaze: Gaze, glimpse: Glimpse) -> None:
    sensor, clock = gaze.sensor, world.clock
    _find_visible(world, gaze, False, glimpse)
    detections, kept = glimpse.detections, 0
    for index in range(glimpse.counts.detections):
        detection = detections[index]
        bits = _noise_bits(clock, gaze, Stream.MEASUREMENT, detection.label)
        if uniform(bits) >= sensor.miss_chance:
            eccentricity = math.sqrt(squared(detection.x - gaze.x, detection.y - gaze.y))
            _add_noise(detection, _sample_variance(sensor, eccentricity, bits), bits)
            if not sensor.labelled:
                detection.label = NO_SLOT
            if kept < index:
                detections[kept] = detection
            kept += 1
    glimpse.counts.detections = kept


@lazy_kernel
def survey(world: World, gaze: Gaze, stream: Stream, glimpse: Glimpse) -> None:
    """Detect every visible target at full acuity, wherever the gaze is."""
    _find_visible(world, gaze, True, glimpse)
    for index in range(glimpse.counts.detections):
        detection = glimpse.detections[index]
        bits = _noise_bits(world.clock, gaze, stream, detection.label)
        _add_noise(detection, gaze.sensor.noise, bits)
        if not gaze.sensor.labelled:
            detection.label = NO_SLOT


@inline_kernel
def report_births_and_deaths(sensor: SensorParams, world: World, glimpse: Glimpse) -> None:
    """For labelled targets, so that each has exactly one track."""
    count = 0
    for index in range(len(world.targets)):
        target = world.targets[index]
        if target.unreported:
            event = glimpse.events[count]
            event.born = target.alive
            event.process_noise_x, event.process_noise_y = target.filter_noise_x, target.filter_noise_y
            _describe(target, index, event.detection)
            bits = random_bits(world.clock.key, Stream.FIRST_SIGHT, world.clock.frame, index)
            _add_noise(event.detection, sensor.noise, bits)
            target.unreported = False
            count += 1
    glimpse.counts.events = count


@inline_kernel
def _find_visible(world: World, gaze: Gaze, everywhere: bool, glimpse: Glimpse) -> None:
    """List the visible targets in reach, without noise. Unlabelled ones that overlap merge into one blob."""
    sensor, count = gaze.sensor, 0
    singled_out = gaze.attended if sensor.labelled else NO_SLOT
    reach = sensor.reach if sensor.labelled or gaze.attended == NO_SLOT else sensor.attended_reach
    reach, attended_reach = (math.inf, math.inf) if everywhere else (reach, sensor.attended_reach)
    for index in range(len(world.targets)):
        target = world.targets[index]
        x, y = target.x.position, target.y.position
        in_reach = squared(x - gaze.x, y - gaze.y) <= (attended_reach if index == singled_out else reach) ** 2
        if in_reach and target.visible and (everywhere or covers(sensor, x, y)):
            if sensor.labelled or not _merge(target, glimpse.detections, count):
                _describe(target, index, glimpse.detections[count])
                count += 1
    glimpse.counts.detections = count


@inline_kernel
def _noise_bits(clock: Clock, gaze: Gaze, stream: Stream, target: int) -> Bits:
    """Each sensor has noise of its own."""
    return random_bits(clock.key, stream, clock.frame, gaze.turn * MOST_TARGETS + target)


@inline_kernel
def _merge(target: Target, blobs: Rows[Detection], count: int) -> bool:
    """If the target overlaps a blob, move that to their centroid. Its variance then says how far apart they are."""
    for index in range(count):
        blob = blobs[index]
        dx, dy = target.x.position - blob.x, target.y.position - blob.y
        if squared(dx, dy) < (target.radius + blob.radius) ** 2:
            share = target.radius**2 / (target.radius**2 + blob.radius**2)
            blob.x, blob.y = blob.x + share * dx, blob.y + share * dy
            blob.variance += share * (1.0 - share) * squared(dx, dy)
            blob.radius, blob.relevance = max(blob.radius, target.radius), max(blob.relevance, target.relevance)
            return True
    return False


@inline_kernel
def _sample_variance(sensor: SensorParams, eccentricity: float, bits: Bits) -> float:
    """One measurement's variance. A fovea's jitters, or the filter's covariance would give away the true distance."""
    variance = measurement_variance(sensor, eccentricity)
    return variance * math.exp(2.0 * _FOVEAL_JITTER * normal(bits, 2)) if sensor.fovea else variance


@inline_kernel
def _describe(target: Target, label: int, detection: Detection) -> None:
    detection.x, detection.y, detection.variance = target.x.position, target.y.position, 0.0
    detection.radius, detection.relevance, detection.label = target.radius, target.relevance, label


@inline_kernel
def _add_noise(detection: Detection, variance: float, bits: Bits) -> None:
    sigma = math.sqrt(variance)
    detection.x += sigma * normal(bits, 0)
    detection.y += sigma * normal(bits, 1)
    detection.variance += variance


@lazy_kernel
def _add_clutter(params: WorldParams, priors: Rows[TargetPrior], clock: Clock, gaze: Gaze, glimpse: Glimpse) -> None:
    """A Poisson number of false detections, evenly over the sensor's reach."""
    sensor, bits = gaze.sensor, _noise_bits(clock, gaze, Stream.CLUTTER, 0)
    reach = min(sensor.reach, math.hypot(params.width, params.height))
    waited = 0.0
    for number in range(len(glimpse.detections) - glimpse.counts.detections):
        own = fold_in(bits, number)
        waited -= math.log(1.0 - uniform(own))
        if waited > sensor.clutter:
            return
        distance, bearing = reach * math.sqrt(uniform(fold_in(own, 0))), math.tau * uniform(fold_in(own, 1))
        x, y = gaze.x + distance * math.cos(bearing), gaze.y + distance * math.sin(bearing)
        if 0.0 <= x <= params.width and 0.0 <= y <= params.height and covers(sensor, x, y):
            clutter = glimpse.detections[glimpse.counts.detections]
            clutter.x, clutter.y, clutter.variance = x, y, _sample_variance(sensor, distance, fold_in(own, 2))
            clutter.radius, clutter.relevance, clutter.label = 1.0, 1.0, NO_SLOT
            if len(priors):  # of a size that a target might have
                clutter.radius = sample(priors[int(uniform(fold_in(own, 3)) * len(priors))].radius, own, 4)
            glimpse.counts.detections += 1


# What motion and a sudden change add to a target's own contrast, at most.
_MOTION_SALIENCE = 0.2
_FLASH_SALIENCE = 0.5
_HALF_SALIENT_SPEED = 2.0  # px a frame


@inline_kernel
def sense_overlap(params: WorldParams, world: World, footprints: Rows[Disc], noise: float, glimpse: Glimpse) -> None:
    """For each predicted footprint, the share of it that the nearest visible target covers (Singh 5.1)."""
    discs = world.discs
    for footprint in footprints:
        if footprint.x == math.inf:
            continue
        # The nearest is that of least power (distance² - radius²), which leaves one square root to take.
        least, radius = math.inf, params.largest_radius
        places = nearby(discs, footprint.x, footprint.radius + params.largest_radius, len(discs))
        for place in places:
            least = min(least, _power(discs[np.uintp(place)], footprint))
        if params.radii_differ:  # in a loop of its own, so that the first one vectorises
            for place in places:
                if _power(discs[place], footprint) <= least:
                    radius = discs[place].radius
        overlap = disc_overlap(math.sqrt(max(least + radius**2, 0.0)), footprint.radius, radius)
        bits = random_bits(world.clock.key, Stream.OVERLAP, world.clock.frame, footprint.owner)
        glimpse.overlap[footprint.owner] = clip(overlap + noise * normal(bits, 0), 0.0, 1.0)


@inline_kernel
def _power(disc: Disc, footprint: Disc) -> float:
    return squared(disc.x - footprint.x, disc.y - footprint.y) - disc.radius**2


@inline_kernel
def sense_saliency(grid: Grid, world: World, noise: float, glimpse: Glimpse) -> None:
    """Each visible target adds its salience to the cell under its centre."""
    saliency = glimpse.saliency
    fill_normal(random_bits(world.clock.key, Stream.SALIENCY, world.clock.frame, 0), noise, saliency)
    for target in world.targets:
        cell = cell_at(grid, target.x.position, target.y.position)
        if target.visible and cell >= 0:
            saliency[cell] += _salience(target)
    for cell in range(len(saliency)):
        saliency[cell] = min(max(saliency[cell], np.float32(0.0)), np.float32(1.0))


@inline_kernel
def _salience(target: Target) -> float:
    speed_squared = squared(target.x.velocity, target.y.velocity)
    motion = speed_squared / (speed_squared + _HALF_SALIENT_SPEED**2)
    return target.relevance * (target.contrast + _MOTION_SALIENCE * motion + _FLASH_SALIENCE * target.flash)
