"""Downloads and gradebooks as each platform writes them, for a class of synthetic students.

A download is a `Tree`: bytes by path. `write_zip` and `write_folder` put one on the disk.
"""

import csv
import io
import zipfile
from dataclasses import dataclass

Tree = dict[str, bytes]


@dataclass(frozen=True)
class Student:
    id: str  # on Canvas and Moodle
    first: str
    last: str
    files: Tree  # empty for a student who handed nothing in
    late: bool = False

    @property
    def name(self):
        return f"{self.first} {self.last}"

    @property
    def username(self):  # on Blackboard and in nbgrader
        return f"user_{self.id}"

    @property
    def sid(self):  # on Gradescope
        return f"00{self.id}77"


def students(*submissions):
    """A student for each tree of files. The first two have the same name; the second is late."""
    names = [("Sample", "Twin"), ("Sample", "Twin"), ("Tëst", "Ñame 名")]
    names += [("Student", f"Number{n}") for n in range(4, len(submissions) + 1)]
    return [
        Student(str(4101 + n), *names[n], files, late=n == 1) for n, files in enumerate(submissions)
    ]


def canvas(people):
    tree = {}
    for student in people:
        name = "".join(filter(str.isalnum, student.last + student.first)).lower()
        prefix = f"{name}{'_LATE' if student.late else ''}_{student.id}"
        for file, data in student.files.items():
            tree[f"{prefix}_{880001 + len(tree)}_{file}"] = data
    return tree


def moodle(people, joint="/"):
    """`joint` is "/" since Moodle 4.1, "_/" before it, and "_" with folders switched off."""
    return {
        f"{student.name}_{student.id}_assignsubmission_file{joint}{file}": data
        for student in people
        for file, data in student.files.items()
    }


def blackboard(people, time="2030-01-15-09-30-00"):
    tree = {}
    for student in _who_submitted(people):
        prefix = f"Homework_1 Backprop_{student.username}_attempt_{time}"
        receipt = f"Name: {student.name} ({student.username})\r\nComments:\r\n\r\nFiles:\r\n"
        for file, data in student.files.items():
            stored = f"{prefix}_{file.replace(' ', '20')}"
            tree[stored] = data
            receipt += f"\tOriginal filename: {file}\r\n\tFilename: {stored}\r\n\r\n"
        tree[f"{prefix}.txt"] = receipt.encode()
    return tree


def brightspace(people, time="Jan 15, 2030 930 AM", joint="/"):
    return {"index.html": b"<p>"} | {
        f"{student.id}-5501 - {student.name} - {time}{joint}{file}": data
        for student in people
        for file, data in student.files.items()
    }


def gradescope(people):
    tree, metadata = {}, "---\n"
    for n, student in enumerate(_who_submitted(people)):
        folder = f"submission_{990001 + n}"
        tree |= inside(folder, student.files)
        metadata += (
            f"{folder}:\n  :submitters:\n  - :name: {student.name}\n    :sid: '{student.sid}'\n"
            f"    :email: {student.username}@example.edu\n"
            "  :created_at: 2030-01-15 09:30:00.000000000 Z\n  :score: 0.0\n  :history: []\n"
        )
    return inside("assignment_5501_export", tree | {"submission_metadata.yml": metadata.encode()})


def nbgrader(people, assignment="ps1"):
    tree = {}
    for student in _who_submitted(people):
        stamp = {"timestamp.txt": b"2030-01-15 09:30:00.000000 UTC"}
        tree |= inside(f"submitted/{student.username}/{assignment}", student.files | stamp)
    return tree


def repos(people):
    tree = {}
    for student in _who_submitted(people):
        tree |= inside(student.username, student.files | {".git/HEAD": b"ref: refs/heads/main\n"})
    return tree


# Each layout's builder, and the attribute of `Student` that becomes `Submission.student`.
LAYOUTS = {
    "canvas": (canvas, "id"),
    "moodle": (moodle, "id"),
    "blackboard": (blackboard, "username"),
    "brightspace": (brightspace, "id"),
    "gradescope": (gradescope, "sid"),
    "nbgrader": (nbgrader, "username"),
    "folder": (repos, "username"),
}


def canvas_gradebook(people, title="engine", points="20.00", grades=None, **style):
    """`grades` are those already given, by id. `style` is that of `to_csv`."""
    headings = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    rows = [
        [*headings, "Quiz 1 (7001)", f"{title} (7002)", "Current Score"],
        ["", "", "", "", "", "", "Manual Posting", ""],
        ["    Points Possible", "", "", "", "", "5.00", points, "(read only)"],
    ]
    for each in people:
        who = [f"{each.last}, {each.first}", each.id, each.sid, each.username, "Section A"]
        rows.append([*who, "4.50", (grades or {}).get(each.id, ""), "90.00"])
    return to_csv(rows, **style)


def canvas_upload(people, grades, title="engine", **style):
    """What should go back for the gradebook above."""
    rows = [["Student", "ID", "SIS User ID", "SIS Login ID", "Section", f"{title} (7002)"]]
    for each in people:
        who = [f"{each.last}, {each.first}", each.id, each.sid, each.username, "Section A"]
        rows += [[*who, grades[each.id]]] if each.id in grades else []
    return to_csv(rows, **style)


ENGLISH = (
    "Participant ",
    "Identifier|Full name|Email address|Status|Grade|Maximum grade|Grade can be changed"
    "|Last modified (submission)|Last modified (grade)|Feedback comments",
)
GERMAN = (
    "Teilnehmer/in",
    "ID|Vollständiger Name|E-Mail-Adresse|Status|Bewertung|Bestwertung"
    "|Bewertung kann geändert werden|Zuletzt geändert (Abgabe)|Zuletzt geändert (Bewertung)"
    "|Feedback als Kommentar",
)


def moodle_worksheet(people, language=ENGLISH, points="20.00", grades=None, **style):
    word, headings = language
    rows = [headings.split("|")]
    for each in people:
        who = [word + each.id, each.name, f"{each.username}@example.edu", "Submitted for grading"]
        grade = (grades or {}).get(each.id, "")
        rows.append([*who, grade, points, "Yes", "Tuesday, 15 January 2030, 9:30 AM", "-", ""])
    return to_csv(rows, **{"encoding": "utf-8-sig", **style})


def to_csv(rows, separator=",", decimal=".", newline="\n", encoding="utf-8"):
    text = io.StringIO()
    for row in rows:
        cells = [c.replace(".", decimal) if c.replace(".", "").isdigit() else c for c in row]
        csv.writer(text, delimiter=separator, lineterminator=newline).writerow(cells)
    return text.getvalue().encode(encoding, errors="replace")


def inside(folder, tree):
    return {f"{folder}/{path}": data for path, data in tree.items()}


def zip_bytes(tree):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in tree.items():
            archive.writestr(path, data)
    return stream.getvalue()


def write_zip(path, tree):
    path.write_bytes(zip_bytes(tree))
    return path


def write_folder(path, tree):
    path.mkdir(parents=True, exist_ok=True)
    for name, data in tree.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)
    return path


def _who_submitted(people):
    return [student for student in people if student.files]
