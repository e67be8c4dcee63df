"""How long a student waits. Run: python tests/benchmarks/student.py"""

import os
import statistics
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

from student_repos import cloned, fill_in, run_in_kernel, run_pytest, write

RUNS = 5
GOAL_SECONDS = 2.0
GOAL_SECONDS_WITH_A_BUG = 3.0
BUG = ("(upstream * result,)", "(result,)")


def timed(title, folder, *arguments, faults=0):
    """CPU time, of the processes that pytest starts too, says more on a busy machine."""
    walls, cpus = [], []
    for _ in range(RUNS):
        started, before = time.perf_counter(), os.times()
        run = run_pytest(folder, *arguments)
        assert (run.code, len(run.faults)) == (faults, faults), run.output
        walls.append(time.perf_counter() - started)
        cpus.append(sum(os.times()[2:4]) - sum(before[2:4]))
    wall = statistics.median(walls)
    print(f"{title:44} {wall:5.2f} s  ({statistics.median(cpus):.2f} s of CPU)")
    return wall


def check_times(book):
    for cell in book.cells:
        if cell.source.startswith("check("):
            times = cell.metadata.execution
            start, end = times["iopub.status.busy"], times["iopub.status.idle"]
            yield (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def main():
    with tempfile.TemporaryDirectory() as scratch:
        repo = cloned("engine", Path(scratch))
        book = fill_in(repo, "engine")
        finished = timed("pytest on a finished engine notebook", repo)
        buggy = cloned("engine", Path(scratch, "buggy"))
        fill_in(buggy, "engine", *BUG)
        with_a_bug = timed("the same with one bug", buggy, faults=1)
        named = ["--assignment", "engine", "--submission", "engine.ipynb"]
        alone = write(Path(scratch, "alone"), {"engine.ipynb": (repo / "engine.ipynb").read_text()})
        timed("finished, with --assignment (builds the key)", alone, *named)
        other = write(Path(scratch, "other"), {"test_other.py": "def test_other(): pass"})
        timed("an unrelated test, with the plugin", other)
        timed("an unrelated test, without it", other, "-p", "no:gradcheck")
        first, *later = check_times(run_in_kernel(book, repo))
        print(f"check(): {first:.2f} s for the first, then {statistics.median(later):.2f} s")
    return finished >= GOAL_SECONDS or with_a_bug >= GOAL_SECONDS_WITH_A_BUG


if __name__ == "__main__":
    sys.exit(main())
