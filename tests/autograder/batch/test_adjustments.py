import pytest
from small_course import DECLARATION, IN_REVIEW, WRONG, published

from autograder.batch.adjustments import Mark, adjusted
from autograder.batch.folder import OutputFolder
from autograder.batch.ledger import read_results
from autograder.batch.marks_file import read_marks
from autograder.errors import UserError


def test_an_adjustment_shows_everywhere_survives_a_regrade_and_can_be_undone(graded):
    before, seed = published(graded.out), graded.seed()
    graded.adjust("wrong,square,3.5,<b>Right</b> on paper", "doubtful,,,Seen", "broken,,7,By mail")
    assert "(4 unchanged). None need review" in graded.grade()
    assert "wrong,graded,9.5,10,3.5,6" in graded.read("grades.csv")
    assert graded.result("wrong")["adjustments"] == [
        {"problem": "square", "before": 2, "after": 3.5, "reason": "<b>Right</b> on paper"}
    ]
    for page in ("feedback/wrong.html", "index.html"):
        assert "&lt;b&gt;Right&lt;/b&gt; on paper" in graded.read(page)

    graded.grade("--seed", "another")
    assert graded.scores() == {"broken": "7", "doubtful": "6", "right": "10", "wrong": "9.5"}

    (graded.out / "adjustments.csv").unlink()
    graded.grade("--seed", seed)
    assert published(graded.out) == before


def test_an_adjustment_is_not_carried_over_to_new_work_until_it_is_confirmed(graded):
    graded.adjust("wrong,,9,Appeal")
    graded.grade()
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

    graded.adjust("wrong,,9,Appeal upheld for the second version")
    graded.grade()
    assert (graded.result("wrong")["score"], graded.result("wrong")["status"]) == (9, "graded")


def test_a_change_of_points_sets_aside_only_the_adjustments_that_it_touches(graded):
    graded.adjust("wrong,square,4,Appeal", "right,,10,Seen")
    graded.grade()
    graded.declare(DECLARATION.replace('"triple", 6', '"triple", 16'))
    graded.grade()
    assert (graded.result("wrong")["score"], graded.result("wrong")["status"]) == (20, "graded")
    assert (graded.scores()["right"], graded.result("right")["status"]) == ("20", "needs-review")


def test_a_row_for_a_student_who_left_is_listed_and_a_mistyped_one_stops_the_run(graded):
    graded.adjust("wrnog,,9,Appeal")
    (graded.submissions / "wrong.py").unlink()
    before = published(graded.out)
    assert "line 2: there is no student 'wrnog'. Did you mean wrong?" in graded.attempt().refusal()
    assert published(graded.out) == before

    graded.adjust("wrong,,9,Appeal")
    assert "no longer in the class: wrong" in graded.grade()
    assert "no longer in the class: wrong" in graded.read("index.html")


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
    ],
)
def test_a_row_settles_the_review_of_what_it_marks(graded_once, student, rows, score, status):
    [verdict] = read_results(OutputFolder(graded_once / "out"), [student])
    marks = [Mark(problem=name, score=new, out_of=10, reason="Seen") for name, new in rows]
    result = adjusted(verdict, marks)
    assert (result.score, result.status) == (score, status)


def read(tmp_path, data):
    (tmp_path / "adjustments.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    students = ["007", "-x", "twin", "Twin~1f", "042", "42"]
    return read_marks(OutputFolder(tmp_path), students, {"square": 4, "triple": 6})


HEADER = "student,problem,score,reason\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + '007,square,1.5,"Très bien, vu"\n',
        HEADER + "007,square,1.5,Très bien, vu",
        HEADER + '\n,,,\n 7 , Square ,"1,50","Très bien,\nvu",,\n\n',
        "\ufeffStudent;Problem;Score;Reason\r\n7;square;1,5;Très bien, vu\r\n;;;\r\n",
        "student\tproblem\tscore\treason\r007\tsquare\t1.5\tTrès bien, vu\r",
        'Appeals\n\nreason,name,score,problem,student\n"Très bien, vu",A,1.5,square,007\n',
    ],
)
def test_the_file_reads_the_same_however_it_was_saved(tmp_path, text):
    mark = Mark(problem="square", score=1.5, out_of=4, reason="Très bien, vu")
    assert read(tmp_path, text) == {"007": [mark]}


def test_ids_are_found_as_the_grades_show_them(tmp_path):
    marks = read(tmp_path, HEADER + "'-x,Total,1,a\n042,,2,b\n42,,3,c\nTWIN,,4,d")
    scores = {student: (mark.problem, mark.score) for student, [mark] in marks.items()}
    assert scores == {"-x": (None, 1), "042": (None, 2), "42": (None, 3), "twin": (None, 4)}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (HEADER + "007,sqare,1,a", "line 2: there is no problem 'sqare'. Did you mean square"),
        (HEADER + "0042,,1,a", "Did you mean 042 or 42"),
        (HEADER + "007,square,15,a", "from 0 to 4"),
        (HEADER + "007,square,+1,a", "the new score"),
        (HEADER + "007,square,-1,a", "the new score"),
        (HEADER + "007,square,nan,a", "the new score"),
        (HEADER + "007,square,1,5,a", "more cells than the header"),
        (HEADER + "007,,,5", "out of place"),
        (HEADER + "007,square,1", "give a reason"),
        (HEADER + "007,,1,a\n7,total,2,b", "line 3: 007 already has a row for the total"),
        (HEADER + '007,,1,"a', "quotation mark"),
        ("007,square,1,a", "needs a header"),
        ((HEADER + "007,,1,Très").encode("cp1252"), "CSV UTF-8"),
        (HEADER.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_doubtful_row_is_refused_with_its_cause(tmp_path, data, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, data)
