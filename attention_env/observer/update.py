"""A glimpse in, a corrected belief out."""

from attention_env.glimpse import NOBODY, Detection, Glimpse
from attention_env.numerics.geometry import Rectangle, cell_at, squared
from attention_env.numerics.jit import Rows, inline_kernel, kernel
from attention_env.observer.state import Belief
from attention_env.tracking import life
from attention_env.tracking.association import associate
from attention_env.tracking.state import Model, Track


@kernel
def forget(model: Model, scenery: Rows[Rectangle], belief: Belief) -> None:
    """Start afresh: no tracks, this scenery, and the gaze at the centre."""
    gaze, memory = belief.gaze, belief.memory
    gaze.x = gaze.goal_x = model.width / 2
    gaze.y = gaze.goal_y = model.height / 2
    gaze.pursued = gaze.attended = NOBODY
    gaze.travelling = gaze.wasted = memory.has_scenery = False
    memory.tracks_started, memory.since_search = 0, 0.0
    for slot in range(len(belief.tracks)):
        belief.tracks[slot].alive, belief.footprints[slot].owner = False, slot
    for cell in range(len(belief.unvisited)):
        belief.unvisited[cell] = 0.0
    for piece in range(len(scenery)):
        belief.scenery[piece] = scenery[piece]
        memory.has_scenery |= scenery[piece].right > scenery[piece].left


@inline_kernel
def absorb(model: Model, glimpse: Glimpse, everywhere: bool, belief: Belief) -> None:
    """Correct the tracks with the detections of a look, at the gaze or `everywhere`, and note what it missed."""
    unlabelled = False
    for index in range(glimpse.tally.detections):
        detection = glimpse.detections[index]
        if detection.label == NOBODY:
            unlabelled = True
        else:
            life.correct(detection, belief.tracks[detection.label])
    if unlabelled:
        _absorb_unlabelled(model, glimpse, belief)
    gaze = belief.gaze
    on_target = gaze.attended != NOBODY and belief.tracks[gaze.attended].measured
    if everywhere:
        for track in belief.tracks:
            if track.alive and not track.measured:
                life.miss(model, True, track)
    elif not gaze.wasted and (model.optics.fovea or not on_target):
        _note_search(model, glimpse.tally.detections, belief)


@inline_kernel
def acquire(model: Model, glimpse: Glimpse, belief: Belief) -> None:
    """Start tracks from a survey of the whole scene, made before the gaze has looked at this frame."""
    _absorb_unlabelled(model, glimpse, belief)
    for track in belief.tracks:
        life.await_look(track)


@kernel
def _absorb_unlabelled(model: Model, glimpse: Glimpse, belief: Belief) -> None:
    """Pair the unlabelled detections with tracks. Where targets have no identities, the rest start tracks."""
    tracks, detections, count = belief.tracks, glimpse.detections, glimpse.tally.detections
    associate(model.gate, tracks, detections, count)
    for index in range(count):
        slot = detections[index].label
        if slot != NOBODY and not tracks[slot].measured:
            life.correct(detections[index], tracks[slot])
    for index in range(0 if model.optics.labelled else count):
        # A blur at the fovea's rim may correct a track, but is too vague to start one.
        sharp = detections[index].variance <= model.sharp_variance
        slot = _spare_slot(tracks) if detections[index].label == NOBODY and sharp else NOBODY
        if slot != NOBODY:
            _start(model, detections[index], model.process_noise, model.process_noise, slot, belief)
            detections[index].label = slot


@inline_kernel
def enrol(model: Model, glimpse: Glimpse, belief: Belief) -> None:
    """Start and end the tracks of the labelled targets that have come and gone."""
    for index in range(glimpse.tally.notices):
        notice = glimpse.notices[index]
        if notice.present:
            _start(
                model, notice.sighting, notice.process_noise_x, notice.process_noise_y, notice.sighting.label, belief
            )
            life.await_look(belief.tracks[notice.sighting.label])
        else:
            belief.tracks[notice.sighting.label].alive = False


@kernel
def _start(model: Model, detection: Detection, noise_x: float, noise_y: float, slot: int, belief: Belief) -> None:
    life.start(model, detection, noise_x, noise_y, belief.memory.tracks_started, belief.tracks[slot])
    belief.memory.tracks_started += 1


@kernel
def _spare_slot(tracks: Rows[Track]) -> int:
    """An empty slot or, failing that, the slot of the track that has most often been missing."""
    worst, most = NOBODY, 0
    for slot in range(len(tracks)):
        if not tracks[slot].alive:
            return slot
        if tracks[slot].strikes > most:
            worst, most = slot, tracks[slot].strikes
    return worst


@kernel
def _note_search(model: Model, detections: int, belief: Belief) -> None:
    gaze, optics, grid = belief.gaze, model.optics, model.grid
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        if track.alive and not track.measured:
            apart = squared(track.x.p - gaze.x, track.y.p - gaze.y)
            # A spotlight that returned something else says nothing of a track that it did not attend.
            inside = (optics.fovea or detections == 0) and apart + 4.0 * (
                track.x.pp + track.y.pp
            ) <= optics.reach**2 / 2
            searched = (
                gaze.pursued == NOBODY
                and not gaze.travelling
                and cell_at(grid, track.x.p, track.y.p) == cell_at(grid, gaze.x, gaze.y)
            )
            if slot == gaze.attended or inside or searched:
                life.miss(model, slot == gaze.attended or inside, track)
    for row in range(grid.rows if optics.fovea else 0):
        room = optics.reach**2 / 2 - ((row + 0.5) * grid.cell_height - gaze.y) ** 2
        for column in range(grid.columns if room >= 0.0 else 0):
            belief.unvisited[row * grid.columns + column] *= ((column + 0.5) * grid.cell_width - gaze.x) ** 2 > room
    cell = cell_at(grid, gaze.x, gaze.y)
    if cell >= 0:
        belief.unvisited[cell] = 0.0
