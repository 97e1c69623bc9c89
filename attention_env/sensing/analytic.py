"""The spotlight and the fovea, computed straight from the world."""

import math

from attention_env.glimpse import NOBODY, Detection, Gaze, Glimpse, Optics, keep_nearest, measurement_variance
from attention_env.numerics.geometry import squared
from attention_env.numerics.jit import Rows, inline_kernel, kernel
from attention_env.numerics.rng import Bits, Stream, branch, normal, roll, uniform
from attention_env.world.spawning import draw
from attention_env.world.state import Plan, Target, World

_WAVER = 0.4  # σ of the logarithm of a foveal measurement's σ


@inline_kernel
def look(optics: Optics, plan: Plan, world: World, gaze: Gaze, glimpse: Glimpse) -> None:
    """Fill the glimpse's detections with what the sensor reaches from the gaze."""
    glimpse.tally.detections = 0
    if gaze.wasted:
        return
    if optics.labelled and not optics.fovea and gaze.attended != NOBODY:
        target = world.targets[gaze.attended]
        bits = roll(world.clock.key, Stream.MEASUREMENT, world.clock.frame, gaze.attended)
        apart = squared(target.x.position - gaze.x, target.y.position - gaze.y)
        if target.visible and apart <= optics.attended_reach**2 and uniform(bits) >= optics.miss_chance:
            _describe(target, gaze.attended, glimpse.detections[0])
            _blur(glimpse.detections[0], optics.noise, bits)
            glimpse.tally.detections = 1
            return
    _look_around(optics, plan, world, gaze, glimpse)


@kernel
def _look_around(optics: Optics, plan: Plan, world: World, gaze: Gaze, glimpse: Glimpse) -> None:
    reach = optics.attended_reach if gaze.attended != NOBODY and not optics.labelled else optics.reach
    _gather(optics, world, gaze, reach, glimpse)
    detections, kept = glimpse.detections, 0
    for index in range(glimpse.tally.detections):
        detection = detections[index]
        bits = roll(world.clock.key, Stream.MEASUREMENT, world.clock.frame, detection.label)
        if uniform(bits) >= optics.miss_chance:
            eccentricity = math.sqrt(squared(detection.x - gaze.x, detection.y - gaze.y))
            _blur(detection, _acuity(optics, eccentricity, bits), bits)
            detection.label = detection.label if optics.labelled else NOBODY
            detections[kept] = detection
            kept += 1
    glimpse.tally.detections = kept
    if optics.clutter > 0.0:
        _add_clutter(optics, plan, roll(world.clock.key, Stream.CLUTTER, world.clock.frame, 0), gaze, glimpse)
    if not optics.fovea:
        keep_nearest(gaze, glimpse)


@inline_kernel
def survey(optics: Optics, world: World, gaze: Gaze, stream: Stream, glimpse: Glimpse) -> None:
    """Detect every visible target at full acuity, wherever the gaze is."""
    _gather(optics, world, gaze, math.inf, glimpse)
    for index in range(glimpse.tally.detections):
        detection = glimpse.detections[index]
        _blur(detection, optics.noise, roll(world.clock.key, stream, world.clock.frame, detection.label))
        detection.label = detection.label if optics.labelled else NOBODY


@inline_kernel
def announce(optics: Optics, world: World, glimpse: Glimpse) -> None:
    """Where identities are given, tell of each target that has come or gone, so that each has exactly one track."""
    count = 0
    for index in range(len(world.targets)):
        target = world.targets[index]
        if target.changed and optics.labelled:
            notice = glimpse.notices[count]
            notice.present = target.alive
            notice.process_noise_x, notice.process_noise_y = target.filter_noise_x, target.filter_noise_y
            _describe(target, index, notice.sighting)
            _blur(notice.sighting, optics.noise, roll(world.clock.key, Stream.FIRST_SIGHT, world.clock.frame, index))
            target.changed = False
            count += 1
    glimpse.tally.notices = count


@kernel
def _gather(optics: Optics, world: World, gaze: Gaze, reach: float, glimpse: Glimpse) -> None:
    """List the visible targets in reach, without noise. Unlabelled ones that overlap merge into one blob."""
    count = 0
    for index in range(len(world.targets)):
        target = world.targets[index]
        limit = optics.attended_reach if optics.labelled and index == gaze.attended else 0.0
        if target.visible and squared(target.x.position - gaze.x, target.y.position - gaze.y) <= max(reach, limit) ** 2:
            if optics.labelled or not _merged(target, glimpse.detections, count):
                _describe(target, index, glimpse.detections[count])
                count += 1
    glimpse.tally.detections = count


@inline_kernel
def _merged(target: Target, blobs: Rows[Detection], count: int) -> bool:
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
def _acuity(optics: Optics, eccentricity: float, bits: Bits) -> float:
    """One measurement's variance. A fovea's wavers, or the filter's covariance would give away the true distance."""
    variance = measurement_variance(optics, eccentricity)
    return variance * math.exp(2.0 * _WAVER * normal(bits, 2)) if optics.fovea else variance


@inline_kernel
def _describe(target: Target, label: int, detection: Detection) -> None:
    detection.x, detection.y, detection.variance = target.x.position, target.y.position, 0.0
    detection.radius, detection.relevance, detection.label = target.radius, target.relevance, label


@inline_kernel
def _blur(detection: Detection, variance: float, bits: Bits) -> None:
    sigma = math.sqrt(variance)
    detection.x += sigma * normal(bits, 0)
    detection.y += sigma * normal(bits, 1)
    detection.variance += variance


@kernel
def _add_clutter(optics: Optics, plan: Plan, bits: Bits, gaze: Gaze, glimpse: Glimpse) -> None:
    """A Poisson number of false detections, evenly over the sensor's reach."""
    laws = plan.laws[0]
    reach = min(optics.reach, math.hypot(laws.width, laws.height))
    waited = 0.0
    for number in range(len(glimpse.detections) - glimpse.tally.detections):
        own = branch(bits, number)
        waited -= math.log(1.0 - uniform(own))
        if waited > optics.clutter:
            return
        distance, bearing = reach * math.sqrt(uniform(branch(own, 0))), math.tau * uniform(branch(own, 1))
        x, y = gaze.x + distance * math.cos(bearing), gaze.y + distance * math.sin(bearing)
        if 0.0 <= x <= laws.width and 0.0 <= y <= laws.height:
            ghost = glimpse.detections[glimpse.tally.detections]
            ghost.x, ghost.y, ghost.variance = x, y, _acuity(optics, distance, branch(own, 2))
            ghost.radius, ghost.relevance, ghost.label = 1.0, 1.0, NOBODY
            if len(plan.blueprints):  # of a size that a target might have
                ghost.radius = draw(plan.blueprints[int(uniform(branch(own, 3)) * len(plan.blueprints))].radius, own, 4)
            glimpse.tally.detections += 1
