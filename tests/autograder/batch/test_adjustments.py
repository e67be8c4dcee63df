import pytest
from msgspec.structs import replace
from small_course import DECLARATION, IN_REVIEW, WRONG, published

from autograder.batch.adjustments import AdjustmentRow, adjusted, with_bases
from autograder.batch.adjustments_file import read_rows
from autograder.batch.folder import OutputFolder
from autograder.batch.late import Lateness
from autograder.batch.records import read_results
from autograder.errors import UserError


def test_an_adjustment_shows_everywhere_survives_a_regrade_and_can_be_undone(graded):
    before, seed = published(graded.out), graded.seed()
    graded.adjust("wrong,square,3.5,<b>Right</b> on paper", "doubtful,,,Seen", "broken,,7,By mail")
    said = graded.grade()
    assert "(4 unchanged). None need review" in said
    assert (
        "finished run: broken (blank to 7); doubtful (6 in review to 6); wrong (8 to 9.5)" in said
    )
    assert "broken,graded,7,10,,\n" in graded.read("grades.csv")
    assert "wrong,graded,9.5,10,3.5,6" in graded.read("grades.csv")
    assert graded.result("wrong")["adjustments"] == [
        {"problem": "square", "before": 2, "after": 3.5, "reason": "<b>Right</b> on paper"}
    ]
    for page in ("feedback/wrong.html", "index.html"):
        assert "&lt;b&gt;Right&lt;/b&gt; on paper" in graded.read(page)

    said = graded.grade("--seed", "another")
    assert "4 submissions." in said and "Changed since" not in said and graded.seed() == "another"
    assert graded.scores() == {"broken": "7", "doubtful": "6", "right": "10", "wrong": "9.5"}

    (graded.out / "adjustments.csv").unlink()
    assert "wrong (9.5 to 8)" in graded.grade("--seed", seed)
    assert published(graded.out) == before


def test_a_row_is_set_aside_when_the_work_changes_or_excel_drops_its_plus(graded):
    graded.adjust("wrong,,9,Appeal", "right,,+1,Bonus")
    graded.grade()
    assert graded.result("right")["status"] == "graded"
    # The second row is written about the old work, but first read together with the new.
    graded.adjust("wrong,,9,Appeal", "doubtful,,2,Copied")
    graded.hand_in("wrong.py", WRONG + "# again")
    graded.hand_in("doubtful.py", IN_REVIEW + "# again")
    graded.grade()
    graded.grade()
    for student, score in (("wrong", 8), ("doubtful", 6)):
        result = graded.result(student)
        assert (result["score"], result["status"]) == (score, "needs-review")
        assert "changed since" in result["review"][-1]["reason"]

    graded.adjust("wrong,,9,Appeal upheld for the second version", "right,,1,Bonus")
    assert "move 1 to the column 'change'" in graded.grade()  # though the row was away for a while
    assert (graded.scores()["right"], graded.result("right")["status"]) == ("10", "needs-review")
    assert (graded.result("wrong")["score"], graded.result("wrong")["status"]) == (9, "graded")


def test_a_corrected_key_sets_aside_a_total_but_carries_a_penalty(graded):
    graded.adjust("right,,9,One off for lateness", "wrong,,-1,Late", "wrong,square,4,Appeal")
    graded.grade()
    assert (graded.scores()["right"], graded.scores()["wrong"]) == ("9", "9")
    graded.declare(DECLARATION.replace("3 * x", "4 * x"))
    said = graded.grade()
    right, wrong = graded.result("right"), graded.result("wrong")
    assert (right["status"], right["adjustments"]) == ("needs-review", [])
    assert (wrong["status"], wrong["score"]) == ("graded", right["score"] - 1)
    for text in (said, graded.read("index.html")):
        assert "right (the total: the score that it replaced has changed from 10 to" in text


def test_a_row_for_a_student_who_left_is_listed_and_a_mistyped_one_stops_the_run(graded):
    graded.adjust("wrnog,,9,Appeal")
    (graded.submissions / "wrong.py").unlink()
    before = published(graded.out)
    assert "line 2: there is no submission from 'wrnog'" in graded.attempt().refusal()
    assert published(graded.out) == before

    graded.adjust("wrong,,9,Appeal")
    assert "no longer in the class: wrong" in graded.grade()
    assert "no longer in the class" in graded.read("index.html")


def verdict_of(root, student):
    return next(read_results(OutputFolder(root / "out"), [student]))


def rows_of(*rows):
    """A score given as text has a sign."""
    return [
        AdjustmentRow(
            problem=problem,
            score=score if score is None else float(score),
            is_relative=isinstance(score, str),
            out_of={None: 10, "square": 4, "triple": 6}[problem],
            reason="Seen",
        )
        for problem, score in rows
    ]


@pytest.mark.parametrize(
    ("student", "rows", "score", "status"),
    [
        ("doubtful", [("square", 1)], 7, "graded"),
        ("doubtful", [("square", None)], 6, "graded"),
        ("doubtful", [("triple", 5)], 5, "needs-review"),
        ("doubtful", [(None, 9), ("triple", 5)], 9, "graded"),
        ("doubtful", [(None, None), ("triple", 5)], 5, "graded"),
        ("broken", [(None, 0)], 0, "graded"),
        ("broken", [(None, None)], None, "needs-review"),
        ("broken", [("square", 4)], None, "needs-review"),
        ("broken", [(None, "+1")], None, "needs-review"),
        ("broken", [(None, "-1"), (None, 7)], 6, "graded"),
        ("doubtful", [(None, "-1")], 5, "needs-review"),
        ("doubtful", [(None, "-1"), (None, None)], 5, "graded"),
        ("wrong", [(None, "-9")], 0, "graded"),
        ("wrong", [(None, "+3")], 10, "graded"),
        ("wrong", [(None, "-0.1"), ("square", "+3")], 9.9, "graded"),
    ],
)
def test_rows_give_this_score_and_standing(graded_once, student, rows, score, status):
    result = adjusted(verdict_of(graded_once, student), rows_of(*rows), "work")
    assert (result.score, result.status) == (score, status)
    assert bool(result.unused_adjustments) == (score is None)


@pytest.mark.parametrize(
    ("total", "score", "status"),
    [(7, 10, "needs-review"), ("-1", 9, "graded"), (None, 10, "graded")],
)
def test_a_later_appeal_is_never_hidden_by_an_earlier_total(graded_once, total, score, status):
    verdict = verdict_of(graded_once, "wrong")
    earlier = with_bases(rows_of((None, total)), verdict, "work")
    marks = with_bases([*earlier, *rows_of(("square", 4))], verdict, "work")
    result = adjusted(verdict, marks, "work")
    assert (result.score, result.status) == (score, status)


@pytest.mark.parametrize("row", [(None, 7), (None, None), ("square", 3), ("square", None)])
def test_a_row_holds_only_for_the_score_and_points_that_it_was_written_about(graded_once, row):
    wrong, right = verdict_of(graded_once, "wrong"), verdict_of(graded_once, "right")
    [mark] = with_bases(rows_of(row), wrong, "work")
    assert adjusted(wrong, [mark], "work").adjustments
    for verdict, same_row in [(right, mark), (wrong, replace(mark, out_of=20))]:
        result = adjusted(verdict, [same_row], "work")
        assert (result.score, result.status) == (verdict.score, "needs-review")


def read(tmp_path, data):
    (tmp_path / "adjustments.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    students = ["007", "-x", "twin", "Twin~1f", "042", "42"]
    return read_rows(
        OutputFolder(tmp_path), {id: id for id in students}, {"square": 4, "triple": 6}, Lateness()
    )


HEADER = "student,problem,score,reason\n"
WITH_CHANGE = "student,problem,score,change,reason\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + '007,square,1.5,"Très bien, vu"\n',
        HEADER + "007,square,1.5,Très bien, vu",
        HEADER + "007,square,1.5,,Très bien, vu",
        WITH_CHANGE + "007,square,1.5,,Très bien, vu",
        WITH_CHANGE + '007,square,1.5,"Très bien, vu"',
        HEADER + '\n,,,\n 7 , Square ,"1,50","Très bien,\nvu",,\n\n',
        "\ufeffStudent;Problem;Score;Reason\r\n7;square;1,5;Très bien, vu\r\n;;;\r\n",
        "student\tproblem\tscore\treason\r007\tsquare\t1.5\tTrès bien, vu\r",
        'Appeals\n\nreason,name,score,problem,student\n"Très bien, vu",A,1.5,square,007\n',
    ],
)
def test_the_file_reads_the_same_however_it_was_saved(tmp_path, text):
    mark = AdjustmentRow(problem="square", score=1.5, out_of=4, reason="Très bien, vu")
    assert read(tmp_path, text) == {"007": [mark]}


@pytest.mark.parametrize(
    ("cell", "change"),
    [("-3", -3), ("\u22123", -3), ("minus 3", -3), ("+1", 1), ("Plus 1", 1), ('"+ 0,5"', 0.5)],
)
def test_a_score_with_a_sign_is_a_change_and_may_stand_beside_a_new_score(tmp_path, cell, change):
    marks = read(tmp_path, f"{HEADER}007,,{cell},a\n007,,3,b")["007"]
    assert [(mark.score, mark.is_relative) for mark in marks] == [(change, True), (3, False)]


@pytest.mark.parametrize(("cell", "change"), [("1", 1), ("+1", 1), ("-3", -3), ('"0,5"', 0.5)])
def test_a_change_needs_no_sign_in_its_own_column(tmp_path, cell, change):
    [mark] = read(tmp_path, f"{WITH_CHANGE}007,,,{cell},a")["007"]
    assert (mark.score, mark.is_relative) == (change, True)


def test_a_bonus_survives_being_moved_to_its_column_and_saved_by_excel(graded):
    header = graded.read("adjustments.csv")
    graded.adjust("wrong,,+1,Bonus")
    graded.grade()
    (graded.out / "adjustments.csv").write_text(header + "wrong,,,1,Bonus")
    assert "Changed since" not in graded.grade()
    assert graded.scores()["wrong"] == "9"


def test_a_classmates_id_is_never_suggested(tmp_path):
    with pytest.raises(UserError, match="named by the student's id") as error:
        read(tmp_path, HEADER + "twim,,1,a")
    assert "twin" not in str(error.value).lower()


def test_ids_are_found_as_the_grades_show_them(tmp_path):
    marks = read(tmp_path, HEADER + "'-x,Total,1,a\n042,,2,b\n42,,3,c\nTWIN,,4,d")
    scores = {student: (mark.problem, mark.score) for student, [mark] in marks.items()}
    assert scores == {"-x": (None, 1), "042": (None, 2), "42": (None, 3), "twin": (None, 4)}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (HEADER + "007,sqare,1,a", "line 2: there is no problem 'sqare'. Did you mean square"),
        (HEADER + "0042,,1,a", "could be 042 or 42"),
        (HEADER + "007,square,15,a", "from 0 to 4"),
        (HEADER + "007,square,-5,a", "from 0 to 4"),
        (HEADER + "007,,-110%,a", "a change in points"),
        (HEADER + "007,square,nan,a", "the new score"),
        (HEADER + "007,square,1,5,a", "more cells than the header"),
        (HEADER + "007,,,-3,Late", "more cells than the header"),
        (WITH_CHANGE + "007,square,1,5,a", "both a score and the change '5'"),
        (WITH_CHANGE + "007,,,1,5,a", "more cells than the header"),
        (WITH_CHANGE + "007,,,one,a", "the change is 'one'"),
        (WITH_CHANGE + "007,,,-1", "give a reason"),
        (HEADER + "007,,,5", "out of place"),
        (HEADER + "007,square,1", "give a reason"),
        (HEADER + "007,,1,a\n7,total,2,b", "line 3: 007 already has a row for the total"),
        (HEADER + "007,,-1,a\n7,,-1,a", "already has a row"),
        (HEADER + '007,,1,"a', "quotation mark"),
        ("007,square,1,a", "needs a header"),
        ((HEADER + "007,,1,Très").encode("cp1252"), "CSV UTF-8"),
        (HEADER.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_doubtful_row_is_refused_with_its_cause(tmp_path, data, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, data)
