"""Time the trajectory reader beside `pandas.read_csv`, on generated files.

python scripts/benchmarks/time_readers.py
"""

import multiprocessing
import resource
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import counted, time_in_turns

from attention_env.trajectories import read_trajectories

PRESENT, LIFE = 50, 200  # people at once, and the frames for which each stays
LAYOUTS = {  # the columns, and how the file is written
    "eth-ucy": ("frame id x y", {"sep": "\t", "header": False}),
    "mot": ("frame id x y w h one one one", {"header": False}),
    "sdd": ("id x y right bottom frame zero zero one label", {"sep": " ", "header": False}),
    "table": ("frame id x y", {}),
    "table: ; and 1,5, seconds, names": ("time name x y", {"sep": ";", "decimal": ","}),
    "table: dates": ("timestamp id x y", {}),
}


def walkers(rows):
    frame, lane = np.divmod(np.arange(rows), PRESENT)
    person = (frame + 4 * lane) // LIFE * PRESENT + lane
    x, y = np.random.default_rng(0).normal(size=(2, rows // PRESENT, PRESENT)).cumsum(axis=1).reshape(2, rows) + 500
    table = pd.DataFrame({"frame": frame, "id": person, "x": x, "y": y, "right": x + 20, "bottom": y + 40}).round(2)
    clock = {"time": frame / 25, "timestamp": pd.to_datetime(1_700_000_000_000 + 40 * frame, unit="ms")}
    return table.assign(**clock, name="p" + table["id"].astype(str), w=20, h=40, zero=0, one=1, label="Biker")


def measure(read):
    """The least CPU seconds of three reads, and the MB by which they raise a new process's peak memory (on Linux)."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    costs = time_in_turns({"read": counted(read)}, 3, clock=time.process_time, warm_up=False)["read"]
    return min(costs), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1000


def main():
    print(f"{'':34}{'rows':>10}{'file MB':>9}{'CPU s':>7}{'read_csv':>10}{'ratio':>7}{'peak MB':>9}{'read_csv':>10}")
    processes = multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1)
    with processes, tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tracks.txt"
        for rows in (100_000, 1_000_000):
            table = walkers(rows)
            for name, (columns, style) in LAYOUTS.items():
                table[columns.split()].to_csv(path, index=False, **style)
                options = style | {"header": None if "header" in style else 0}
                options |= {"parse_dates": ["timestamp"]} if "timestamp" in columns else {}
                reads = partial(read_trajectories, path), partial(pd.read_csv, path, **options)
                (ours, our_peak), (theirs, their_peak) = (processes.apply(measure, [read]) for read in reads)
                costs = f"{ours:7.2f}{theirs:10.2f}{ours / theirs:7.1f}{our_peak:9.0f}{their_peak:10.0f}"
                print(f"{name:34}{rows:10,}{path.stat().st_size / 1e6:9.0f}{costs}")


if __name__ == "__main__":
    main()
