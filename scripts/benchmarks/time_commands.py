"""Wall time of each command, with no compiled kernels and then with them.

python scripts/benchmarks/time_commands.py
"""

import os
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import median

FIRST_STEP = "import gymnasium as gym; e = gym.make('attention_env:attention_env/Attention-v0'); e.reset(); e.step(0)"
COMMANDS = (
    "attention-env --help",
    "attention-env list",
    f'python -c "{FIRST_STEP}"',
    "attention-env compare occluders",
    "attention-env compare challenge",
    "attention-env play occluders --record clip.mp4 --overwrite",
    "attention-env track clip.mp4 --overwrite",
    "attention-env saliency clip.mp4 --overwrite",
    "attention-env train occluders --steps 20000 --out run --overwrite",
)


def run(command, folder, cache):
    program, *arguments = shlex.split(command)
    words = [Path(sys.executable).with_name(program), *arguments]
    subprocess.run(words, cwd=folder, env=os.environ | {"NUMBA_CACHE_DIR": cache}, capture_output=True, check=True)
    return 1


def main():
    print(" cold  warm (s; warm is the median of three)")
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS:
            job = partial(run, command, folder, tempfile.mkdtemp(dir=folder))
            cold, warm = median(job, 1, warm_up=False), median(job, 3, warm_up=False)
            print(f"{cold:5.1f} {warm:5.2f} {command}", flush=True)


if __name__ == "__main__":
    main()
