"""A belief in, an observation out."""

from typing import NamedTuple

import numpy as np

from attention_env.glimpse import Glimpse
from attention_env.numerics.geometry import cell_at
from attention_env.numerics.jit import Array, inline_kernel
from attention_env.observer.coding import CELL_CODES, GAZE_CODES, SCENERY_CODES, TRACK_CODES, TYPICAL, encode, scale_of
from attention_env.observer.forecast import visibility_ahead
from attention_env.observer.layout import GazeRow, TrackRow
from attention_env.observer.state import Belief
from attention_env.tracking.state import Model, Track

_TRACK_ROW, _GAZE_ROW = TrackRow.dtype, GazeRow.dtype


class Observation(NamedTuple):
    """float32 arrays of the shapes that `layout.shapes` gives, behind a scene axis."""

    cells: Array
    gaze: Array
    mask: Array
    scenery: Array
    tracks: Array


@inline_kernel
def observe(model: Model, glimpse: Glimpse, belief: Belief, out: Observation, scene: int) -> None:
    values, scale = out.tracks[scene], scale_of(model)
    rows = values.view(_TRACK_ROW)
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        out.mask[scene, slot] = track.alive
        if track.alive:
            _describe_track(model, glimpse, belief, track, rows[slot, 0])
            rows[slot, 0].pursued = slot == belief.gaze.pursued
    _describe_gaze(model, belief, out.gaze[scene].view(_GAZE_ROW)[0])

    flat, typical, seeing = out.cells[scene].flat, CELL_CODES[TYPICAL, 1], np.float32(model.periphery)
    for cell in range(len(belief.unvisited)):
        flat[2 * cell] = glimpse.saliency[cell] * seeing
        flat[2 * cell + 1] = belief.unvisited[cell] / (belief.unvisited[cell] + typical)

    # Scaling comes last: a vector load of values that were only just stored one by one would stall.
    for slot in range(len(belief.tracks)):
        if belief.tracks[slot].alive:
            encode(TRACK_CODES, scale, values[slot])
        else:
            for column in range(TRACK_CODES.shape[1]):
                values[slot, column] = 0.0
    encode(GAZE_CODES, scale, out.gaze[scene])
    for piece in range(len(belief.scenery)):
        box, row = belief.scenery[piece], out.scenery[scene, piece]
        row[0], row[1], row[2], row[3] = box.left, box.top, box.right, box.bottom
        if box.right > box.left:
            encode(SCENERY_CODES, scale, row)


@inline_kernel
def _describe_track(model: Model, glimpse: Glimpse, belief: Belief, track: Track, row: TrackRow) -> None:
    x, y = track.x, track.y
    row.x, row.vx, row.ax, row.y, row.vy, row.ay = x.p, x.v, x.a, y.p, y.v, y.a
    row.var_x, row.var_vx, row.var_ax, row.var_y, row.var_vy, row.var_ay = x.pp, x.vv, x.aa, y.pp, y.vv, y.aa
    row.cov_x_vx, row.cov_x_ax, row.cov_vx_ax = x.pv, x.pa, x.va
    row.cov_y_vy, row.cov_y_ay, row.cov_vy_ay = y.pv, y.pa, y.va
    row.process_noise_x, row.process_noise_y = x.q, y.q
    row.innovation_x, row.innovation_y, row.surprise = x.innovation, y.innovation, track.surprise
    row.age, row.since_seen, row.since_looked = track.age, track.since_seen, track.since_looked
    row.detections, row.misses = track.detections, track.misses
    row.visibility = track.visibility
    row.visibility_in_2 = visibility_ahead(model, belief, track, 2.0)
    row.visibility_in_6 = visibility_ahead(model, belief, track, 6.0)
    row.confidence, row.overlap, row.recent_overlap = track.confidence, track.overlap, track.recent_overlap
    cell = cell_at(model.grid, x.p, y.p)
    row.saliency = glimpse.saliency[cell] if cell >= 0 and model.periphery else 0.0
    row.relevance, row.radius = track.relevance, track.radius
    row.offset_x, row.offset_y = x.p - belief.gaze.x, y.p - belief.gaze.y


@inline_kernel
def _describe_gaze(model: Model, belief: Belief, row: GazeRow) -> None:
    gaze, optics = belief.gaze, model.optics
    row.x, row.y, row.goal_x, row.goal_y, row.travelling = gaze.x, gaze.y, gaze.goal_x, gaze.goal_y, gaze.travelling
    row.speed_limit, row.reach, row.attended_reach = optics.gaze_speed, optics.reach, optics.attended_reach
    row.falloff, row.noise, row.labelled = optics.falloff * optics.fovea, optics.noise, optics.labelled
    row.periphery, row.cutoff, row.since_search = model.periphery, model.cutoff, belief.memory.since_search
    row.width, row.height = model.width, model.height
