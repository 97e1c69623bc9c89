"""From the user's choices to a window or a recording."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, get_args

from attention_env.common.errors import InputError
from attention_env.common.output import expanded, refuse_existing
from attention_env.drawing import MEMORY, Card
from attention_env.drawing.snapshot import USUAL_LAYERS, Layer
from attention_env.drawing.window import has_display
from attention_env.evaluation.entries import name_policies
from attention_env.evaluation.players import PlayerLike
from attention_env.playback import game
from attention_env.playback.controls import Controls
from attention_env.playback.loop import watch
from attention_env.playback.recording import Progress, record_show
from attention_env.playback.run import Run
from attention_env.playback.show import Show
from attention_env.policies import BASELINES
from attention_env.scenario import ScenarioLike, Split, load_scenario

MOST_PANES = 4
_SIDES = range(240, 4097)  # pixels
_WATCHING_FPS, _PLAYING_FPS = 15.0, 5.0  # a hand is slower than an eye
_SHORTEST_SHOW = 3.0  # s; a throw of 15 frames is slowed to this


def play(
    scenario: ScenarioLike = "occluders",
    policies: PlayerLike | Sequence[PlayerLike] | Mapping[str, PlayerLike] = "max-uncertainty",
    *,
    seed: int = 0,
    split: Split = "test",
    record: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    fps: float | None = None,
    size: tuple[int, int] | None = None,
    show: Collection[Layer] = (),
    hide: Collection[Layer] = (),
    progress: Progress | None = None,
    **changes: Any,
) -> list[Card]:
    """Watch up to four policies on one episode in a window, or `record` them to a GIF, MP4 or WebM file.

    The policy "human" is the mouse. `changes` are any keys of the scenario, such as `action` or `frames`.
    Returns the table of each game that a human played to its end. docs/viewer.md has the rest.
    """
    mouse = game.Mouse()
    chosen = _line_up(policies, mouse)
    played = mouse in chosen.values()
    _check(seed, fps, size, [*show, *hide])
    if record is not None:
        if played:
            raise InputError("A recording is made with no window, so a human cannot play in it. Leave out --record.")
        refuse_existing(expanded(record), overwrite=overwrite)
    task = load_scenario(scenario, **changes)
    if played and task.frames > game.MOST_FRAMES:
        raise InputError(f"A game lasts at most {game.MOST_FRAMES:,} frames. Shorten this one with --frames.")
    if record is None and not has_display():
        raise InputError(
            "There is no display to open a window on. "
            + ("A human needs one to play." if played else "Add --record episode.gif (or .mp4, .webm) to write a file.")
        )

    fps = fps or min(_PLAYING_FPS if played else _WATCHING_FPS, task.frames / _SHORTEST_SHOW)
    kept = game.MOST_FRAMES if record is None else MEMORY
    runs = [
        Run(name, task.changed(action="point") if policy is mouse else task, policy, split, kept)
        for name, policy in chosen.items()
    ]
    layers = ((game.LAYERS if played else USUAL_LAYERS) | set(show)) - set(hide)
    showing = Show(runs, int(seed), layers, task.description)
    if record is not None:
        record_show(showing, expanded(record), fps, size, overwrite, progress)
        return []
    controls = Controls(showing, fps, runs[list(chosen.values()).index(mouse)] if played else None)
    watch(controls, mouse, size)
    return controls.results


def _line_up(policies: Any, mouse: game.Mouse) -> dict[str, PlayerLike]:
    """A human who names no rival meets the baselines."""
    if isinstance(policies, str | list | tuple):
        listed = [policies] if isinstance(policies, str) else list(policies)
        policies = [mouse if each == game.HUMAN else each for each in listed] + [*BASELINES] * (listed == [game.HUMAN])
    named = name_policies(policies)
    if len(named) > MOST_PANES:
        raise InputError(f"At most {MOST_PANES} policies fit side by side, not {len(named)}. Leave some out.")
    return named


def _check(seed: int, fps: float | None, size: tuple[int, int] | None, layers: list[Layer]) -> None:
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if fps is not None and not 0.1 <= fps <= 240:
        raise InputError(f"The frame rate must be from 0.1 to 240 frames a second, not {fps:g}.")
    if size is not None and not (len(size) == 2 and all(side in _SIDES for side in size)):
        raise InputError(f"The size must be a width and a height from {_SIDES[0]} to {_SIDES[-1]} pixels, not {size}.")
    for layer in layers:
        if layer not in get_args(Layer):
            raise InputError(f"There is no layer named {layer!r}: choose from {', '.join(get_args(Layer))}.")
