"""The `train` command."""

import sys
from pathlib import Path
from typing import Annotated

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
    from attention_env import training
    from attention_env.errors import InputError
    from attention_env.evaluation.sweep import Failure
    from attention_env.scenario.changes import parse_changes

    train, train_seeds = training.train, training.train_seeds  # names the extra, if that is missing
    from attention_env.training.display import live_display, outcome

    asked = parse_changes(settings or (), {"steps": steps, "minutes": minutes, "start_from": start_from, "hide": hide})
    training.Recipe(**asked)  # so that a slip in a key cannot be taken for one of the options below
    asked |= {"out": out, "recipe": recipe, "resume": resume, "overwrite": overwrite}
    seeds, failures = seeds or [asked.get("seed")], []  # type: ignore[list-item]
    try:
        if len(seeds) == 1 and not cluster:
            with live_display() as report:
                progress = train(scenarios, report=report, **asked | {"seed": seeds[0]})
            print(outcome(out, progress))
            return
        for folder, result in train_seeds(
            scenarios, seeds=[s or 0 for s in seeds], jobs=jobs, cluster=cluster, **asked
        ):
            if isinstance(result, Failure):
                failures.append(f"{folder} failed: {result.message}")
            else:
                print(outcome(folder, result), flush=True)
    except KeyboardInterrupt:
        print("attention-env: stopped. To go on, repeat the command with --resume.", file=sys.stderr)
        sys.exit(130)
    if failures:
        raise InputError("\n".join(failures))
