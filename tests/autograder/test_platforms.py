"""From each platform's download to the file that is uploaded."""

import csv
import io
import zipfile

import lms_downloads as lms
import pytest
from small_course import IN_REVIEW, RIGHT, WRONG, Course, notebook

# Two students of the same name, one in review, and one who handed nothing in.
PEOPLE = lms.students(
    {"work.ipynb": notebook(RIGHT).encode()},
    {"work.py": WRONG.encode()},
    {"work.py": IN_REVIEW.encode()},
    {},
)


def course_on(platform, tmp_path, gradebook, extra=None):
    course = Course(tmp_path)
    tree = lms.LAYOUTS[platform][0](PEOPLE) | (extra or {})
    course.submissions = lms.write_zip(tmp_path / "download.zip", tree)
    (tmp_path / "gradebook.csv").write_bytes(gradebook)
    return course, ("--gradebook", tmp_path / "gradebook.csv")


def uploaded(course, heading):
    rows = csv.DictReader(io.StringIO(course.read("upload.csv")))
    return [row[heading] for row in rows]


def test_a_download_fills_the_gradebook_of_another_platform(tmp_path):
    course, options = course_on("gradescope", tmp_path, lms.canvas_gradebook(PEOPLE, "small"))
    course.grade(*options)
    grades = {PEOPLE[0].id: "20.00", PEOPLE[1].id: "16.00"}
    expected = lms.canvas_upload(PEOPLE, grades, "small")
    assert (course.out / "upload.csv").read_bytes() == expected
    assert not (course.out / "moodle-feedback.zip").exists()


def test_a_moodle_download_gives_a_worksheet_and_feedback_once_marks_are_final(tmp_path):
    course, options = course_on("moodle", tmp_path, lms.moodle_worksheet(PEOPLE))

    def feedback():
        with zipfile.ZipFile(course.out / "moodle-feedback.zip") as archive:
            return {name.split("_")[1]: archive.read(name) for name in archive.namelist()}

    said = course.grade(*options)
    assert "First upload.csv, then moodle-feedback.zip" in said and "skip some rows" in said
    assert uploaded(course, "Grade") == ["20.00", "16.00", "", ""]
    pages = {id: (course.out / f"feedback/{id}.html").read_bytes() for id in ("4101", "4102")}
    assert feedback() == pages

    course.adjust("4103,square,3,The library was not needed")
    course.grade(*options)
    assert uploaded(course, "Grade") == ["20.00", "16.00", "18.00", ""]
    assert b"The library was not needed" in feedback()["4103"]

    assert "upload.csv; moodle-feedback.zip" in course.grade()
    assert not (course.out / "upload.csv").exists()


def test_a_draft_gets_neither_grade_nor_feedback_and_a_locked_row_is_named(tmp_path):
    lines = lms.moodle_worksheet(PEOPLE).splitlines(keepends=True)
    lines[1] = lines[1].replace(b"Submitted for grading", b"Draft (not submitted)")
    lines[2] = lines[2].replace(b"Yes", b"No")
    course, options = course_on("moodle", tmp_path, b"".join(lines))
    said = course.grade(*options)
    assert uploaded(course, "Grade") == ["", "16.00", "", ""]
    assert b"_4101_" not in (course.out / "moodle-feedback.zip").read_bytes()
    assert "add a row to adjustments.csv): Sample Twin (4101)" in said
    assert "locked or overridden there: Sample Twin (4102)" in said


@pytest.mark.parametrize(
    ("name", "former_id"),
    [
        ("4101-55 - A B - Jan 5, 2030 930 AM/work.py", "4101-55 - A B - Jan 5, 2030 930 AM"),
        ("group_101_4101_880001_work.py", "101"),
    ],
)
def test_an_adjustment_follows_work_that_an_older_folder_knew_by_another_id(
    tmp_path, name, former_id
):
    course = Course(tmp_path, a=RIGHT, b=RIGHT, **{former_id: WRONG})  # read as a plain folder
    course.grade()
    course.adjust(f'"{former_id}",,9,Appeal')
    course.submissions = lms.write_zip(tmp_path / "download.zip", {name: WRONG.encode()})
    for _ in range(2):
        assert "no longer in the class" not in course.grade()
        assert course.scores() == {"4101": "9"}


def test_the_summary_and_the_index_tell_where_the_scores_went_and_what_found_no_partner(tmp_path):
    gradebook = lms.canvas_gradebook(PEOPLE[1:], "Homework 1")
    course, options = course_on("canvas", tmp_path, gradebook, {"stray.pdf": b"%PDF"})
    said = course.grade(*options, "--column", "homework 1")
    assert uploaded(course, "Homework 1 (7002)") == ["16.00"]
    assert "1 needs review. 1 came late." in said
    for heading, subject in {
        "Column filled in upload.csv": "Homework 1 (7002), out of 20 (scaled from 10)",
        "Not graded": "stray.pdf",
        "with no submission": "Number4, Student (4104)",
        "not in the gradebook": "twinsample (4101)",
    }.items():
        assert f"{heading}: {subject}" in said
        assert heading in course.read("index.html") and subject in course.read("index.html")
    assert "Twin, Sample" in course.read("index.html")


@pytest.mark.parametrize(
    ("gradebook", "cause"),
    [
        (b"a,b,c,d\n1,2,3,4\n", "neither Canvas"),
        (lms.canvas_gradebook(PEOPLE, "Homework 1"), "--column"),
        (lms.canvas_gradebook(PEOPLE[3:], "small"), "no row of"),
    ],
    ids=["not a gradebook", "unclear column", "another class"],
)
def test_the_wrong_gradebook_is_refused_before_anything_is_written(tmp_path, gradebook, cause):
    course, options = course_on("canvas", tmp_path, gradebook)
    assert cause in course.attempt(*options).refusal()
    assert not course.out.exists()
