"""`play`: from the user's choices to a window or a recording."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, get_args

from attention_env.common.errors import InputError
from attention_env.common.output import expanded, refuse_existing
from attention_env.drawing import MEMORY, Canvas, Card, draw, natural_size
from attention_env.drawing.page import scene_share
from attention_env.drawing.snapshot import USUAL_LAYERS, Layer
from attention_env.drawing.window import Window, has_display
from attention_env.evaluation.agents import AgentLike
from attention_env.evaluation.comparison import name_filters, name_policies
from attention_env.media import video_writer
from attention_env.playback.controls import Controls
from attention_env.playback.episode import Playback, Playthrough
from attention_env.playback.game import GAME_LAYERS, HUMAN, MOST_FRAMES, Mouse
from attention_env.policies import BASELINES
from attention_env.scenario import ScenarioLike, Split, load_scenario

import pygame  # isort: skip  # after `drawing`, which silences its greeting

MOST_PANES = 4
_SIDES = range(240, 4097)  # pixels
_WATCHING_FPS, _PLAYING_FPS = 15.0, 5.0  # a hand is slower than an eye
_SHORTEST_PLAYBACK = 3.0  # s; a throw of 15 frames is slowed to this

# Given the number of frames, a block that yields a function to call after each.
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]

_POLLS = 120  # a second
_REPEAT_DELAY, _REPEAT_INTERVAL = 300, 30  # ms, for a key that is held
_REPEATING = ("left", "right", "page up", "page down")


def play(
    scenario: ScenarioLike = "occluders",
    policies: AgentLike | Sequence[AgentLike] | Mapping[str, AgentLike] = "max-uncertainty",
    *,
    filters: Any = None,
    seed: int = 0,
    split: Split = "test",
    sample: bool = False,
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

    The policy "human" is the mouse. Each policy has a pane under each of `filters`: "kalman", "mixture" or your own.
    With `sample`, policies draw their actions, as in `compare`.
    `changes` are any keys of the scenario, such as `action` or `frames`.
    Returns the table of each game that a human played to its end. docs/viewer.md has the rest.
    """
    mouse = Mouse()
    chosen = _line_up(policies, mouse)
    played = mouse in chosen.values()
    named_filters = {"": None} if filters is None else name_filters(filters)
    _check_panes(len(chosen), len(named_filters), played)
    _check(seed, fps, size, [*show, *hide])
    if record is not None:
        if played:
            raise InputError("A recording is made with no window, so a human cannot play in it. Leave out --record.")
        refuse_existing(expanded(record), overwrite=overwrite)
    task = load_scenario(scenario, **changes)
    if played and task.frames > MOST_FRAMES:
        raise InputError(f"A game lasts at most {MOST_FRAMES:,} frames. Shorten this one with --frames.")
    if record is None and not has_display():
        raise InputError(
            "There is no display to open a window on. "
            + ("A human needs one to play." if played else "Add --record episode.gif (or .mp4, .webm) to write a file.")
        )

    fps = fps or min(_PLAYING_FPS if played else _WATCHING_FPS, task.frames / _SHORTEST_PLAYBACK)
    kept = MOST_FRAMES if record is None else MEMORY
    tasks = {name: task if choice is None else task.with_filter(choice) for name, choice in named_filters.items()}
    playthroughs = [
        Playthrough(name, each.changed(action="point") if policy is mouse else each, policy, split, kept, sample, title)
        for name, policy in chosen.items()
        for title, each in tasks.items()
    ]
    layers = ((GAME_LAYERS if played else USUAL_LAYERS) | set(show)) - set(hide)
    playback = Playback(playthroughs, int(seed), layers, task.description)
    if record is not None:
        _record(playback, expanded(record), fps, size, overwrite, progress)
        return []
    controls = Controls(playback, fps, mouse if played else None)
    _watch(controls, size)
    return controls.results


def _line_up(policies: Any, mouse: Mouse) -> dict[str, AgentLike]:
    """A human who names no rival meets the baselines."""
    if isinstance(policies, str | list | tuple):
        listed = [policies] if isinstance(policies, str) else list(policies)
        policies = [mouse if each == HUMAN else each for each in listed] + [*BASELINES] * (listed == [HUMAN])
    return name_policies(policies)


def _check_panes(policies: int, filters: int, played: bool) -> None:
    if played and filters > 1:
        raise InputError("A human plays under one filter. Give --filter once.")
    if (panes := policies * filters) > MOST_PANES:
        asked = f"{panes} ({policies} under each of {filters} filters)" if filters > 1 else panes
        raise InputError(f"At most {MOST_PANES} policies fit side by side, not {asked}. Leave some out.")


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


def _record(
    playback: Playback, path: Path, fps: float, size: tuple[int, int] | None, overwrite: bool, progress: Progress | None
) -> None:
    canvas = Canvas(size or natural_size(playback.page(-1)))
    bar = progress(playback.frames) if progress else nullcontext(lambda: None)
    with video_writer(path, fps, overwrite=overwrite) as write, bar as advance:
        for frame in range(playback.frames):
            draw(canvas, playback.page(frame))
            write(canvas.picture())
            advance()


def _watch(controls: Controls, size: tuple[int, int] | None) -> None:
    """Until the user closes the window."""
    window, clock = Window(page := controls.page(), size), pygame.Clock()
    held = set[str]()
    pygame.key.set_repeat(_REPEAT_DELAY, _REPEAT_INTERVAL)
    try:
        window.show(page)
        while not controls.closed:
            stale = False
            for event in pygame.event.get():
                stale |= event.type != pygame.MOUSEMOTION
                if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                    controls.closed = True
                elif event.type == pygame.MOUSEMOTION:
                    controls.point(scene_share(window.size, page, event.pos))
                elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                    controls.click()
                elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
                    controls.press("z")
                elif event.type == pygame.KEYUP:
                    held.discard(pygame.key.name(event.key))
                elif event.type == pygame.KEYDOWN:
                    if (key := pygame.key.name(event.key)) in _REPEATING or key not in held:
                        controls.press(key)
                    held.add(key)
            if controls.wait(clock.tick(_POLLS) / 1000) or stale:
                window.show(page := controls.page())
    finally:
        window.close()
