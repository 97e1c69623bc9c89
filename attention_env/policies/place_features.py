"""What a network is told of the place of each candidate, and which cells are candidates. See `features`."""

import math

import numpy as np

from attention_env.numerics.geometry import clip, squared
from attention_env.numerics.jit import entry_kernel, inline_kernel
from attention_env.numerics.records import Array
from attention_env.policies.track_features import PLACE_AT, USUAL_COUNT, clearance_at, squash

LINKS = 3
MEASURED, NEAR_GOAL, ON_THE_WAY = range(LINKS)
SALIENCY, WAITED = range(2)  # a cell's columns
_GOAL_RANGE, _WAY_RANGE = 60.0, 100.0  # px at which a link to a track is halved
_SPOTLIGHT_FALLOFF = 2.0  # px: a spotlight measures one thing, like a very narrow fovea
_BLIND_BEYOND = 25.0  # falloffs
_TRACK_SALIENCY = 0.7  # what one track in view explains of its cell's saliency


@entry_kernel
def map_tracks(gazes: Array, slots: int, candidates: Array, across: Array, expected: Array) -> None:
    """Add to each cell the share of each track that should show in it."""
    scenes, rows, columns = expected.shape
    for scene in range(scenes):
        width, height = gazes[scene].width, gazes[scene].height
        for slot in range(slots):
            track = candidates[scene, slot]
            if track.shows != 0.0:
                x, y, sharpness = track.x, track.y, 0.5 / (math.sqrt(track.error) + 1.0)
                for column in range(columns):
                    across[column] = _share_in(column, width, columns, x, sharpness)
                for row in range(rows):
                    down = track.shows * _share_in(row, height, rows, y, sharpness)
                    if down != 0.0:
                        for column in range(columns):
                            expected[scene, row, column] += down * across[column]


@entry_kernel
def shortlist_cells(
    version: int,
    gazes: Array,
    cells: Array,
    expected: Array,
    slots: int,
    across: Array,
    appeals: Array,
    candidates: Array,
    choices: Array,
) -> None:
    """Cells appeal if they are likely to hold a newcomer, or if a fovea there would cover uncertain tracks.

    From version 2, every other place goes by the first reason alone, so that a fovea can always search.
    """
    (scenes, rows, columns), appeal, to_search = expected.shape, appeals[0], appeals[1]
    for scene in range(scenes):
        gaze = gazes[scene]
        width, height, falloff = gaze.width, gaze.height, gaze.falloff
        for cell in range(len(appeal)):
            appeal[cell] = 0.0
        for slot in range(slots):
            track = candidates[scene, slot]
            if falloff > 0.0 and track.worth != 0.0:
                x, y = track.x, track.y
                for column in range(columns):
                    across[column] = _cover(centre(column, width, columns) - x, falloff)
                for row in range(rows):
                    down, covered = (
                        track.worth * _cover(centre(row, height, rows) - y, falloff),
                        appeal[row * columns :],
                    )
                    for column in range(columns):
                        covered[column] += down * across[column]
        most = 0.0
        for cell in range(len(appeal)):
            most = max(most, appeal[cell])
        for row in range(rows):
            for column in range(columns):
                cell = row * columns + column
                waited = cells[scene, cell, WAITED]
                excess = unexplained(cells[scene, cell, SALIENCY], expected[scene, row, column])
                newcomer, tie_break = excess * (0.6 + waited) + 0.1 * waited, 1e-3 * waited - 1e-6 * cell
                appeal[cell] = (1.0 - gaze.labelled) * newcomer + 0.3 * appeal[cell] / (most + 1e-6) + tie_break
                to_search[cell] = newcomer + tie_break

        for place in range(slots, candidates.shape[1]):
            best, ranked = 0, appeals[1 if version > 1 and not gaze.labelled and (place - slots) % 2 else 0]
            for cell in range(len(ranked)):
                if ranked[cell] > ranked[best]:
                    best = cell
            appeal[best] = to_search[best] = -math.inf
            choices[scene, place], chosen = slots + best, candidates[scene, place]
            chosen.x, chosen.y = centre(best % columns, width, columns), centre(best // columns, height, rows)


@entry_kernel
def describe_places(
    gazes: Array,
    cells: Array,
    mask: Array,
    scenery: Array,
    expected: Array,
    candidates: Array,
    own: Array,
    links: Array,
) -> None:
    """What a look at each candidate would measure, and what the grid shows there."""
    (scenes, rows, columns), slots = expected.shape, mask.shape[1]
    for scene in range(scenes):
        gaze, count, most_worth, most_unexplained = gazes[scene], 0.0, 0.0, 0.0
        for slot in range(slots):
            count += mask[scene, slot]
            most_worth = max(most_worth, candidates[scene, slot].worth)
        for row in range(rows):
            for column in range(columns):
                excess = unexplained(cells[scene, row * columns + column, SALIENCY], expected[scene, row, column])
                most_unexplained = max(most_unexplained, excess)
        crowding, falloff = USUAL_COUNT / max(count, USUAL_COUNT), gaze.falloff or _SPOTLIGHT_FALLOFF
        farthest, goal_x, goal_y = (
            min(gaze.reach, _BLIND_BEYOND * falloff) ** 2,
            gaze.goal_x - gaze.x,
            gaze.goal_y - gaze.y,
        )

        for place in range(candidates.shape[1]):
            if place < slots and not mask[scene, place]:
                continue
            x, y = candidates[scene, place].x, candidates[scene, place].y
            dx, dy = x - gaze.x, y - gaze.y
            distance = math.sqrt(squared(dx, dy)) + 1e-3
            share = min(gaze.speed_limit / distance, 1.0)  # of the way that the gaze would get
            landing_x, landing_y, link = gaze.x + share * dx, gaze.y + share * dy, place * LINKS
            measured = removed = 0.0  # how many tracks the look would measure, and their worth
            for slot in range(slots):
                if mask[scene, slot]:
                    track, weight = candidates[scene, slot], crowding * mask[scene, slot]
                    from_goal, apart = (
                        squared(x - track.x, y - track.y),
                        squared(landing_x - track.x, landing_y - track.y),
                    )
                    links[scene, link + NEAR_GOAL, slot] = weight * _GOAL_RANGE**2 / (_GOAL_RANGE**2 + from_goal)
                    links[scene, link + ON_THE_WAY, slot] = weight * 0.5 * _WAY_RANGE**2 / (_WAY_RANGE**2 + apart)
                    if apart < farthest:
                        away, odds = math.sqrt(apart), max(track.error / (2.0 * gaze.noise + 1e-6), 1e-6)
                        gain = odds / (odds + math.exp(np.float32(2.0 * away / falloff))) * min(gaze.reach - away, 1.0)
                        links[scene, link + MEASURED, slot] = gain
                        measured, removed = measured + gain, removed + gain * track.worth

            row, column = _index(y, gaze.height, rows), _index(x, gaze.width, columns)
            saliency, tracked = cells[scene, row * columns + column, SALIENCY], expected[scene, row, column]
            features = (
                1.0 if place >= slots else 0.0,
                share,
                2.0 * squash(distance / (gaze.speed_limit + 1e-3), 2.0),  # frames of travel
                (dx * goal_x + dy * goal_y) / (distance * (math.sqrt(squared(goal_x, goal_y)) + 1.0)),  # a cosine
                2.0 * squash(removed, most_worth + 1e-6),
                squash(measured, 2.0),
                squash(min(gaze.width / 2 - abs(x), gaze.height / 2 - abs(y)), 30.0),  # to the scene's edge
                squash(clearance_at(scenery[scene], x, y), 15.0),
                2.0 * saliency,
                2.0 * cells[scene, row * columns + column, WAITED] - 1.0,
                min(tracked, 2.0),
                4.0 * unexplained(saliency, tracked),
                4.0 * most_unexplained,
            )
            for index in range(len(features)):
                own[scene, place, PLACE_AT + index] = features[index]


@inline_kernel
def unexplained(saliency: float, tracks: float) -> float:
    return max(saliency - _TRACK_SALIENCY * tracks, 0.0)


@inline_kernel
def centre(index: int, side: float, count: int) -> float:
    return (index + 0.5) * (side / count) - side / 2


@inline_kernel
def _index(position: float, side: float, count: int) -> int:
    return min(max(int((position + side / 2) / (side / count + 1e-6)), 0), count - 1)


@inline_kernel
def _share_in(index: int, side: float, count: int, position: float, sharpness: float) -> float:
    return clip(0.5 + (side / count / 2 - abs(centre(index, side, count) - position)) * sharpness, 0.0, 1.0)


@inline_kernel
def _cover(offset: float, falloff: float) -> float:
    return 1.0 / (1.0 + (offset / (2.0 * falloff + 1.0)) ** 4)
