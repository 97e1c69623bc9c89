"""The tracker's cycle: predict, read the periphery, and update with what a look found and missed."""

import math

import numpy as np

from attention_env.glimpse import NO_SLOT, Glimpse, covers, reset_gaze
from attention_env.numerics.geometry import Rectangle, cell_at, sort_by_x, squared
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.numerics.records import Rows
from attention_env.scenario.params import Params
from attention_env.tracking import filters
from attention_env.tracking.association import associate_clutter
from attention_env.tracking.belief import Belief, position_variance
from attention_env.tracking.management import hit, initiate, mark_unattended, note_miss, review_tracks
from attention_env.tracking.unlabelled import update_unlabelled

_OVERLAP_RATE = 0.5  # the weight of the newest overlap in the running mean
_LEAST_CONFIDENCE = (
    1e-30  # left to fade further, it would turn denormal and slow; as an `if`, the test costs 2% of a step
)


@kernel
def reset_belief(params: Params, scenery: Rows[Rectangle], belief: Belief) -> None:
    """Start afresh: no tracks, this scenery, and the gaze at the centre."""
    memory = belief.memory
    reset_gaze(params, params.sensor, 0, belief.gaze)
    memory.has_scenery = False
    memory.tracks_started = 0
    for slot in range(len(belief.tracks)):
        belief.tracks[slot].alive, belief.footprints[slot].owner = False, slot
    for cell in range(len(belief.since_searched)):
        belief.since_searched[cell] = 0.0
    for piece in range(len(scenery)):
        belief.scenery[piece] = scenery[piece]
        memory.has_scenery |= scenery[piece].right > scenery[piece].left


@inline_kernel
def predict(params: Params, dt: float, belief: Belief) -> None:
    """Carry the belief `dt` frames on."""
    filters.predict(params, dt, belief)
    for track in belief.tracks:
        track.measured = False
        track.age += dt
        track.since_seen += dt
        track.since_looked += dt
    belief.gaze.since_search += dt
    belief.memory.looks = 0
    for cell in range(len(belief.since_searched)):
        belief.since_searched[cell] += np.float32(dt)


@inline_kernel
def apply_births_and_deaths(params: Params, glimpse: Glimpse, belief: Belief) -> None:
    """Start and end the tracks of labelled targets."""
    for index in range(glimpse.counts.events):
        event = glimpse.events[index]
        slot = event.detection.label
        if event.born:
            initiate(params, event.detection, event.process_noise_x, event.process_noise_y, slot, belief)
            mark_unattended(belief.tracks[slot])
        else:
            belief.tracks[slot].alive = False


@lazy_kernel
def initiate_from_survey(params: Params, glimpse: Glimpse, belief: Belief) -> None:
    """Start unlabelled tracks from a look at the whole scene, made before the gaze has looked at this frame."""
    update_unlabelled(params, glimpse, True, belief)
    for track in belief.tracks:
        mark_unattended(track)


@inline_kernel
def forecast(params: Params, belief: Belief) -> None:
    """From the predicted tracks: end the lost ones, lay out the footprints, and judge which are in view."""
    if not params.labelled:
        review_tracks(params, belief.tracks)
    for footprint in belief.footprints:
        track = belief.tracks[footprint.owner]
        footprint.x = track.x.position if track.alive else math.inf
        footprint.y, footprint.radius = track.y.position, track.radius
    sort_by_x(belief.footprints)
    filters.predict_visibility(params, belief)


@inline_kernel
def update_from_periphery(params: Params, dt: float, glimpse: Glimpse, belief: Belief) -> None:
    """Singh 5.1: the periphery can only lower confidence. A measurement restores it."""
    periphery = params.periphery
    decay = periphery.confidence_decay if dt == 1.0 else periphery.confidence_decay**dt
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        if track.alive:
            track.overlap = glimpse.overlap[slot] if periphery.enabled else 1.0
            track.recent_overlap += _OVERLAP_RATE * (track.overlap - track.recent_overlap)
            track.confidence = min(decay * track.confidence, track.overlap) * (track.confidence > _LEAST_CONFIDENCE)
    filters.update_from_overlap(params, glimpse, belief)


@inline_kernel
def update(params: Params, glimpse: Glimpse, everywhere: bool, belief: Belief) -> None:
    """Update the tracks with the detections of a look, at the gaze or `everywhere`, and note what it missed."""
    gaze = belief.gaze
    if params.labelled:
        any_clutter = False
        for index in range(glimpse.counts.detections):
            detection = glimpse.detections[index]
            if detection.label == NO_SLOT:
                any_clutter = True
            else:
                hit(params, detection, detection.label, belief)
        if any_clutter:
            _update_with_clutter(params, glimpse, belief)
    elif everywhere or glimpse.counts.detections or not gaze.idle:
        update_unlabelled(params, glimpse, everywhere, belief)
    on_target = gaze.attended != NO_SLOT and belief.tracks[gaze.attended].measured
    if everywhere:
        _miss_unmeasured(params, belief)
    elif not gaze.idle and (gaze.sensor.fovea or not on_target):
        _note_misses(params, glimpse.counts.detections, belief)
        filters.update_from_misses(params, glimpse, belief)


@lazy_kernel
def _update_with_clutter(params: Params, glimpse: Glimpse, belief: Belief) -> None:
    tracks, detections, count = belief.tracks, glimpse.detections, glimpse.counts.detections
    associate_clutter(params, tracks, detections, count)
    for index in range(count):
        slot = detections[index].label
        if slot != NO_SLOT and not tracks[slot].measured:
            hit(params, detections[index], slot, belief)


@lazy_kernel
def _miss_unmeasured(params: Params, belief: Belief) -> None:
    for track in belief.tracks:
        if track.alive and not track.measured:
            note_miss(track)


@lazy_kernel
def _note_misses(params: Params, detections: int, belief: Belief) -> None:
    """Note the tracks that a look should have found, and the cells that it has searched."""
    gaze, sensor, grid = belief.gaze, belief.gaze.sensor, params.grid
    core = sensor.reach**2 / 2  # px²: so far from the gaze, a look is sure to reach
    # A spotlight that returned something else says nothing of a track that it did not attend.
    saw_all = sensor.fovea or detections == 0
    searching, cell = gaze.pursued == NO_SLOT and not gaze.travelling, cell_at(grid, gaze.x, gaze.y)
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        x, y = track.x.position, track.y.position
        if track.alive and not track.measured and covers(sensor, x, y):
            covered = saw_all and squared(x - gaze.x, y - gaze.y) + 4.0 * position_variance(track) <= core  # by 2σ
            if slot == gaze.attended or covered or (searching and cell_at(grid, x, y) == cell):
                note_miss(track)
    if cell >= 0:
        belief.since_searched[cell] = 0.0
    if sensor.fovea:
        for row in range(grid.rows):
            y = (row + 0.5) * grid.cell_height
            room = core - (y - gaze.y) ** 2
            if room >= 0.0:
                for column in range(grid.columns):
                    x = (column + 0.5) * grid.cell_width
                    if (x - gaze.x) ** 2 <= room and covers(sensor, x, y):
                        belief.since_searched[row * grid.columns + column] = 0.0
