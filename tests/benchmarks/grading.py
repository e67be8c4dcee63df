"""Time `autograder grade` beside nbgrader and Otter, on the same notebooks, in one run.

    python tests/benchmarks/grading.py [RIVALS_BIN]

RIVALS_BIN is the bin folder of an environment with gradcheck, ipykernel, PyTorch, and nbgrader or
otter-grader or both.
The cost of one more notebook is the time from one finished notebook to the next, so start-up
counts for nobody. The graders take turns, since a shared machine's speed drifts. Every figure is
wall time, with feedback written and our confinement on.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from classes import Homework

# The assignment, whether half have a bug, whether the starter's cells are alike, and the rounds.
CLASSES = [
    ("engine", False, False, 3),
    ("engine", False, True, 3),
    ("engine", True, False, 3),
    ("layers", False, False, 1),
    ("modules", False, False, 1),
    ("tensors", False, False, 1),
    ("custom_ops", True, False, 1),
]
AUTOGRADER = Path(sys.executable).with_name("autograder")
OTTER_GRADE = """
import sys, time
from otter.api import grade_submission
for notebook in sys.argv[2:]:
    print(grade_submission(notebook, sys.argv[1], quiet=True).percent, time.time())
"""


def timed(command, cwd=None):
    """Seconds, and what it printed."""
    path = os.pathsep.join([str(Path(command[0]).parent), os.environ["PATH"]])
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start, done.stdout


def grade_command(homework, folder):
    return [AUTOGRADER, "grade", homework.name, folder / "class", "--out", folder / "out"]


def pace(times):
    """The mean time from one finished notebook to the next."""
    return (max(times) - min(times)) / (len(times) - 1)


def pace_of_files(folder, pattern, size):
    times = [path.stat().st_mtime for path in folder.glob(pattern)]
    assert len(times) == size
    return pace(times)


def ours(homework, folder, buggy, size=129):
    homework.write_class(folder / "class", size, buggy)
    timed([*grade_command(homework, folder), "--jobs", "1"])
    with (folder / "out/grades.csv").open() as grades:
        full_marks = sum(row["score"] == row["max_score"] for row in csv.DictReader(grades))
    assert full_marks == (size - size // 2 if buggy else size)
    return pace_of_files(folder, "out/feedback/*.html", size)


def nbgrader(rivals, homework, folder, buggy, size=5):
    def write(path, text):
        path.parent.mkdir(parents=True)
        path.write_text(text)

    write(folder / "source/hw/hw.ipynb", homework.notebook(0))
    for number in range(size):
        write(folder / f"submitted/s{number}/hw/hw.ipynb", homework.notebook(number, buggy))
    for step in ("generate_assignment", "autograde", "generate_feedback"):
        timed([rivals / "nbgrader", step, "hw"], folder)
    outputs = ("autograded/*/hw/hw.ipynb", "feedback/*/hw/hw.html")
    return sum(pace_of_files(folder, pattern, size) for pattern in outputs)


def otter(rivals, homework, folder, buggy, size=5):
    notebooks = sorted(homework.write_class(folder / "class", size, buggy).iterdir())
    (folder / "tests").mkdir()
    for name, test in homework.tests.items():
        (folder / f"tests/{name}.py").write_text(
            f"from otter.test_files import test_case\nOK_FORMAT = False\nname = {name!r}\n"
            f"@test_case(points=1)\ndef test(env):\n    exec({test!r}, env)\n"
        )
    timed([rivals / "otter", "generate"], folder)
    _, printed = timed([rivals / "python", "-c", OTTER_GRADE, "autograder.zip", *notebooks], folder)
    numbers = [float(word) for word in printed.split()]
    assert numbers[0] == 1 and len(numbers) == 2 * size
    return pace(numbers[1::2])


def one_more(grader, homework, buggy):
    with tempfile.TemporaryDirectory() as scratch:
        return grader(homework, Path(scratch), buggy)


def spread(numbers):
    return f"{median(numbers):.0f} ({min(numbers):.0f} to {max(numbers):.0f})"


def side_by_side(rivals):
    print("One more notebook, one job each: the median and range of the rounds")
    installed = [each for each in (nbgrader, otter) if rivals and (rivals / each.__name__).exists()]
    others = {each.__name__: partial(each, rivals) for each in installed}
    for name, buggy, shares_cells, rounds in CLASSES:
        homework, costs = Homework(name, shares_cells), {x: [] for x in ("ours", *others)}
        for _ in range(rounds):
            for grader, grade in {"ours": ours, **others}.items():
                costs[grader].append(1000 * one_more(grade, homework, buggy))
        kind = ("half buggy" if buggy else "all right") + ", shared cells" * shares_cells
        print(f"  {name}, {kind}: {spread(costs['ours'])} ms")
        for rival in others:
            ratios = [theirs / own for theirs, own in zip(costs[rival], costs["ours"], strict=True)]
            print(
                f"    {rival}: {spread(costs[rival])} ms, {spread(ratios)} times ours", flush=True
            )


def memory_of(process):
    with suppress(psutil.Error):  # a worker may end while we look
        return process.memory_full_info().pss
    return 0


def peak_memory(command):
    """Seconds, and the most memory that the command and its children held together."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, sum(map(memory_of, [process, *process.children(recursive=True)])))
            with suppress(psutil.TimeoutExpired):
                process.wait(1)
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def at_scale():
    homework = Homework("engine")
    print(f"Whole engine classes, half buggy, on {len(os.sched_getaffinity(0))} cores")
    for size in (400, 4000):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            homework.write_class(folder / "class", size, buggy=True)
            seconds, memory = peak_memory(grade_command(homework, folder))
            rerun, _ = timed(grade_command(homework, folder))
            index = (folder / "out/index.html").stat().st_size
        print(
            f"  {size}: {seconds:.1f} s ({seconds / size * 1000:.0f} ms each),"
            f" {memory / 2**20:.0f} MB; rerun {rerun:.1f} s; index.html {index / 2**10:.0f} kB",
            flush=True,
        )
    print(f"autograder --help: {min(timed([AUTOGRADER, '--help'])[0] for _ in range(5)):.2f} s")


if __name__ == "__main__":
    side_by_side(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
    at_scale()
