"""Late work, percentages, several changes, and groups."""

import lms_downloads as lms
import pytest
from small_course import RIGHT, WRONG, Course

from autograder.batch.adjustments import adjusted, with_bases
from autograder.batch.adjustments_file import read_rows
from autograder.batch.folder import OutputFolder
from autograder.batch.late import lateness_for_run
from autograder.batch.partners import groups_for_run
from autograder.batch.records import read_results
from autograder.errors import UserError
from autograder.lms import open_class
from autograder.report.feedback import notes_on
from autograder.report.overview import StudentRow

HEADER = "student,problem,score,change,reason\n"
# The second is late, and the last two hand nothing in.
PEOPLE = lms.students({"hw.py": RIGHT.encode()}, {"hw.py": WRONG.encode()}, {}, {})
GROUPS = "name,canvas_user_id,user_id,login_id,sections,group_name\n"


def test_a_late_rule_and_groups_are_kept_and_reach_the_upload(tmp_path):
    course = Course(tmp_path)
    lms.write_folder(course.submissions, lms.canvas(PEOPLE))
    book, groups = tmp_path / "book.csv", tmp_path / "groups.csv"
    book.write_bytes(lms.canvas_gradebook(PEOPLE, title="small"))
    groups.write_text(GROUPS + "A,4101,,,,\nB,4102,,,,Pair\nC,4103,,,,Pair\nD,4104,,,,\n")
    said = course.grade("--late", "10%", "--groups", groups)
    assert "Late work loses: 10% (1 submission)" in said and "C (4103, from 4102)" in said
    assert "from 8 to 7: it came late, and late work loses 10%." in course.read(
        "feedback/4102.html"
    )

    groups.unlink()
    course.adjust("4101,,+1,Bonus", "4102,,+0.5,Bonus")
    said = course.grade("--gradebook", book)
    assert "(2 unchanged)" in said and "A bonus stopped at the maximum: 4101\n" in said
    assert course.scores() == {"4101": "10", "4102": "7.5", "4103": "7.5"}
    grades = {"4101": "20.00", "4102": "15.00", "4103": "15.00"}
    assert (course.out / "upload.csv").read_bytes() == lms.canvas_upload(PEOPLE, grades, "small")

    course.adjust("4101,,waive,Not late anyway", "4102,,waive,Ill")
    course.grade()
    assert course.scores() == {"4101": "10", "4102": "8", "4103": "8"}
    assert "The late penalty was waived: Ill" in course.read("feedback/4102.html")
    assert not course.result("4101")["late"]

    course.adjust()
    course.grade("--late", "none", "--groups", "none")
    assert course.scores() == {"4101": "10", "4102": "8"}


def lateness(tmp_path, layout, late, due):
    build, _ = lms.LAYOUTS[layout]
    with open_class(lms.write_folder(tmp_path / "class", build(PEOPLE[:2]))) as download:
        return lateness_for_run(OutputFolder(tmp_path), download, late, due)


@pytest.mark.parametrize("layout", ["blackboard", "brightspace", "gradescope", "nbgrader"])
@pytest.mark.parametrize(
    ("due", "days"),
    [("15 09:30Z", 0), ("15 09:29Z", 1), ("14 09:30Z", 1), ("14 09:29Z", 2)],
)
def test_each_day_that_has_begun_is_charged(tmp_path, layout, due, days):
    found = lateness(tmp_path, layout, "1.5/day", f"2030-01-{due}")
    assert [mark.points for _, mark in found.penalties(10)] == ([-1.5 * days] * 2 if days else [])
    assert not found.untimed


@pytest.mark.parametrize(
    ("layout", "due", "is_late"),
    [
        ("gradescope", "2030-01-15 01:30-08:00", False),
        ("gradescope", "2030-01-15 10:00+01:00", True),
        ("blackboard", "2030-01-15", False),
        ("blackboard", "2030-01-10", True),
    ],
)
def test_a_flat_rule_is_charged_once_after_the_deadline(tmp_path, layout, due, is_late):
    found = lateness(tmp_path, layout, "20%", due)
    assert [mark.points for _, mark in found.penalties(10)] == [-2, -2] * is_late


@pytest.mark.parametrize(
    ("layout", "late", "due", "cause"),
    [
        ("canvas", "10%/day", None, "but not when"),
        ("canvas", "110%", None, "Give what late work loses"),
        ("canvas", None, "2030-01-15", "Give --late too"),
        ("moodle", "1", "2030-01-15", "does not say who was late"),
        ("blackboard", "1", None, "needs a deadline"),
        ("blackboard", "1", "01/02/2030", "Write it as"),
        ("gradescope", "1", "2030-01-15", "offset from UTC"),
    ],
)
def test_a_rule_that_would_need_a_guess_is_refused(tmp_path, layout, late, due, cause):
    with pytest.raises(UserError, match=cause):
        lateness(tmp_path, layout, late, due)


@pytest.fixture
def verdict(graded_once):
    """It scores 8 of 10."""
    return next(read_results(OutputFolder(graded_once / "out"), ["wrong"]))


def marks(tmp_path, *rows, late=None):
    (tmp_path / "adjustments.csv").write_text(HEADER + "\n".join(f"4102,{row}" for row in rows))
    found = lateness(tmp_path, "canvas", late, None)
    points = {"square": 4, "triple": 6}
    return read_rows(OutputFolder(tmp_path), {"4102": "4102"}, points, found)["4102"]


@pytest.mark.parametrize(
    ("rows", "late", "score"),
    [
        *(([f",,{cell},a"], None, 7) for cell in ("-10%", "=-10%", "'-10%", '"-10,00 %"')),
        ([",85%,,a"], None, 8.5),
        (["square,,25%,a"], None, 9),
        ([",,-10%,a", ",,-10%,b", ",,0.5,c"], None, 6.5),
        ([",,3,a", ",,-2,b"], None, 9),
        ([",,-2,b", ",,3,a"], None, 9),
        ([",9,,a"], "2", 7),
        ([",,3,a"], "20%", 9),
        ([",,Waive,a", ",,-1,b"], "2", 7),
        ([",,Waive,a", ",,,b"], "2", 8),
        ([], "30", 0),
    ],
)
def test_rows_and_the_rule_give_this_total(tmp_path, verdict, rows, late, score):
    result = adjusted(verdict, marks(tmp_path, *rows, late=late), "work")
    assert (result.score, result.status) == (score, "graded")


def test_a_change_that_is_pasted_twice_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"line 3: .* with this change and reason"):
        marks(tmp_path, ",,-1,a", ",,-1,a")


def test_the_rule_follows_new_work_and_waits_for_a_score(tmp_path, graded_once, verdict):
    rule = with_bases(marks(tmp_path, late="1"), verdict, "old work")
    assert adjusted(verdict, rule, "new work").score == 7
    broken = next(read_results(OutputFolder(graded_once / "out"), ["broken"]))
    result = adjusted(broken, rule, "work")
    assert (result.score, result.review) == (None, broken.review)


def test_a_percentage_that_a_spreadsheet_made_a_fraction_is_set_aside(graded):
    graded.adjust("wrong,,-10%,Style")
    graded.grade()
    graded.adjust("wrong,,-0.1,Style")
    assert "write -10% again" in graded.grade()
    assert graded.result("wrong")["status"] == "needs-review"


@pytest.mark.parametrize(
    ("rows", "tags", "failed", "note"),
    [
        ([",,,a"], ["confirmed"], ["square"], "was confirmed by hand"),
        (["square,4,,a"], ["adjusted"], [], "from 2 to 4 by hand: a"),
        (["square,3,,a"], ["adjusted"], ["square"], "from 2 to 3 by hand: a"),
        ([",,3,a"], ["adjusted"], ["square"], "the maximum, so 1 of the bonus is unused"),
        (["triple,,1,a"], ["adjusted"], ["square"], "stays at 6 (that is the maximum"),
    ],
)
def test_the_pages_say_what_a_row_did(tmp_path, verdict, rows, tags, failed, note):
    result = adjusted(verdict, marks(tmp_path, *rows), "work")
    row = StudentRow.of(result)
    assert (row.tags, [each.name for each in row.failed]) == (tags, failed)
    assert note in notes_on(result)[-1]


def groups_of(tmp_path, text):
    (tmp_path / "groups.csv").write_text(text)
    with open_class(lms.write_folder(tmp_path / "class", lms.canvas(PEOPLE))) as download:
        return groups_for_run(OutputFolder(tmp_path), download, tmp_path / "groups.csv")


def test_damaged_groups_are_never_taken_for_no_groups(graded):
    (graded.out / ".private-grading" / "groups.json").write_text("{")
    assert "with --groups again" in graded.attempt().refusal()
    assert "(4 unchanged)" in graded.grade("--groups", "none")


def test_no_score_is_chosen_where_two_members_submitted(tmp_path):
    groups = groups_of(tmp_path, GROUPS + "A,4101,,,,Trio\nB,4102,,,,Trio\nC,4103,,,,Trio")
    assert (groups.partners, groups.undecided) == ({}, ("Trio",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,id,group\nA,4101,Pair", "canvas_user_id and group_name"),
        (GROUPS + "A,4101,,,,One\nA,4101,,,,Two", "Line 3 .* second group"),
        (GROUPS + "A,,,,,One", "Line 2 .* no canvas_user_id"),
        (GROUPS + "A,9,,,,One", "no member of a group"),
    ],
)
def test_a_doubtful_file_of_groups_is_refused(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        groups_of(tmp_path, text)
