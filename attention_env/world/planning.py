"""Turns a scenario into the arrays that the world's kernels read."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from attention_env.common.errors import InputError
from attention_env.numerics.jit import Array, Record
from attention_env.scenario import COLOURS, SHAPES, Change, Recording, Scenario, Scene, Span, Split, Targets
from attention_env.scenario.spans import fixed
from attention_env.world.state import NEVER, Blueprint, Laws, Plan, SceneryBlueprint, ScriptedChange, Sighting

# Shares of the frames in which somebody is present, so that a policy is never scored on what it trained on.
RECORDING_PARTS = {"train": (0.0, 0.55), "validation": (0.55, 0.7), "test": (0.7, 1.0), "all": (0.0, 1.0)}
_SHORTEST_WINDOW = 50  # frames; a short recording gives up a choice of windows before it goes below this


def make_plan(scenario: Scenario, split: Split) -> Plan:
    scene, recording = scenario.spec.scene, scenario.recording
    kinds = scenario.targets
    sightings, windows, frames = Sighting.zeros(0), np.zeros(0, np.int64), scenario.frames
    if recording:
        kinds = (Targets(count=fixed(recording.fit.slots), radius=fixed(recording.radius or recording.fit.radius)),)
        starts, frames = recording_windows(scenario, split)
        sightings, windows = _sightings(recording), np.searchsorted(recording.trajectories.frame, starts)
    laws = Laws.one(
        frames=frames,
        width=scene.width,
        height=scene.height,
        bounces=scene.edge == "bounce",
        leaves=scene.edge == "leave",
        accelerates=scene.motion == "constant-acceleration",
        occlusion=scene.occlusion,
        hidden_above=scene.hidden_above,
        largest_radius=max((kind.radius.high for kind in kinds), default=0),
        has_scenery=scenario.most_scenery > 0,
        recorded=recording is not None,
    )
    blueprints: list[dict[str, Any]] = []
    changes: list[dict[str, Any]] = []
    for number, kind in enumerate(kinds):
        script = {"kind": number, "first_change": len(changes), "last_change": len(changes) + len(kind.changes)}
        blueprints.append(_blueprint(kind, scene, scenario.filter.process_noise) | script)
        changes += [_change(change) for change in kind.changes]
    if recording:
        blueprints[0] |= dict.fromkeys(("filter_noise", "filter_noise_y"), scenario.spec.filter.process_noise)
    anywhere = {"x": Span(0, scene.width), "y": Span(0, scene.height)}
    scenery = [anywhere | _given(piece) | {"kind": number} for number, piece in enumerate(scenario.scenery)]
    return Plan(
        laws,
        _one_each(_records(Blueprint, blueprints)),
        _records(ScriptedChange, changes),
        _one_each(_records(SceneryBlueprint, scenery)),
        np.array([scenario.score.relevance.get(colour, 1.0) for colour in COLOURS]),
        sightings,
        windows,
    )


def recording_windows(scenario: Scenario, split: Split) -> tuple[Array, int]:
    """The recorded frames at which an episode may start, and how many frames it lasts."""
    assert scenario.recording
    frame = scenario.recording.trajectories.frame
    occupied = frame[np.flatnonzero(np.diff(frame, prepend=-1))]
    start, stop = (round(share * len(occupied)) for share in RECORDING_PARTS[split])
    part = occupied[start:stop]
    if len(part) < 2:
        raise InputError(
            f"{scenario.name}: {len(occupied)} recorded frames are too few to have a '{split}' part. "
            "Use a longer recording, or the split 'all'."
        )
    length = int(part[-1] - part[0] + 1)
    usual = scenario.frames if "frames" in scenario.model_fields_set else max(length // 2, _SHORTEST_WINDOW)
    frames = min(scenario.frames, usual, length)
    return part[part + frames <= part[-1] + 1], frames


def _sightings(recording: Recording) -> Array:
    trajectories, fit = recording.trajectories, recording.fit
    sightings: Array = Sighting.zeros(len(trajectories.frame))
    sightings["frame"], sightings["slot"], sightings["identity"] = trajectories.frame, fit.slot, trajectories.identity
    sightings["x"], sightings["y"] = ((trajectories.position - fit.origin) * fit.scale).T
    return sightings


def _blueprint(kind: Targets, scene: Scene, filter_noise: float | None) -> dict[str, Any]:
    margin = min(kind.radius.high, scene.width / 2, scene.height / 2)
    told = next(noise for noise in (kind.filter_noise, filter_noise, -1.0) if noise is not None)
    defaults = {
        "x": Span(margin, scene.width - margin),
        "y": Span(margin, scene.height - margin),
        "dies": fixed(NEVER),
        "filter_noise": told,
        "filter_noise_y": told,
    }
    derived = {
        "speed": kind.start_speed,
        "colours": sum(1 << COLOURS.index(colour) for colour in set(kind.colour)),
        "shapes": sum(1 << SHAPES.index(shape) for shape in set(kind.shape)),
        "same_noise_y": kind.process_noise_y is None,
    }
    return defaults | _given(kind) | derived


def _change(change: Change) -> dict[str, Any]:
    return _given(change) | {
        "colour": COLOURS.index(change.colour) if change.colour else -1,
        "shape": SHAPES.index(change.shape) if change.shape else -1,
        "sets_vx": change.vx is not None,
        "sets_vy": change.vy is not None,
    }


def _given(settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings if value is not None}


def _records(kind: type[Record], rows: list[Any]) -> Array:
    records: Array = kind.zeros(len(rows))
    for index, row in enumerate(rows):
        _fill(records[index], row)
    return records


def _fill(record: Any, values: Mapping[str, Any]) -> None:
    for name in values.keys() & set(record.dtype.names):
        record[name] = values[name]


def _one_each(kinds: Array) -> Array:
    """A row for each member that a kind can have."""
    most = kinds["count"]["high"].astype(np.int64)
    members = np.repeat(kinds, most)
    members["rank"] = np.arange(len(members)) - np.repeat(np.cumsum(most) - most, most)
    return members
