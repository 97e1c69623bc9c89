"""Time this checkout beside another, in turns within one run. Both use this Python's libraries.

python scripts/benchmarks/time_checkouts.py OTHER_CHECKOUT [first-wait] [steps] [--rounds N]
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Literal

import numpy as np
from cyclopts import run
from timing import time_in_turns

HERE = Path(__file__).resolve().parents[2]
FIRST_STEP = (
    "import gymnasium as gym; "
    "env = gym.make('attention_env:attention_env/Attention-v0', scenario='{}'); env.reset(); env.step(0)"
)
COMPARE = "from attention_env.cli import main; main(['compare', '{}'])"
FIRST_WAITS = {
    **{f"first step of {name}": FIRST_STEP.format(name) for name in ("three-straight", "occluders", "plaza")},
    "compare occluders": COMPARE.format("occluders"),
}
SCENARIOS = ("three-straight", "manoeuvres", "saccades", "occluders", "search", "flocks", "plaza")
SCENES = (1, 1024)
STEPS_A_CALL = 10_000  # at least, so that the message to the worker costs nothing beside them


def main(other: Path, /, *parts: Literal["first-wait", "steps"], rounds: int | None = None) -> None:
    """Print each checkout's median, and the median and range of the rounds' ratios.

    Parameters
    ----------
    other
        The folder that holds the other version's attention_env.
    parts
        By default, both.
    rounds
        By default, 3 for the first wait and 15 for steps.
    """
    if not (other / "attention_env" / "__init__.py").is_file():
        sys.exit(f"{other} holds no attention_env.")
    checkouts = {"this": HERE, "other": other.resolve()}
    if not parts or "first-wait" in parts:
        first_wait(checkouts, rounds or 3)
    if not parts or "steps" in parts:
        steps(checkouts, rounds or 15)


def first_wait(checkouts, rounds):
    heading("Seconds with no compiled kernels")
    for label, code in FIRST_WAITS.items():
        jobs = {name: partial(run_cold, code, checkout) for name, checkout in checkouts.items()}
        show(label, time_in_turns(jobs, rounds, warm_up=False), ".1f")


def run_cold(code, checkout):
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": folder}
        done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"In {checkout}:\n{done.stderr}")
    return 1


def steps(checkouts, rounds):
    """Each checkout has a process of its own, which waits while the other runs."""
    heading("Steps a second")
    spawn = multiprocessing.get_context("spawn")
    this, other = (ProcessPoolExecutor(1, spawn, import_from, (checkout,)) for checkout in checkouts.values())
    with this, other:
        for scenes in SCENES:
            for scenario in SCENARIOS:
                jobs = {"this": partial(ask, this, scenario, scenes), "other": partial(ask, other, scenario, scenes)}
                seconds = time_in_turns(jobs, rounds, at_least=0.1)
                label = f"{scenario}, {'single' if scenes == 1 else f'{scenes:,} scenes'}"
                show(label, {name: 1 / each for name, each in seconds.items()}, ",.0f")


def import_from(checkout):
    sys.path.insert(0, str(checkout))
    import attention_env

    if Path(attention_env.__file__).parents[1] != checkout:
        raise ImportError(f"attention_env came from {attention_env.__file__}, not from {checkout}.")


def ask(worker, scenario, scenes):
    return worker.submit(play, scenario, scenes).result()


def play(scenario, scenes):
    episode, done = episode_of(scenario, scenes), 0
    while done < STEPS_A_CALL:
        done += episode()
    return done


@cache
def episode_of(scenario, scenes):
    import episodes  # only now, in the worker, is it known which attention_env to import
    import gymnasium as gym

    if scenes > 1:
        return episodes.batched(scenario, scenes)
    env = gym.make(episodes.ID, scenario=scenario)
    env.reset(seed=0)
    return episodes.single(env, env.unwrapped.task_spec.slots)


def heading(title):
    print(f"{title:34}{'this':>12}{'other':>12}  this / other")


def show(label, readings, style):
    low, ratio, high = np.percentile(readings["this"] / readings["other"], [0, 50, 100])
    cells = "".join(f"{np.median(each):12{style}}" for each in readings.values())
    print(f"  {label:32}{cells}  {ratio:.2f} ({low:.2f} to {high:.2f})", flush=True)


if __name__ == "__main__":
    run(main)
