"""The `train` command."""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter


def command(
    *scenarios: str,
    out: Path,
    recipe: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seeds: Annotated[list[int] | None, Parameter(name="--seed")] = None,
    start_from: str | None = None,
    hide: list[str] | None = None,
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    resume: bool = False,
    overwrite: bool = False,
    jobs: int = 1,
    cluster: str | None = None,
) -> None:
    """Train an attention policy, and keep the one that does best on validation seeds.

    Parameters
    ----------
    scenarios
        Bundled names, groups, random families, scenario files or files of recorded trajectories.
    out
        The run's folder, which other commands then take as --policy.
    recipe
        A TOML file of settings, or learned for those of the shipped policy. Flags override it.
    steps
        Stop after this many frames, over all scenes.
    minutes
        Stop after this long.
    seeds
        Repeat it for one run a seed, each in OUT/seed-N.
    start_from
        A trained policy to go on from: learned, an ONNX file or a run's folder.
    hide
        A column of the observation that the policy must do without. May be repeated.
    settings
        Any recipe key as KEY=VALUE, such as width=96 or changes.periphery.enabled=false. May be repeated.
    resume
        Go on with the run in OUT.
    overwrite
        Replace the run in OUT.
    jobs
        How many seeds to train at once.
    cluster
        The address of a Dask scheduler to train them on instead.
    """
    from attention_env.common.errors import InputError, needing_extra
    from attention_env.evaluation.sweep import Failure
    from attention_env.scenario.changes import parse_changes

    with needing_extra("train"):
        from attention_env.training import Recipe, train, train_seeds
        from attention_env.training.display import live_display, outcome

    several = seeds if seeds and len(seeds) > 1 else []
    flags = {"steps": steps, "minutes": minutes, "start_from": start_from, "hide": hide, "seed": seeds and seeds[0]}
    asked: dict[str, Any] = parse_changes(settings or (), flags | {"scenarios": scenarios or None}, Recipe)
    asked |= {"out": out, "recipe": recipe, "resume": resume, "overwrite": overwrite}
    failures = []
    try:
        if several or cluster or jobs != 1:
            for folder, result in train_seeds(seeds=several, jobs=jobs, cluster=cluster, **asked):
                if isinstance(result, Failure):
                    failures.append(f"{folder} failed: {result.message}")
                else:
                    print(outcome(folder, result), flush=True)
        else:
            with live_display() as report:
                progress = train(report=report, **asked)
            print(outcome(out, progress))
    except KeyboardInterrupt:
        print("attention-env: stopped. To go on, repeat the command with --resume.", file=sys.stderr)
        sys.exit(130)
    if failures:
        raise InputError("\n".join(failures))
