"""A Gaussian mixture filter: a few Kalman filters for each track, for "kept going" and "turned at about such a time".

Each frame, the two components that are cheapest to merge become one, and a turn is split off. Detections update and
reweigh the components. So does what a single Kalman filter cannot use: the peripheral overlap, and a look that missed.
"""

import math

from attention_env.glimpse import Detection, Glimpse, covers
from attention_env.numerics.geometry import chance_clear_of, clip, nearby, share_before, squared
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.numerics.records import Rows
from attention_env.scenario.params import Params
from attention_env.tracking import kalman
from attention_env.tracking.belief import Belief, Component, Estimate, Track, position_variance

_TURN_COSINE = -0.41  # the mean cosine of a turn of 60° to 180°
_MOST_TURN_CHANCE = 0.5  # in one step, however long
_MERGE_HORIZON = 5.0  # frames over which a difference in velocity counts as one in position
_LEAST_WEIGHT = 1e-12  # keeps weights from turning denormal and slow

_OVERLAP_RANGE = 1.6  # radii: the overlap falls about evenly from 1 to 0 over this distance
_LEAST_OVERLAP_NOISE = 0.1  # since that line is only near the truth
_OVERLAP_OUTLIER = 0.003  # the likelihood of a reading that no component explains, beside a perfect fit
_BEST_DETECTION_CHANCE = 0.97
_UNLABELLED_DETECTION_CHANCE = 0.8  # a detection may have merged, or gone to another track


@lazy_kernel
def start(track: Track, components: Rows[Component]) -> None:
    """From the track's first estimate."""
    for component in components:
        component.weight, component.x, component.y, component.visibility = _LEAST_WEIGHT, track.x, track.y, 1.0
    components[0].weight = 1.0


@lazy_kernel
def predict(params: Params, dt: float, belief: Belief) -> None:
    turn_chance = min(params.filter.turn_chance * dt, _MOST_TURN_CHANCE)
    for slot in range(len(belief.tracks)):
        track, components = belief.tracks[slot], belief.components[slot]
        if not track.alive:
            continue
        noise_x, noise_y = track.process_noise_x, track.process_noise_y
        if turn_chance > 0.0 and len(components) > 1:
            _split_turn(turn_chance, _merge_cheapest(components), components)
            noise_x, noise_y = min(noise_x, params.filter.calm_noise), min(noise_y, params.filter.calm_noise)
        for component in components:
            kalman.predict_in_scene(params, component.x, component.y, noise_x, noise_y, track.radius, dt)
            component.visibility = 1.0
        _publish(components, track)


@lazy_kernel
def predict_visibility(params: Params, belief: Belief) -> None:
    """The chance that each track is clear of the scenery."""
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        if track.alive:
            for each in belief.components[slot]:
                sigma_x, sigma_y = math.sqrt(each.x.cov.pp), math.sqrt(each.y.cov.pp)
                each.visibility = chance_clear_of(
                    belief.scenery,
                    params.hidden_above,
                    each.x.position,
                    each.y.position,
                    sigma_x,
                    sigma_y,
                    track.radius,
                )
            track.visibility = _visibility(belief.components[slot])


@lazy_kernel
def update(detection: Detection, track: Track, components: Rows[Component]) -> None:
    best = -math.inf
    for component in components:  # in logarithms, since after a long gap every likelihood may underflow
        x, y = component.x, component.y
        spread_x, spread_y = x.cov.pp + detection.variance, y.cov.pp + detection.variance
        distance = (detection.x - x.position) ** 2 / spread_x + (detection.y - y.position) ** 2 / spread_y
        component.weight = math.log(component.weight / math.sqrt(spread_x * spread_y)) - 0.5 * distance
        best = max(best, component.weight)
        kalman.update(x, detection.x, detection.variance)
        kalman.update(y, detection.y, detection.variance)
    for component in components:
        component.weight = math.exp(component.weight - best)
    _publish(components, track)


@lazy_kernel
def update_from_overlap(params: Params, glimpse: Glimpse, belief: Belief) -> None:
    """The overlap says how far a visible target is from its footprint, though not in which direction."""
    noise = max(params.periphery.overlap_noise, _LEAST_OVERLAP_NOISE)
    for slot in range(len(belief.tracks)):
        track, components = belief.tracks[slot], belief.components[slot]
        if not track.alive or _is_crowded(belief, slot):
            continue
        overlap, before = glimpse.overlap[slot], _visibility(components)
        unseen = math.exp(-0.5 * (overlap / noise) ** 2) + _OVERLAP_OUTLIER  # the likelihood if nothing is there
        for component in components:
            _weigh_overlap(overlap, noise, unseen, track, component)
        _publish(components, track)
        track.visibility = min(track.visibility * _visibility(components) / max(before, _LEAST_WEIGHT), 1.0)


@inline_kernel
def _is_crowded(belief: Belief, slot: int) -> bool:
    """Whether another track's target may be on this one's footprint."""
    track = belief.tracks[slot]
    for place in nearby(belief.footprints, track.x.position, 4.0 * track.radius, len(belief.footprints)):
        other = belief.footprints[place]
        if squared(other.x - track.x.position, other.y - track.y.position) < (track.radius + other.radius) ** 2:
            if other.owner != slot:
                return True
    return False


@inline_kernel
def _weigh_overlap(overlap: float, noise: float, unseen: float, track: Track, component: Component) -> None:
    """A Kalman update of the distance from the footprint, taken as Gaussian, and matched back to the position."""
    x, y, extent = component.x, component.y, _OVERLAP_RANGE * track.radius
    dx, dy = x.position - track.x.position, y.position - track.y.position
    offset, spread = squared(dx, dy), x.cov.pp + y.cov.pp  # px²
    # The mean and variance of the distance are exact for a component on the footprint, and for one far from it.
    variance = spread * (0.5 - (math.pi / 4 - 0.5) * spread / (spread + offset))
    mean = math.sqrt(offset + spread - variance)
    reading_variance, innovation = (noise * extent) ** 2, (1.0 - overlap) * extent - mean
    gain = variance / (variance + reading_variance)
    fit = 1.0 / (1.0 + innovation**2 / (16.0 * (variance + reading_variance)))  # its 8th power is nearly Gaussian
    beyond = share_before((mean - extent) / (2.0 * math.sqrt(variance)))
    near = component.visibility * math.sqrt(1.0 - gain) * fit**8
    likelihood = near + unseen * (1.0 - component.visibility * (1.0 - beyond)) + _OVERLAP_OUTLIER
    component.weight *= likelihood
    component.visibility = (near + component.visibility * (unseen * beyond + _OVERLAP_OUTLIER)) / likelihood

    share, distance = near / likelihood, mean + gain * innovation
    stretch = share * gain * innovation * min(0.5 * spread / variance, 2.0) / mean
    mean_square = offset + spread + share * (distance**2 + (1.0 - gain) * variance - offset - spread)
    ratio = clip((mean_square - offset * (1.0 + stretch) ** 2) / spread, 0.1, 10.0)
    kalman.match_position(x, stretch * dx, ratio)
    kalman.match_position(y, stretch * dy, ratio)


@lazy_kernel
def update_from_misses(params: Params, detections: int, belief: Belief) -> None:
    """A look that did not measure a track shows that it is out of the sensor's reach, or behind the scenery."""
    gaze, sensor = belief.gaze, belief.gaze.sensor
    chance = (1.0 - sensor.miss_chance) * (_BEST_DETECTION_CHANCE if params.labelled else _UNLABELLED_DETECTION_CHANCE)
    for slot in range(len(belief.tracks)):
        track, components, attended = belief.tracks[slot], belief.components[slot], slot == gaze.attended
        # A spotlight that returned something else says nothing of a track that it did not attend.
        if not track.alive or track.measured or not (sensor.fovea or detections == 0 or (attended and params.labelled)):
            continue
        reach = sensor.attended_reach if attended else sensor.reach
        apart = squared(track.x.position - gaze.x, track.y.position - gaze.y)
        if apart > 2.0 * (reach**2 + 9.0 * position_variance(track)):
            continue
        clear_of_tracks = min(track.visibility / max(_visibility(components), _LEAST_WEIGHT), 1.0)
        for component in components:
            x, y = component.x, component.y
            if covers(sensor, x.position, y.position):
                distance = math.sqrt(squared(x.position - gaze.x, y.position - gaze.y))
                in_reach = share_before((reach - distance) / math.sqrt(2.0 * (x.cov.pp + y.cov.pp)))
                _weigh_miss(chance * clear_of_tracks * in_reach, belief, component)
        _publish(components, track)


@kernel
def _weigh_miss(chance: float, belief: Belief, component: Component) -> None:
    """`chance` is that of a detection in the open. The part of the component that is behind scenery gains weight."""
    x, y = component.x, component.y
    mass, shift_x, shift_y = 1.0 - chance, 0.0, 0.0  # the shifts and squares are in σ
    square_x = square_y = mass
    for box in belief.scenery:
        if box.right > box.left:
            across, mean_x, mean_square_x = _truncated_moments(x, box.left, box.right)
            down, mean_y, mean_square_y = _truncated_moments(y, box.top, box.bottom)
            mass += chance * across * down
            shift_x, shift_y = shift_x + chance * mean_x * down, shift_y + chance * mean_y * across
            square_x, square_y = square_x + chance * mean_square_x * down, square_y + chance * mean_square_y * across
    component.weight *= mass
    shift_x, shift_y = shift_x / mass, shift_y / mass
    kalman.match_position(x, shift_x * math.sqrt(x.cov.pp), square_x / mass - shift_x**2)
    kalman.match_position(y, shift_y * math.sqrt(y.cov.pp), square_y / mass - shift_y**2)


@kernel
def _truncated_moments(x: Estimate, low: float, high: float) -> tuple[float, float, float]:
    """The integrals of 1, z and z² times the normal density between two positions, where z is in σ from the mean."""
    sigma = math.sqrt(x.cov.pp)
    a, b = (low - x.position) / sigma, (high - x.position) / sigma
    if a > 5.0 or b < -5.0:
        return 0.0, 0.0, 0.0
    mass = 0.5 * (math.erf(b / math.sqrt(2.0)) - math.erf(a / math.sqrt(2.0)))
    at_a, at_b = math.exp(-0.5 * a * a) / math.sqrt(math.tau), math.exp(-0.5 * b * b) / math.sqrt(math.tau)
    return mass, at_a - at_b, mass + a * at_a - b * at_b


@inline_kernel
def _merge_cheapest(components: Rows[Component]) -> int:
    """Merge the pair whose weights and distance are least. Returns the place that this frees."""
    kept, freed, least = 0, 1, math.inf
    for first in range(len(components)):
        for second in range(first + 1, len(components)):
            a, b = components[first], components[second]
            apart = squared(a.x.position - b.x.position, a.y.position - b.y.position)
            apart += _MERGE_HORIZON**2 * squared(a.x.velocity - b.x.velocity, a.y.velocity - b.y.velocity)
            cost = (a.weight * b.weight / (a.weight + b.weight)) ** 2 * apart
            if cost < least:
                kept, freed, least = first, second, cost
    a, b = components[kept], components[freed]
    a.weight += b.weight
    kalman.merge(a.x, b.x, b.weight / a.weight)
    kalman.merge(a.y, b.y, b.weight / a.weight)
    b.weight = 0.0
    return freed


@inline_kernel
def _split_turn(chance: float, free: int, components: Rows[Component]) -> None:
    """Make the free component a copy of the heaviest that turns now."""
    heaviest = 0
    for index in range(len(components)):
        if components[index].weight > components[heaviest].weight:
            heaviest = index
    components[free] = components[heaviest]
    for component in components:
        component.weight *= 1.0 - chance
    turned = components[free]
    x, y = turned.x, turned.y
    turned.weight = chance
    speed_squared = squared(x.velocity, y.velocity) + x.cov.vv + y.cov.vv
    _turn(x, speed_squared)
    _turn(y, speed_squared)


@inline_kernel
def _turn(x: Estimate, speed_squared: float) -> None:
    """A turn keeps the speed: what the mean velocity loses goes into its variance."""
    x.velocity, x.cov.pv, x.cov.va = _TURN_COSINE * x.velocity, _TURN_COSINE * x.cov.pv, _TURN_COSINE * x.cov.va
    x.cov.vv = _TURN_COSINE**2 * x.cov.vv + 0.5 * (1.0 - _TURN_COSINE**2) * speed_squared


@kernel
def _publish(components: Rows[Component], track: Track) -> None:
    """Normalise the weights, and give the track the mixture's mean and covariance."""
    track.x, track.y, total = components[0].x, components[0].y, 0.0
    for component in components:
        total += component.weight
    so_far = 0.0
    for index in range(len(components)):
        component = components[index]
        component.weight = max(component.weight / total, _LEAST_WEIGHT)
        so_far += component.weight
        if index > 0:
            kalman.merge(track.x, component.x, component.weight / so_far)
            kalman.merge(track.y, component.y, component.weight / so_far)


@inline_kernel
def _visibility(components: Rows[Component]) -> float:
    chance = 0.0
    for component in components:
        chance += component.weight * component.visibility
    return chance
