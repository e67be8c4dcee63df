import os
import shutil

import msgspec
import pytest
from small_course import DECLARATION, RIGHT, Course, contents, linux_only, notebook, published, run

from autograder.batch.refresh import refresh
from autograder.result import Result

SCORES = {"broken": "", "doubtful": "6", "right": "10", "wrong": "8"}


def test_every_student_has_a_row_a_result_and_a_page(graded):
    assert graded.scores() == SCORES
    assert graded.read("grades.csv").startswith("student,status,score,max_score,square,triple\n")
    for student in SCORES:
        assert msgspec.convert(graded.result(student), Result).student == student
        assert (graded.out / "feedback" / f"{student}.html").is_file()
        assert f"feedback/{student}.html" in graded.read("index.html")


def test_the_seed_stands_in_no_shared_file(graded):
    seed = graded.seed()
    assert not [name for name, data in published(graded.out).items() if seed.encode() in data]
    if os.name == "posix":
        assert (graded.out / ".private-grading").stat().st_mode & 0o077 == 0


def test_a_rerun_with_nothing_changed_changes_nothing(graded):
    before, seed = published(graded.out), graded.seed()
    said = graded.grade()
    assert "4 submissions (4 unchanged). 2 need review.\nReport" in said
    assert "run: autograder review" in said
    assert (published(graded.out), graded.seed()) == (before, seed)


def test_the_key_is_built_again_only_when_a_file_of_the_assignment_changes(tmp_path):
    course, calls = Course(tmp_path, right=RIGHT), tmp_path / "calls"
    course.declare(
        "from pathlib import Path\n"
        "def triple(x):\n"
        f"    Path({str(calls)!r}).touch()\n"
        "    return int(Path(__file__).with_name('factor.txt').read_text()) * x\n"
        + DECLARATION.replace("lambda x: 3 * x", "triple")
    )
    (course.assignment / "factor.txt").write_text("3")
    course.grade()
    calls.unlink()
    course.grade()
    assert not calls.exists() and course.scores() == {"right": "10"}

    (course.assignment / "factor.txt").write_text("4")
    course.grade()
    assert course.result("right")["problems"][1]["status"] == "wrong"


def test_after_changes_to_the_class_the_files_are_those_of_a_fresh_run(graded, tmp_path):
    graded.hand_in("wrong.py", RIGHT)
    (graded.submissions / "doubtful.py").unlink()
    (graded.submissions / "right.py").rename(graded.submissions / "renamed.py")
    handed_in = contents(graded.submissions)
    said = graded.grade()
    assert "3 submissions (1 unchanged)" in said
    assert "taken out of the grades: doubtful; right" in said
    assert graded.scores() == {"broken": "", "renamed": "10", "wrong": "10"}
    assert contents(graded.submissions) == handed_in

    regraded, seed = published(graded.out), graded.seed()
    graded.out = tmp_path / "fresh"
    graded.grade("--seed", seed)
    assert published(graded.out) == regraded


@linux_only
def test_another_isolation_regrades_everyone(graded):
    assert "4 submissions." in graded.grade("--unconfined")
    assert graded.result("right")["confinement"] == "none"


def test_lost_and_damaged_files_are_made_again(graded):
    before = published(graded.out)
    shutil.rmtree(graded.out / "feedback")
    (graded.out / "results" / "wrong.json").write_text("{")
    for stored in (graded.out / ".private-grading").glob("archive/*"):
        stored.write_bytes(b"")
    next((graded.out / ".private-grading").glob("records/*")).write_bytes(b"\0" * 9)
    graded.grade()
    assert published(graded.out) == before


def test_a_rerun_restores_the_copies_for_appeals_without_judging_again(graded):
    archive = graded.out / ".private-grading" / "archive"
    before = contents(archive)
    for name, data in before.items():
        (archive / name).write_bytes(data[:-1])
    (archive / min(before)).unlink()
    assert "Run `grade` again" in run("replay", graded.out, "wrong").refusal()
    assert "(4 unchanged)" in graded.grade()
    assert contents(archive) == before


def test_only_can_be_widened_but_never_discards_marks(tmp_path, graded_once):
    course = Course(tmp_path, right=RIGHT)
    course.grade("--only", "square")
    assert course.seed() != Course(graded_once).seed()  # each folder draws its own
    assert course.read("grades.csv").split() == [
        "student,status,score,max_score,square",
        "right,graded,4,4,4",
    ]
    course.grade()
    assert course.scores() == {"right": "10"}
    before = contents(course.out)
    assert "scores for triple" in course.attempt("--only", "square").refusal()
    assert contents(course.out) == before


def test_another_assignment_is_kept_out_of_the_folder(graded):
    before = contents(graded.out)
    graded.declare(DECLARATION.replace('"small"', '"other"'))
    assert "holds the grades for 'small'" in graded.attempt().refusal()
    assert contents(graded.out) == before


@pytest.mark.parametrize(
    ("settings", "cause"), [("{", "holds the seed"), ('{"format": 2}', "newer gradcheck")]
)
def test_a_seed_that_cannot_be_read_is_never_drawn_afresh(graded, settings, cause):
    (graded.out / ".private-grading" / "settings.json").write_text(settings)
    assert cause in graded.attempt().refusal()


def test_a_folder_that_is_not_ours_is_left_alone(tmp_path):
    course = Course(tmp_path, right=RIGHT)
    course.out.mkdir()
    (course.out / "grades.csv").write_text("last year's")
    assert "not ours" in course.attempt().refusal()
    assert [path.name for path in course.out.iterdir()] == ["grades.csv"]
    assert course.read("grades.csv") == "last year's"


def test_the_output_may_lie_beside_the_students_but_not_among_their_files(graded):
    graded.out = graded.out.rename(graded.submissions / "out")
    assert "4 submissions (4 unchanged)" in graded.grade()
    graded.out = graded.submissions / "right" / "out"
    assert "among the students' files" in graded.attempt().refusal()
    assert not graded.out.parent.exists()


def test_what_was_typed_into_the_grades_is_kept_in_a_copy(graded):
    typed = graded.read("grades.csv").replace("wrong,graded,8", "wrong,graded,9").encode()
    (graded.out / "grades.csv").write_bytes(typed)
    said = graded.grade()
    [copy] = graded.out.glob("grades-edited-*.csv")
    assert copy.read_bytes() == typed and copy.name in said
    assert graded.scores() == SCORES


def test_annotated_notebooks_stay_until_they_are_out_of_date(graded):
    graded.hand_in("late.ipynb", notebook(RIGHT.replace("SLOPE = 3", "SLOPE = 2")))
    said = graded.grade("--notebooks")
    assert "failed" not in said
    assert (
        "No notebook to put feedback in, so only a feedback page: broken; doubtful; right" in said
    )
    graded.grade()
    assert "triple_backward" in graded.read("notebooks/late.html")
    assert "markdown" in graded.read("notebooks/late.ipynb")
    graded.hand_in("late.ipynb", notebook(RIGHT))
    graded.grade()
    assert not list(graded.out.glob("notebooks/late.*"))


@linux_only
def test_a_submission_cannot_read_a_classmate_the_assignment_or_the_key(graded):
    secrets = [
        graded.submissions / "right.py",
        graded.assignment / "assignment.py",
        graded.out / ".private-grading" / "settings.json",
    ]
    for n, path in enumerate(secrets):
        graded.hand_in(f"spy{n}.py", RIGHT.replace("x * x", f"open({str(path)!r}) and x * x"))
    graded.grade(own_judges=True)
    for n in range(len(secrets)):
        assert "PermissionError" in graded.result(f"spy{n}")["problems"][0]["failure"]["detail"]


@linux_only
def test_a_replay_needs_neither_the_assignment_nor_the_download(graded):
    shutil.rmtree(graded.assignment)
    shutil.rmtree(graded.submissions)
    before = contents(graded.out)
    ran = run("replay", graded.out, "wrong")
    assert ran.status == 0 and "Score: 8 / 10" in ran.out and "same as the recorded" in ran.out
    assert contents(graded.out) == before
    assert "no student 'nobody'" in run("replay", graded.out, "nobody").refusal()


@linux_only
def test_a_replay_says_which_marks_differ_and_gives_each_reason_for_review_once(graded):
    graded.hand_in(
        "doubtful.py",
        "from absent import SLOPE\n" + RIGHT.replace("SLOPE = 3", "").replace("* x", "* SLOPE"),
    )
    graded.grade()
    score = graded.result("doubtful")["score"]
    for record in graded.out.glob(".private-grading/records/*"):
        record.write_text(record.read_text().replace(f'"score":{score}', '"score":7.0', 1))
    ran = run("replay", graded.out, "doubtful")
    assert ran.status == 1 and f"The total was 7, and is now {score:g}." in ran.out
    reasons = {concern["reason"] for concern in graded.result("doubtful")["review"]}
    assert ran.out.count("For review") == ran.out.count("For review (square, triple): ")
    assert [ran.out.count(f"): {reason}") for reason in reasons] == [1, 1]


def test_pages_take_the_gradebooks_name_with_nobody_judged_again(tmp_path):
    course, book = Course(tmp_path, chenli_4101_880001_hw=RIGHT), tmp_path / "book.csv"
    book.write_text('Student,ID,small (7)\nPoints Possible,,10\n"Chen, Li",4101,\n')
    course.grade()
    assert "1 unchanged" in course.grade("--gradebook", book)
    course.adjust("4101,,9,Late")
    refresh(course.out)
    assert all("Chen, Li" in course.read(f"{x}/4101.html") for x in ("feedback", "code"))
