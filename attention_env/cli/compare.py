"""The `compare` command."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from attention_env.cli.bars import bar
from attention_env.common.output import printable

_UNWRAPPED = 10_000  # columns, for output that goes to a file or a pipe


def command(
    *scenarios: str,
    policies: Annotated[list[str] | None, Parameter(name="--policy")] = None,
    filters: Annotated[list[str] | None, Parameter(name="--filter")] = None,
    tune: bool = False,
    episodes: int = 256,
    seed: int = 0,
    split: Literal["train", "validation", "test", "all"] = "test",
    sample: bool = False,
    references: bool = False,
    action: Literal["target", "region", "both", "point"] | None = None,
    perception: Literal["analytic", "pixels"] | None = None,
    scale: float | None = None,
    filter_noise: float | None = None,
    layout: str | None = None,
    columns: str | None = None,
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    out: Path | None = None,
    overwrite: bool = False,
    json: bool = False,
    jobs: int = 1,
    cluster: str | None = None,
) -> None:
    """Rank policies by their tracking error, all on the same episodes.

    Parameters
    ----------
    scenarios
        Bundled names, groups (see `list`), scenario files or files of recorded trajectories.
    policies
        A name, a policy file or module:name. May be repeated. By default, the three baselines and learned.
    filters
        kalman, mixture or FILE.py:NAME. May be repeated, for a table of policies by filters.
    tune
        First tune the baselines and every listed rule on the validation split. --out keeps the settings.
    episodes
        How many for each policy in each scenario.
    seed
        That of the first episode; the others count up from it.
    split
        Which worlds the seeds pick, or which part of a recording.
    sample
        Let policies draw their actions, as in training, in place of taking the likeliest.
    references
        Add two rows that are not policies: the floor, and a greedy chooser that sees the truth.
    action
        What the policies choose, if not the scenario's own.
    perception
        How targets are sensed, if not the scenario's own.
    scale
        Pixels per unit of a recording, if not the fitted one.
    filter_noise
        The process noise that the filter is told, if not the fitted one.
    layout
        A recording's layout, where it cannot be recognised.
    columns
        Which of a recording's columns hold what, by name or by position from 1, such as frame=t,id=2,x=3,y=4.
    settings
        Any scenario key as KEY=VALUE, such as periphery.enabled=false. May be repeated.
    out
        A folder for CSV, JSON and report.html. An interrupted run with the same folder resumes.
    overwrite
        Replace finished results in that folder.
    json
        Print JSON in place of the tables.
    jobs
        How many processes to use.
    cluster
        The address of a Dask scheduler to use instead.
    """
    from rich.console import Console

    from attention_env.evaluation import IncompleteError, compare, report
    from attention_env.policies import BASELINES
    from attention_env.scenario.files import parse_changes

    flags = {"action": action, "perception": perception, "filter.process_noise": filter_noise}
    recording = {"recording.scale": scale, "recording.layout": layout, "recording.columns": columns}
    changes = parse_changes(settings or (), flags | recording)
    failure = None
    with bar("Comparing") as update, redirect_stdout(sys.stderr):  # what a policy prints must not end up in the JSON
        try:
            results = compare(
                scenarios,
                policies or [*BASELINES, "learned"],
                episodes,
                seed,
                split,
                filters=filters,
                tune=tune,
                sample=sample,
                references=references,
                traces=out is not None,
                out=out,
                overwrite=overwrite,
                jobs=jobs,
                cluster=cluster,
                progress=lambda done, total: update(completed=done, total=total),
                **changes,
            )
        except IncompleteError as error:
            results, failure = error.results, error
    if json:
        print(results.to_json())
        for name, info in results.scenarios.items():
            if info.recording:
                print(f"{printable(name)}:", *report.recording_notes(info), sep="\n", file=sys.stderr)
    else:
        report.show(results, Console(width=None if sys.stdout.isatty() else _UNWRAPPED))
    if out:
        print(f"Wrote {out / 'report.html'}, with results.csv and results.json beside it", file=sys.stderr)
        if results.policy_files:
            print(f"The tuned settings are policy files in {out / 'tuned'}", file=sys.stderr)
    if failure:
        raise failure
