"""A belief in, an observation out."""

import math
from typing import NamedTuple

import numpy as np

from attention_env.glimpse import Glimpse, covers
from attention_env.numerics.geometry import cell_at, cell_centre, rectangle_overlap
from attention_env.numerics.jit import as_records, inline_kernel, lazy_kernel
from attention_env.numerics.records import Array, Rows
from attention_env.observer.encoding import (
    CELL_CODES,
    GAZE_CODES,
    SCENERY_CODES,
    TRACK_CODES,
    TYPICAL,
    encode,
    scale_of,
)
from attention_env.observer.layout import GazeRow, TrackRow
from attention_env.scenario.params import Params
from attention_env.tracking.belief import Belief, Track

_TRACK_ROW, _GAZE_ROW = TrackRow.dtype, GazeRow.dtype


class Observation(NamedTuple):
    """float32 arrays of the shapes that `layout.shapes` gives, behind a scene axis."""

    cells: Array
    gaze: Array
    mask: Array
    scenery: Array
    tracks: Array


@inline_kernel
def observe(params: Params, glimpse: Glimpse, belief: Belief, out: Observation, scene: int) -> None:
    values, scale = out.tracks[scene], scale_of(params)
    rows = as_records(values, _TRACK_ROW)
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        out.mask[scene, slot] = track.alive
        if track.alive:
            _describe_track(params, glimpse, belief, track, rows[slot])
            rows[slot].pursued = 1.0 if slot == belief.gaze.pursued else -1.0 if track.claimed else 0.0
    _describe_gaze(params, belief, as_records(out.gaze[scene], _GAZE_ROW)[0])

    flat, typical = out.cells[scene].flat, CELL_CODES[TYPICAL, 1]
    seeing = np.float32(params.periphery.enabled)
    for cell in range(len(belief.since_searched)):
        flat[2 * cell] = glimpse.saliency[cell] * seeing
        flat[2 * cell + 1] = belief.since_searched[cell] / (belief.since_searched[cell] + typical)
    if belief.gaze.sensor.confined:
        _hide_beyond_area(params, belief, rows, out.cells[scene])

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
def _describe_track(params: Params, glimpse: Glimpse, belief: Belief, track: Track, row: TrackRow) -> None:
    x, y = track.x, track.y
    row.x, row.vx, row.ax = x.position, x.velocity, x.acceleration
    row.y, row.vy, row.ay = y.position, y.velocity, y.acceleration
    row.var_x, row.var_vx, row.var_ax = x.cov.pp, x.cov.vv, x.cov.aa
    row.var_y, row.var_vy, row.var_ay = y.cov.pp, y.cov.vv, y.cov.aa
    row.cov_x_vx, row.cov_x_ax, row.cov_vx_ax = x.cov.pv, x.cov.pa, x.cov.va
    row.cov_y_vy, row.cov_y_ay, row.cov_vy_ay = y.cov.pv, y.cov.pa, y.cov.va
    row.process_noise_x, row.process_noise_y = track.process_noise_x, track.process_noise_y
    row.innovation_x, row.innovation_y, row.surprise = track.innovation_x, track.innovation_y, track.surprise
    row.age, row.since_seen, row.since_looked = track.age, track.since_seen, track.since_looked
    row.detections, row.misses = track.detections, track.misses
    row.visibility, row.visibility_in_2, row.visibility_in_6 = (
        track.visibility,
        track.visibility_in_2,
        track.visibility_in_6,
    )
    row.confidence, row.overlap, row.recent_overlap = track.confidence, track.overlap, track.recent_overlap
    cell = cell_at(params.grid, x.position, y.position)
    row.saliency = glimpse.saliency[cell] if cell >= 0 and params.periphery.enabled else 0.0
    row.relevance, row.radius = track.relevance, track.radius
    row.offset_x, row.offset_y = x.position - belief.gaze.x, y.position - belief.gaze.y


@lazy_kernel
def _hide_beyond_area(params: Params, belief: Belief, rows: Rows[TrackRow], cells: Array) -> None:
    """What this sensor cannot cover shows as out of view, or as just searched, so that any policy passes over it."""
    sensor = belief.gaze.sensor
    for slot in range(len(rows)):
        row = rows[slot]
        if belief.tracks[slot].alive:
            inside = rectangle_overlap(
                sensor.area, 0.0, row.x, row.y, 2 * math.sqrt(row.var_x), 2 * math.sqrt(row.var_y)
            )
            row.visibility *= inside
            row.visibility_in_2 *= inside
            row.visibility_in_6 *= inside
    for cell in range(len(cells)):
        x, y = cell_centre(params.grid, cell)
        if not covers(sensor, x, y):
            cells[cell, 0] = cells[cell, 1] = 0.0


@inline_kernel
def _describe_gaze(params: Params, belief: Belief, row: GazeRow) -> None:
    gaze, sensor = belief.gaze, belief.gaze.sensor
    row.x, row.y, row.goal_x, row.goal_y, row.travelling = gaze.x, gaze.y, gaze.goal_x, gaze.goal_y, gaze.travelling
    row.speed_limit, row.reach, row.attended_reach = sensor.gaze_speed, sensor.reach, sensor.attended_reach
    row.falloff, row.noise, row.labelled = sensor.falloff * sensor.fovea, sensor.noise, sensor.labelled
    row.periphery, row.cutoff, row.since_search = params.periphery.enabled, params.cutoff, gaze.since_search
    row.width, row.height = params.width, params.height
