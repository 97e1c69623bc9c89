"""A Gaussian mixture filter: a few Kalman filters for each track, each for one guess at how the target has moved.

Where targets turn, the guesses are "kept going" and "turned at about such a time": each frame, the two components that
are cheapest to merge become one, and a turn is split off. Elsewhere they are levels of process noise, as in the
interacting multiple model (IMM). Detections update and reweigh the components. So does what a single Kalman filter
cannot use: the peripheral overlap, and a look that missed.
"""

import math

import numpy as np

from attention_env.glimpse import Detection, Glimpse, covers
from attention_env.numerics.geometry import chance_clear_of, clip, nearby, share_before, squared
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.numerics.records import Rows
from attention_env.scenario.params import Params
from attention_env.tracking import kalman
from attention_env.tracking.belief import Belief, Component, Estimate, Track, position_variance

_TURN_COSINE = -0.41  # the mean cosine of a turn of 60° to 180°
_NOISE_SCALES = np.array([1, 1 / 10, 8, 1 / 200, 1 / 3, 3, 1 / 40, 30])  # of each component; the first is as told
_OTHER_NOISE_CHANCE = 0.01  # at a track's start, of each level but the first: low, so a right one costs nothing
_NOISE_CHANGE_CHANCE = 0.001  # a frame
_MOST_CHANCE = 0.5  # of a turn or a change in one step, however long
_MERGE_HORIZON = 5.0  # frames over which a difference in velocity counts as one in position
_LEAST_WEIGHT = 1e-12  # keeps weights from turning denormal and slow

_OVERLAP_RANGE = 1.6  # radii: the overlap falls about evenly from 1 to 0 over this distance
_LEAST_OVERLAP_NOISE = 0.1  # since that line is only near the truth
_OVERLAP_OUTLIER = 0.003  # the likelihood of a reading that no component explains, beside a perfect fit
_STRAY_AREA = 15.0  # radii² around a footprint in which a stray target is taken for its own
_MEAN_INSIDE = 0.75  # of that range: the mean distance of a target that is anywhere within it
_MOST_RESCALING = 10.0  # of a variance, by one reading
_BEST_DETECTION_CHANCE = 0.97
_UNLABELLED_DETECTION_CHANCE = 0.8  # a detection may have merged, or gone to another track


@lazy_kernel
def start(params: Params, track: Track, components: Rows[Component]) -> None:
    """From the track's first estimate."""
    other = _OTHER_NOISE_CHANCE if params.filter.turn_chance == 0.0 else _LEAST_WEIGHT
    for component in components:
        component.weight, component.x, component.y, component.visibility = other, track.x, track.y, 1.0
    components[0].weight = 1.0 - other * (len(components) - 1)


@lazy_kernel
def predict(params: Params, dt: float, belief: Belief) -> None:
    turns = params.filter.turn_chance > 0.0 and belief.components.shape[1] > 1
    for slot in range(len(belief.tracks)):
        track, components = belief.tracks[slot], belief.components[slot]
        if not track.alive:
            continue
        noise_x, noise_y = track.process_noise_x, track.process_noise_y
        if turns:
            _split_turn(min(params.filter.turn_chance * dt, _MOST_CHANCE), _merge_cheapest(components), components)
            noise_x, noise_y = min(noise_x, params.filter.calm_noise), min(noise_y, params.filter.calm_noise)
        else:
            _interact(min(_NOISE_CHANGE_CHANCE * dt, _MOST_CHANCE), track, components)
        for index in range(len(components)):
            component, scale = components[index], 1.0 if turns else _NOISE_SCALES[index]
            kalman.predict_in_scene(
                params, component.x, component.y, scale * noise_x, scale * noise_y, track.radius, dt
            )
            component.visibility = 1.0
        _publish(components, track)


@inline_kernel
def _interact(chance: float, track: Track, components: Rows[Component]) -> None:
    """The mixing step of the interacting multiple model: by this chance, the target takes on any level of noise."""
    arriving = chance / len(components)
    for component in components:
        component.weight = (1.0 - chance) * component.weight + arriving
        kalman.merge(component.x, track.x, arriving / component.weight)
        kalman.merge(component.y, track.y, arriving / component.weight)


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
    astray = 0.0  # how many targets may be far from their footprints
    for track in belief.tracks:
        if track.alive:
            astray += position_variance(track) / (position_variance(track) + (_OVERLAP_RANGE * track.radius) ** 2)
    for slot in range(len(belief.tracks)):
        track, components = belief.tracks[slot], belief.components[slot]
        if not track.alive or _is_crowded(belief, slot):
            continue
        overlap, before = glimpse.overlap[slot], _visibility(components)
        unseen = math.exp(-0.5 * (overlap / noise) ** 2)  # the likelihood if nothing is there
        outlier = _OVERLAP_OUTLIER + _STRAY_AREA * astray * track.radius**2 / (params.width * params.height)
        for component in components:
            _weigh_overlap(overlap, noise, unseen, outlier, track, component)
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
def _weigh_overlap(
    overlap: float, noise: float, unseen: float, outlier: float, track: Track, component: Component
) -> None:
    """Update the distance from the footprint, taken as Gaussian, and match the position to its new moments.

    The likelihood is `unseen` everywhere, but that where the target would show it is the fit of the reading.
    """
    x, y, extent = component.x, component.y, _OVERLAP_RANGE * track.radius
    dx, dy = x.position - track.x.position, y.position - track.y.position
    offset, spread = squared(dx, dy), x.cov.pp + y.cov.pp  # px²
    # The distance's mean and variance are exact for a component on the footprint, and for one far from it.
    variance = spread * (0.5 - (math.pi / 4 - 0.5) * spread / (spread + offset))
    mean, sigma = math.sqrt(offset + spread - variance), math.sqrt(variance)
    if mean - extent > 2.0 * sigma:
        component.weight *= unseen + outlier
        return
    reading_variance, innovation = (noise * extent) ** 2, (1.0 - overlap) * extent - mean
    gain = variance / (variance + reading_variance)
    near_mean, near_variance = mean + gain * innovation, gain * reading_variance
    fit = 1.0 / (1.0 + innovation**2 / (16.0 * (variance + reading_variance)))  # its 8th power is nearly Gaussian
    near = math.sqrt(1.0 - gain) * fit**8 * _chance_below(extent - near_mean, math.sqrt(near_variance))
    inside, inside_mean = unseen * _chance_below(extent - mean, sigma), min(mean, _MEAN_INSIDE * extent)

    likelihood = unseen + outlier + component.visibility * (near - inside)
    share = component.visibility / likelihood
    component.weight *= likelihood
    component.visibility = share * (unseen + outlier + near - inside)
    shift = share * (near * (near_mean - mean) - inside * (inside_mean - mean))
    growth = share * near * (near_mean**2 + near_variance - offset - spread)
    growth -= share * inside * min((_MEAN_INSIDE * extent) ** 2 - offset - spread, 0.0)
    stretch = shift * 0.5 * spread / (variance * mean)
    ratio = clip(1.0 + (growth - offset * stretch * (2.0 + stretch)) / spread, 1 / _MOST_RESCALING, _MOST_RESCALING)
    kalman.match_position(x, stretch * dx, ratio)
    kalman.match_position(y, stretch * dy, ratio)


@inline_kernel
def _chance_below(distance: float, sigma: float) -> float:
    """Nearly the normal distribution function at `distance` / `sigma`."""
    return share_before(distance / (2.0 * sigma))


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
    total = 0.0
    for component in components:
        total += component.weight
    track.x, track.y, so_far = components[0].x, components[0].y, 0.0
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
