"""Wall time of each command, with no compiled kernels and then with them: python scripts/benchmark_commands.py"""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def seconds(command, folder, cache):
    program, *arguments = shlex.split(command)
    environment, start = os.environ | {"NUMBA_CACHE_DIR": cache}, time.perf_counter()
    words = [Path(sys.executable).with_name(program), *arguments]
    subprocess.run(words, cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    print(" cold  warm (s; warm is the median of three)")
    for command in COMMANDS:
        cache = tempfile.mkdtemp(dir=folder)
        cold, *warm = (seconds(command, folder, cache) for _ in range(4))
        print(f"{cold:5.1f} {statistics.median(warm):5.2f} {command}", flush=True)
