"""How long the marking pages take for a large class, whose results are copies of a small one's.

python tests/benchmarks/review.py [STUDENTS]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "support"))

import lms_downloads as lms
from marking import PEOPLE, Marker, course_in
from msgspec.structs import replace

from autograder.batch.folder import OutputFolder
from autograder.batch.records import _record_name, load_record
from autograder.batch.refresh import refresh
from autograder.batch.roster import ROSTER, load_roster
from autograder.batch.upload import GradebookFile
from autograder.batch.written import MarkedAnswer
from autograder.review.marking import Marking
from autograder.review.server import running

TURNS = 9
# Of 20 students, 14 are right, 3 are wrong, 2 are in review for one reason, and 1 is unreadable.
SHARES = [0] * 14 + [1] * 3 + [2, 3, 4]


def large_class(root, size):
    course = course_in(root)
    course.grade()
    folder, people = OutputFolder(course.out), lms.students(*[{}] * size)
    records = [load_record(folder, each.id) for each in PEOPLE]
    for n, person in enumerate(people):
        record = records[SHARES[n % len(SHARES)]]
        verdict = replace(record.verdict, student=person.id, name=person.name)
        files = {f"results/{person.id}.json": ""}
        folder.store(_record_name(person.id), replace(record, verdict=verdict, files=files))
    ids = {each.id: each.id for each in people}
    gradebook = GradebookFile(lms.canvas_gradebook(people, "small"), "small", None)
    roster = replace(load_roster(folder), students=tuple(ids), ids=ids, gradebook=gradebook)
    folder.store(ROSTER, roster)
    refresh(course.out)
    return course.out


def measure(out):
    marking = Marking(out)
    students, sheet = marking.answers["why"], marking.written
    marks = {x: MarkedAnswer(fingerprint=y, items=("Adds the paths",)) for x, y in students.items()}
    sheet._save(replace(sheet._file, answers={"why": dict(list(marks.items())[TURNS:])}))
    refresh(out)
    targets = [f"review?student={x.student}&problem={x.problem or ''}" for x in marking.queue()]
    name, group = next(iter(marking.groups.items()))
    members = [target.student for target in group]
    steps = {
        "first page": lambda n: ("", None),
        "a review": lambda n: (targets[n], None),
        "an answer": lambda n: (f"answer/why/{n + 1}", None),
        "a rubric": lambda n: ("rubric/why", None),
        f"a group of {len(group)}": lambda n: (f"group/{name}", None),
        "save a score": lambda n: (targets[n], {"score": 1, "reason": "Fair"}),
        "save an answer": lambda n: (f"answer/why/{n + 1}", {"do": "all"}),
        "save a rubric": lambda n: ("rubric/why", {"points-0": 3, "points-1": n / 10}),
        "save the group": lambda n: (f"group/{name}", {"score": 1, "reason": f"No. {n}!"}),
        "first page, after": lambda n: ("", None),
    }
    began = time.perf_counter()
    with running(out) as (address, updater):
        print(f"{'start':20} {time.perf_counter() - began:.2f} s")
        marker = Marker(address)
        for label, step in steps.items():
            times = []
            for path, form in map(step, range(TURNS)):
                if form:
                    form |= {"seen": marker.ask(path).seen}
                    form |= {"student": members} if "group" in path else {}
                began = time.perf_counter()
                assert marker.ask(path, form).status == (303 if form else 200)
                times.append(time.perf_counter() - began)
            print(f"{label:20} median {statistics.median(times):.3f} s, slowest {max(times):.3f} s")
        updater.wait(None)
        marker.save("answer/why/1", do="none")
        began = time.perf_counter()
        updater.wait(None)
        assert not updater.error
        print(f"{'outputs follow':20} {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        measure(large_class(Path(root), int(sys.argv[1]) if sys.argv[1:] else 4000))
