"""The CPU time of one more notebook in each part of a Dask cluster, and of 100,000.

Run: python tests/benchmarks/cluster.py
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

import psutil
from classes import Homework
from dask_cluster import dask_cluster
from grading import grade_command, timed

SMALL, LARGE = 40, 400


def cpu_seconds(*processes):
    """With those of their children that have ended, as the judges have after a run."""
    return sum(sum(psutil.Process(process.pid).cpu_times()[:4]) for process in processes)


def costs(homework, size):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        homework.write_class(folder / "class", size, buggy=True)
        with dask_cluster(folder / "cluster") as (address, scheduler, workers):
            before = sum(os.times()[2:4])
            timed([*grade_command(homework, folder), "--scheduler", address])
            return {
                "workers": cpu_seconds(*workers),
                "scheduler": cpu_seconds(scheduler),
                "command": sum(os.times()[2:4]) - before,
            }


if __name__ == "__main__":
    homework = Homework("engine")
    small, large = costs(homework, SMALL), costs(homework, LARGE)
    for part in small:
        each = (large[part] - small[part]) / (LARGE - SMALL)
        print(f"{part}: {each * 1000:.0f} ms; extrapolated, {each * 100_000 / 60:.0f} minutes")
