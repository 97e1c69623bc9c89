"""Fitting a scene to a recording: its scale, the filter's noise, and a slot for each person."""

from dataclasses import dataclass

import numpy as np

from attention_env.common.errors import InputError
from attention_env.trajectories.reader import Trajectories
from attention_env.trajectories.table import Floats, Ints

_MARGIN = 0.04  # of the longer side, at each edge
_NARROWEST = 0.2  # the shorter side over the longer
_HORIZONS = range(2, 11)  # frames for which an attention policy leaves a target alone
_SAMPLE_ROWS = 200_000
_LEAST_SPEED = 1e-2  # px/frame
_LEAST_NOISE = 1e-6  # px^2/frame^4


@dataclass(frozen=True, eq=False)
class SceneFit:
    scale: float  # scene px per file unit
    origin: Floats  # (2,) file units; scene = (position - origin) * scale
    width: float  # px
    height: float  # px
    radius: float  # px
    speed: float  # px/frame, rms per axis
    process_noise: float  # px^2/frame^4, the variance of the constant-velocity model's acceleration
    slot: Ints  # (n,) each row's slot, which an identity keeps for life
    slots: int


def fit_scene(trajectories: Trajectories, *, longest_side: float = 500.0, scale: float | None = None) -> SceneFit:
    """Centre a recording in a scene whose longer side is `longest_side` px, unless `scale` is given."""
    for name, value in (("longest_side", longest_side), ("scale", scale)):
        if value is not None and not 1e-9 <= value <= 1e9:
            raise InputError(f"{name} is {value}, but must be a positive number from 1e-9 to 1e9.")
    low, high = np.reshape(trajectories.bounds, (2, 2))
    extent = high - low
    longer = float(extent.max()) / (1 - 2 * _MARGIN)
    if longer < 1e-12:  # a single point has no size to fit
        longer = longest_side / (scale or 1.0)
    scale = scale or longest_side / longer
    sides = np.maximum(extent + 2 * _MARGIN * longer, _NARROWEST * longer) if extent.any() else np.full(2, longer)
    width, height = (float(f"{side * scale:.12g}") for side in sides)

    by_person = np.argsort(trajectories.identity, kind="stable")
    identity, frame = trajectories.identity[by_person], trajectories.frame[by_person]
    position = (trajectories.position[by_person] - low) * scale
    unbroken = (np.diff(identity) == 0) & (np.diff(frame) == 1)
    velocity = np.diff(position, axis=0)[unbroken]
    speed = max(float(np.sqrt(np.mean(velocity**2))), _LEAST_SPEED) if len(velocity) else 1.0
    noise = _process_noise(position, np.append(0, np.cumsum(~unbroken)))

    entry = np.flatnonzero(np.diff(identity, prepend=-1))
    slot = _assign_slots(frame[entry], np.maximum.reduceat(frame, entry))
    return SceneFit(
        scale=float(scale),
        origin=(low + high - sides) / 2,
        width=width,
        height=height,
        radius=_radius(trajectories, scale, max(width, height)),
        speed=speed,
        process_noise=max((0.1 * speed) ** 2 if noise is None else noise, _LEAST_NOISE),
        slot=slot[trajectories.identity],
        slots=int(slot.max()) + 1,
    )


def _process_noise(position: Floats, run: Ints) -> float | None:
    """The acceleration variance that explains the errors of straight-line prediction; none if runs are too short.

    Carrying the last h frames' motion on for h more misses by x[t+h] - 2 x[t] + x[t-h]. Under the model, with label
    jitter of variance r, that has variance σ² (4h³ - h) / 6 + 6r. Fitting both terms keeps the jitter out of σ².
    """
    centres = np.arange(len(run))
    if len(run) > _SAMPLE_ROWS:
        centres = np.sort(np.random.default_rng(0).choice(len(run), _SAMPLE_ROWS, replace=False))
    measured = []
    for h in _HORIZONS:
        t = centres[(centres >= h) & (centres < len(run) - h)]
        t = t[run[t - h] == run[t + h]]
        if len(t):
            miss = position.take(t + h, axis=0) - 2 * position.take(t, axis=0) + position.take(t - h, axis=0)
            measured.append(((4 * h**3 - h) / 6, np.mean(miss**2), len(t) / h))  # overlapping windows count once
    if not measured:
        return None
    growth, variance, samples = np.transpose(measured)
    without_jitter = float(np.average(variance / growth, weights=samples))
    if len(measured) < 3 or without_jitter < _LEAST_NOISE:
        return without_jitter
    expected = np.maximum(variance, _LEAST_NOISE)
    for _ in range(4):  # a variance's error is in proportion to it, so reweight by the fit
        noise, jitter = np.polyfit(growth, variance, 1, w=np.sqrt(samples) / expected)
        if jitter <= 0:
            return without_jitter
        expected = max(noise, 0) * growth + jitter
    return float(noise)


def _radius(trajectories: Trajectories, scale: float, longer_side: float) -> float:
    """Half the typical box's side; else small enough that typical neighbours do not touch."""
    if trajectories.size is not None and (area := np.median(trajectories.size[:, 0] * trajectories.size[:, 1])) > 0:
        return float(np.clip(np.sqrt(area) / 2 * scale, 0.002 * longer_side, 0.08 * longer_side))
    frame, position = trajectories.frame, trajectories.position
    nearest = []
    for row in np.linspace(0, len(frame) - 1, 256).astype(int):
        begin, end = np.searchsorted(frame, (frame[row], frame[row] + 1))
        if end - begin > 1:
            nearest.append(np.partition(np.hypot(*(position[begin:end] - position[row]).T), 1)[1])
    radius = 0.3 * np.median(nearest) * scale if nearest else np.inf
    return float(np.clip(radius, 0.004 * longer_side, 0.02 * longer_side))


def _assign_slots(first: Ints, last: Ints) -> Ints:
    """Colour intervals of frames with the fewest slots. A newcomer takes the slot that has been free for longest."""
    arrivals, departures = np.argsort(first, kind="stable"), np.argsort(last, kind="stable")
    present = np.arange(1, len(first) + 1) - np.searchsorted(last[departures], first[arrivals])
    slots = int(present.max())
    # The first arrivals open the slots. Each later one follows the next to depart, who has left by then.
    follows = np.empty_like(arrivals)
    follows[arrivals] = np.concatenate([arrivals[:slots], departures[: len(first) - slots]])
    while not np.array_equal(further := follows[follows], follows):
        follows = further
    return arrivals.argsort()[follows]
