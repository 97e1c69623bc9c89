"""What a network is told of each place that it could look at, worked out from the observation alone.

Nothing here is learned, and training and trained policies share it. So a change to any feature makes every policy file
wrong: raise `trained.FORMAT` with it. The candidates are all slots, then a shortlist of cells.
"""

from typing import Any, NamedTuple

import numpy as np

from attention_env.numerics.jit import Array, entry_kernel, kernel, specialised
from attention_env.observer.layout import COLUMNS
from attention_env.observer.observation import Observation
from attention_env.policies.features.places import LINKS, PLACE_FEATURES, describe_place, draw_maps, take_best_cell
from attention_env.policies.features.tracks import TRACK_FEATURES, describe_tracks
from attention_env.policies.features.view import USUAL_COUNT, View, new_view, put, read_scene

_GAZE_COLUMNS = tuple(
    COLUMNS["gaze"].index(name)
    for name in (
        *("travelling", "since_search", "speed_limit", "reach", "attended_reach", "falloff", "noise"),
        *("periphery", "labelled", "cutoff"),
    )
)
_SURPRISE = COLUMNS["tracks"].index("surprise")
OWN_FEATURES, SHARED_FEATURES = TRACK_FEATURES + PLACE_FEATURES, len(_GAZE_COLUMNS) + 3


class Features(NamedTuple):
    """Arrays, or tensors in training. All but `choices` are float32, and are the network's inputs."""

    own: Any  # (scenes, candidates, OWN_FEATURES)
    shared: Any  # (scenes, SHARED_FEATURES)
    links: Any  # (scenes, candidates * LINKS, slots): how much each track bears on each candidate
    mask: Any  # (scenes, slots)
    choices: Any  # (scenes, candidates) int64: a slot, or the number of slots plus a cell


def describe(observation: Observation, grid: tuple[int, int], shortlist: int) -> Features:
    """Nothing checks that the arrays are contiguous float32 of the right shapes. `grid` is (columns, rows)."""
    scenes, slots = observation.mask.shape
    candidates = slots + min(shortlist, grid[0] * grid[1])
    own = np.zeros((scenes, candidates, OWN_FEATURES), np.float32)
    shared = np.empty((scenes, SHARED_FEATURES), np.float32)
    links = np.zeros((scenes, candidates * LINKS, slots), np.float32)
    choices = np.empty((scenes, candidates), np.int64)
    arguments = observation, new_view(slots, observation.scenery.shape[1], *grid), own, shared, links, choices
    specialised(_describe, *arguments)(*arguments)
    return Features(own, shared, links, observation.mask, choices)


@entry_kernel
def _describe(observation: Observation, view: View, own: Array, shared: Array, links: Array, choices: Array) -> None:
    slots, candidates = len(view.mask), choices.shape[1]
    for scene in range(len(own)):
        read_scene(observation, scene, view)
        _describe_whole(observation.gaze[scene], observation.tracks[scene], view, shared[scene])
        describe_tracks(observation.tracks[scene], view, own[scene])
        draw_maps(observation.cells[scene], view, candidates > slots)
        for candidate in range(candidates):
            if candidate < slots:
                choices[scene, candidate], x, y = candidate, view.x[candidate], view.y[candidate]
            else:
                cell, x, y = take_best_cell(view)
                choices[scene, candidate] = slots + cell
            if candidate >= slots or view.mask[candidate]:
                row, bearing = own[scene, candidate, TRACK_FEATURES:], links[scene, candidate * LINKS :]
                describe_place(observation.cells[scene], view, x, y, candidate >= slots, row, bearing)


@kernel
def _describe_whole(gaze: Array, tracks: Array, view: View, row: Array) -> None:
    count, doubt, surprise = view.whole[0].count, 0.0, 0.0
    for slot in range(len(tracks)):
        doubt += view.mask[slot] * view.doubt[slot]
        surprise += view.mask[slot] * tracks[slot, _SURPRISE]
    for place in range(len(_GAZE_COLUMNS)):
        row[place] = gaze[_GAZE_COLUMNS[place]]
    put(row, len(_GAZE_COLUMNS), (count / (count + USUAL_COUNT), doubt / max(count, 1.0), surprise / max(count, 1.0)))
    for place in range(len(row)):
        row[place] = 2.0 * row[place] - 1.0
