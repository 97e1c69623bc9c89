"""Turns a scenario into the arrays that the world's kernels read."""

import numpy as np

from attention_env.common.errors import InputError
from attention_env.numerics.records import Array
from attention_env.scenario import COLOURS, SHAPES, Change, Recording, Scenario, Scene, Scenery, Span, Split, Targets
from attention_env.scenario.params import scene_fields
from attention_env.scenario.spans import fixed
from attention_env.world.state import (
    NEVER,
    UNCHANGED,
    RecordedPosition,
    SceneryPrior,
    ScriptedChange,
    TargetPrior,
    WorldConfig,
    WorldParams,
)

# Shares of the frames in which somebody is present, so that a policy is never scored on what it trained on.
RECORDING_PARTS = {"train": (0.0, 0.55), "validation": (0.55, 0.7), "test": (0.7, 1.0), "all": (0.0, 1.0)}
_SHORTEST_WINDOW = 50  # frames; a short recording gives up a choice of windows before it goes below this


def make_world_config(scenario: Scenario, split: Split) -> WorldConfig:
    scene, recording = scenario.spec.scene, scenario.recording
    tables, filter_noise = scenario.targets, scenario.filter.process_noise
    positions, windows, frames = RecordedPosition.zeros(0), np.zeros(0, np.int64), scenario.frames
    if recording:
        tables = (Targets(count=fixed(recording.fit.slots), radius=fixed(recording.radius or recording.fit.radius)),)
        filter_noise = scenario.spec.filter.process_noise
        starts, frames = recording_windows(scenario, split)
        positions, windows = _recorded_positions(recording), np.searchsorted(recording.trajectories.frame, starts)
    params = WorldParams.from_settings(
        scene,
        **scene_fields(scene),
        frames=frames,
        largest_radius=max((table.radius.high for table in tables), default=0),
        radii_differ=len({end for table in tables for end in table.radius[:2]}) > 1,
        has_scenery=scenario.most_scenery > 0,
        recorded=recording is not None,
    )
    targets = np.array([_target_prior(table, scene, filter_noise) for table in tables], TargetPrior.dtype)
    changes = [_scripted_change(change) for table in tables for change in table.changes]
    script_lengths = [len(table.changes) for table in tables]
    targets["last_change"] = np.cumsum(script_lengths)
    targets["first_change"] = targets["last_change"] - script_lengths
    scenery = np.array([_scenery_prior(table, scene) for table in scenario.scenery], SceneryPrior.dtype)
    return WorldConfig(
        params,
        _one_for_each_member(targets),
        np.array(changes, ScriptedChange.dtype),
        _one_for_each_member(scenery),
        np.array([scenario.score.relevance.get(colour, 1.0) for colour in COLOURS]),
        positions,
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


def _recorded_positions(recording: Recording) -> Array:
    trajectories, fit = recording.trajectories, recording.fit
    positions: Array = RecordedPosition.zeros(len(trajectories.frame))
    positions["frame"], positions["slot"], positions["identity"] = trajectories.frame, fit.slot, trajectories.identity
    positions["x"], positions["y"] = ((trajectories.position - fit.origin) * fit.scale).T
    return positions


def _target_prior(table: Targets, scene: Scene, filter_noise: float | None) -> object:
    margin = min(table.radius.high, scene.width / 2, scene.height / 2)
    told = next(noise for noise in (table.filter_noise, filter_noise, -1.0) if noise is not None)
    return TargetPrior.from_settings(
        table,
        x=table.x or Span(margin, scene.width - margin),
        y=table.y or Span(margin, scene.height - margin),
        speed=table.start_speed,
        dies=table.dies or fixed(NEVER),
        filter_noise=told,
        filter_noise_y=told if table.filter_noise_y is None else table.filter_noise_y,
        same_noise_y=table.process_noise_y is None,
        colours=sum(1 << COLOURS.index(colour) for colour in set(table.colour)),
        shapes=sum(1 << SHAPES.index(shape) for shape in set(table.shape)),
    )[0]


def _scenery_prior(table: Scenery, scene: Scene) -> object:
    return SceneryPrior.from_settings(table, x=table.x or Span(0, scene.width), y=table.y or Span(0, scene.height))[0]


def _scripted_change(change: Change) -> object:
    return ScriptedChange.from_settings(
        change,
        colour=COLOURS.index(change.colour) if change.colour else UNCHANGED,
        shape=SHAPES.index(change.shape) if change.shape else UNCHANGED,
        sets_vx=change.vx is not None,
        sets_vy=change.vy is not None,
    )[0]


def _one_for_each_member(tables: Array) -> Array:
    """From a prior for each table to one for each member that it can have."""
    most = tables["count"]["high"].astype(np.int64)
    tables["table"] = np.arange(len(tables))
    members = np.repeat(tables, most)
    members["rank"] = np.arange(len(members)) - np.repeat(np.cumsum(most) - most, most)
    return members
