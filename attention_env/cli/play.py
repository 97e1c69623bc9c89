"""The `play` command."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

Layer = Literal["truth", "trails", "panel", "components", "saliency", "foveated"]


def command(
    scenario: str = "occluders",
    /,
    *,
    policies: Annotated[list[str] | None, Parameter(name="--policy")] = None,
    filters: Annotated[list[str] | None, Parameter(name="--filter")] = None,
    seed: int = 0,
    split: Literal["train", "validation", "test", "all"] = "test",
    action: Literal["target", "region", "both", "point"] | None = None,
    perception: Literal["analytic", "pixels"] | None = None,
    frames: int | None = None,
    columns: str | None = None,
    sample: bool = False,
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    record: Path | None = None,
    overwrite: bool = False,
    fps: float | None = None,
    size: tuple[int, int] | None = None,
    show: list[Layer] | None = None,
    hide: list[Layer] | None = None,
) -> None:
    """Watch policies side by side, play against them, or record them. In the window, H lists the keys.

    Parameters
    ----------
    scenario
        A bundled name, a scenario file or a file of recorded trajectories.
    policies
        A name, a policy file, module:name, or human to play with the mouse. Up to four; max-uncertainty by default.
    filters
        kalman, mixture or file.py:Name, if not the scenario's own. Repeat it to show each policy under each filter.
    seed
        The episode, as compare numbers them.
    split
        Which worlds the seed picks from.
    action
        What the policies choose, if not the scenario's own.
    perception
        How targets are sensed, if not the scenario's own.
    frames
        The episode's length, if not the scenario's own.
    columns
        A trajectory file's columns by name or position, such as frame=1,id=2,x=3,y=4, if they are not recognised.
    sample
        Draw a stochastic policy's actions at random, not its likeliest. A seed always gives the same draws.
    settings
        Any scenario key as KEY=VALUE, such as periphery.enabled=false. May be repeated.
    record
        Write a .gif, .mp4 or .webm file and open no window.
    overwrite
        Replace an existing recording.
    fps
        Frames a second: 15 by default, 5 for a human, and less for a very short episode.
    size
        Width and height in pixels, such as --size 1920 1080.
    show
        Start with this layer on. May be repeated.
    hide
        Start with this layer off. May be repeated.
    """
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from attention_env.cli.bars import frame_bar
    from attention_env.common.output import printable
    from attention_env.playback import play
    from attention_env.scenario.files import parse_changes

    games = play(
        scenario,
        policies or "max-uncertainty",
        filters=filters,
        seed=seed,
        split=split,
        columns=columns,
        sample=sample,
        record=record,
        overwrite=overwrite,
        fps=fps,
        size=size,
        show=show or (),
        hide=hide or (),
        progress=lambda frames: frame_bar("Recording", frames),
        **parse_changes(settings or (), {"action": action, "perception": perception, "frames": frames}),
    )
    if record:
        print(f"Wrote {printable(str(record))}")
    for game in games:
        table = Table(*game.heading, title=game.title)
        for row in game.rows:
            table.add_row(*map(Text, row))
        Console().print(table)
