import csv
import io

import lms_downloads as lms
import pytest
from lms_reading import read_class, result
from msgspec.structs import replace

from autograder.errors import UserError
from autograder.lms import RowState, fill_gradebook
from autograder.result import Adjustment, Standing

PEOPLE = lms.students({"a.py": b"12"}, {"a.py": b"7"}, {"a.py": b"0"}, {})
RESULTS = [result("4101", 12), result("4102", 7), result("4103", 0)]
GRADES = {"4101": "20.00", "4102": "11.67", "4103": "0.00"}  # out of 20 instead of 12

either_platform = pytest.mark.parametrize("export", [lms.canvas_gradebook, lms.moodle_worksheet])


def fill(data, results=RESULTS, **options):
    return fill_gradebook(data, iter(results), assignment="engine", **options)


def states(filled):
    found = filled.students.items()
    return {state.name: [each.id for each in students] for state, students in found if students}


def upload(export, **style):
    if export is lms.canvas_gradebook:
        return lms.canvas_upload(PEOPLE, GRADES, **style)
    return export(PEOPLE, grades=GRADES, **style)


def cells(filled, heading):
    return [row[heading] for row in csv.DictReader(io.StringIO(filled.data.decode()))]


@pytest.mark.parametrize("platform", lms.LAYOUTS)
def test_each_layout_goes_from_download_to_upload(tmp_path, platform):
    path = lms.write_zip(tmp_path / "in.zip", lms.LAYOUTS[platform][0](PEOPLE))
    results = [
        result(each.student, int(each.files["a.py"]), name=each.name)
        for each in read_class(path)[1].values()
    ]
    export = lms.moodle_worksheet if platform == "moodle" else lms.canvas_gradebook
    filled = fill(export(PEOPLE), results)
    assert filled.data == upload(export)
    assert states(filled) == {"NO_SUBMISSION": ["4104"]}


@either_platform
@pytest.mark.parametrize(
    "style",
    [
        {"encoding": "utf-8-sig", "newline": "\r\n"},
        {"encoding": "cp1252", "newline": "\r"},
        {"separator": ";", "decimal": ","},
        {"separator": ";"},
        {"separator": "\t"},
        {"decimal": ","},
    ],
)
def test_the_copy_keeps_the_style_of_the_export(export, style):
    filled = fill(export(PEOPLE, **style))
    assert filled.data == upload(export, **style)
    assert "Twin" in filled.filled[0].name
    assert all(student.name.encode() for student in filled.filled)


@either_platform
def test_a_title_is_dropped_and_empty_rows_do_no_harm(export):
    def untidy(data):
        return data.replace(b"\n", b"\n,,,,\n\n", 2)

    filled = fill(b"Grades, week 3\n\n" + untidy(export(PEOPLE, encoding="utf-8")))
    assert filled.data.replace(b"\n,,,,\n\n", b"\n") == upload(export, encoding="utf-8")


def test_quotes_line_breaks_and_short_rows_survive():
    header = b'"Student","ID","Section","Notes","engine (1)"\r\nPoints Possible,,,,20\r\n'
    before = b'"A ""B"", C",4101,"x","one,\r\ntwo",""\r\nD,4102.0'
    after = b'"A ""B"", C",4101,"x","20.00"\r\nD,4102.0,,11.67'
    assert fill(header + before).data == b'"Student","ID","Section","engine (1)"\r\n' + after


def test_canvas_gets_no_cell_that_could_undo_a_mark_or_a_maximum_entered_since():
    identity = "LastName,FirstName,ID,SIS User ID,SIS Login ID,Integration ID,Root Account,Section"
    data = (
        f"{identity},Notes,Quiz (1),engine (2),Override Score\n"
        "Points Possible,,,,,,,,,5,12,\n"
        "A,a,4101,s1,a1,i1,r,S,ill,4,,80\nB,b,4104,s4,b4,i4,r,S,,3,9,\n"
    )
    assert fill(data.encode()).data.decode() == (
        f"{identity},engine (2)\nA,a,4101,s1,a1,i1,r,S,12.00\n"
    )


@either_platform
def test_a_score_under_review_is_not_exported_and_the_old_grade_stays(export):
    results = [
        result("4101", 3, status=Standing.NEEDS_REVIEW),
        result("4102", None, status=Standing.NEEDS_REVIEW),
        result("9999", 5, name="Not Enrolled"),
    ]
    data = export(PEOPLE, grades={"4101": "15.00", "4103": "9.00"})
    filled = fill(data, results)
    assert filled.data == (data if filled.platform == "moodle" else lms.canvas_upload([], {}))
    assert states(filled) == {
        "IN_REVIEW": ["4101", "4102"],
        "NO_SUBMISSION": ["4103", "4104"],
        "NO_ROW": ["9999"],
    }


def test_an_excused_student_stays_excused_and_a_changed_grade_is_listed():
    filled = fill(lms.canvas_gradebook(PEOPLE[:3], grades={"4101": "EX", "4102": "3", "4103": "0"}))
    assert filled.data == lms.canvas_upload(PEOPLE[1:], GRADES)
    assert states(filled) == {"EXCUSED": ["4101"], "REPLACED": ["4102"]}


def test_canvas_not_available_is_neither_an_excuse_nor_a_grade():
    filled = fill(lms.canvas_gradebook(PEOPLE, grades={"4101": "N/A", "4104": "N/A"}))
    assert filled.data == lms.canvas_upload(PEOPLE, GRADES)
    assert states(filled) == {"NOT_AVAILABLE": ["4101"], "NO_SUBMISSION": ["4104"]}


@either_platform
def test_a_name_is_never_matched(export):
    assert fill(export(PEOPLE), [result("Student Number4", 9, name="Student Number4")]).filled == ()


def test_an_id_in_one_column_is_not_taken_for_another_students_in_the_next():
    data = b"Student,ID,SIS User ID,engine (1)\nPoints Possible,,,12\nA,1,2,\nB,2,3,\n"
    filled = fill(data, [result("2", 5), result("3", 6)])
    assert filled.data.endswith(b"A,1,2,5.00\nB,2,3,6.00\n")


TEAM_HEADINGS = [
    "Identifier|Full name|Status|Group|Marker|Grade|Maximum grade|Grade can be changed",
    "Identifiant|Nom complet|Statut|Groupe|Évaluateur|Note|Note maximale|Modifiable",
]
TEAMS = [result(str(n), n, name=f"Team {n + 10}") for n in range(1, 7)]


def team_grades(headings, groups, results, marker="", blind=False):
    """The grades of participants 1, 2, ..., who are in these groups."""
    rows = [headings.split("|")]
    for id, group in enumerate(groups, 1):
        rows.append([f"Participant {id}", "Sample Twin", "Sent", group, marker, "", "12", "Yes"])
    filled = fill(lms.to_csv([row[:1] + row[1 + blind :] for row in rows]), results)
    return cells(filled, rows[0][5])


@pytest.mark.parametrize("headings", TEAM_HEADINGS)
@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize(
    ("groups", "grades"),
    [
        (["Team_12", "Team_11", "Team_11"], ["2.00", "1.00", "1.00"]),
        (["Team 16", "Team 16", "Team 16"], ["6.00", "6.00", "6.00"]),
        (["Team 30", "Team 30", "3"], ["", "", ""]),
        (["Team 11", "Team 1.1", "Team 13"], ["", "", "3.00"]),
    ],
)
def test_a_groups_id_is_never_taken_for_a_participants(headings, blind, groups, grades):
    assert team_grades(headings, groups, TEAMS, blind=blind) == grades


@pytest.mark.parametrize("headings", TEAM_HEADINGS)
def test_students_own_work_is_matched_by_id_though_the_worksheet_has_groups_and_markers(headings):
    own = [result("1", 5, name="Sample Twin"), result("2", 6, name="Twin Tutor")]
    assert team_grades(headings, ["A", "A"], own, marker="Twin Tutor") == ["5.00", "6.00"]


@pytest.mark.parametrize(
    ("headings", "sent", "draft", "yes", "no"),
    [
        (
            "Identifier|Status|Grade|Maximum grade|Workflow|Grade can be changed",
            "Submitted for grading - Extension granted until: Monday (noon)",
            "Draft (not submitted) - 2 days late",
            "Yes",
            "No",
        ),
        (
            "ID|Status|Bewertung|Bestwertung|Workflow|Bewertung kann geändert werden",
            "Zur Bewertung abgegeben",
            "Entwurf (nicht abgegeben)",
            "Ja",
            "Nein",
        ),
    ],
)
def test_drafts_wait_and_locked_rows_are_named_in_a_blind_worksheet(headings, sent, draft, yes, no):
    rows = [headings.split("|")]
    for id, status, can_change in [(4101, sent, yes), (4102, draft, yes), (4103, sent, no)]:
        rows.append([f"Participant {id}", status, "", "20", "In marking", can_change])
    filled = fill(lms.to_csv(rows))
    assert cells(filled, rows[0][2]) == ["20.00", "", "0.00"]
    assert states(filled) == {"DRAFT": ["4102"], "LOCKED": ["4103"]}
    assert filled.students[RowState.DRAFT] == [("4102", "Participant 4102")]

    seen = Adjustment(problem=None, before=7, after=7, reason="Your draft counts")
    filled = fill(lms.to_csv(rows), [replace(RESULTS[1], adjustments=(seen,))])
    assert cells(filled, rows[0][2]) == ["", "11.67", ""]


def test_an_english_worksheet_may_have_its_columns_in_any_order():
    def export(grades):
        text = lms.moodle_worksheet(PEOPLE, grades=grades).decode("utf-8-sig")
        return lms.to_csv([row[::-1] for row in csv.reader(io.StringIO(text))])

    assert fill(export({})).data == export(GRADES)


@pytest.mark.parametrize("earlier", [{}, dict.fromkeys(GRADES, "5.00")])
def test_a_translated_worksheet_is_understood(earlier):
    def export(grades):
        return lms.moodle_worksheet(PEOPLE[:3], lms.GERMAN, grades=grades, decimal=",")

    filled = fill(export(earlier))
    assert (filled.data, filled.column) == (export(GRADES), "Bewertung")


@pytest.mark.parametrize("column", ["HW 2", "hw 2 (7002)", "7002"])
def test_a_column_is_named_by_title_heading_or_id(column):
    assert fill(lms.canvas_gradebook(PEOPLE, "HW 2"), column=column).column == "HW 2 (7002)"


@pytest.mark.parametrize("title", ["Midterm", "HW 2: Engine", "Search engine quiz"])
def test_a_column_is_never_guessed_even_if_it_is_the_only_one_and_empty(title):
    with pytest.raises(UserError, match="--column"):
        fill(f"Student,ID,Section,{title} (7)\nPoints Possible,,,50\nA,4101,,\n".encode())


def test_a_title_like_a_totals_can_be_chosen_unless_canvas_would_ignore_it():
    data = b"Student,ID,Section,Midterm (7),engine final grade (8)\nPoints Possible,,,5,9\nA,4101\n"
    with pytest.raises(UserError, match=r"--column: .*engine final grade \(8\)"):
        fill(data)
    assert cells(fill(data, column="8"), "engine final grade (8)") == ["9.00"]
    with pytest.raises(UserError, match="'Final Grade' in its title"):
        fill(data.replace(b"final grade", b"Final Grade"), column="8")


CANVAS = lms.canvas_gradebook(PEOPLE)
REFUSED = [
    (lms.canvas_gradebook(PEOPLE, "HW 2"), r"--column: 'Quiz 1 \(7001\)', 'HW 2 \(7002\)'\."),
    (lms.canvas_gradebook(PEOPLE, "Engine quiz", grades={"4104": "1"}), "--column"),
    (CANVAS.replace(b"Quiz 1", b"Engine"), "2 assignments called 'engine'"),
    (lms.canvas_gradebook(PEOPLE, points="0.00"), "no points possible.*--column"),
    (CANVAS.replace(b"Points Possible", b""), "no points possible"),
    (lms.canvas_gradebook(PEOPLE, points="1.000"), "decimals or thousands.*--column"),
    (lms.moodle_worksheet(PEOPLE, points="Fail\nPass"), "no points possible"),
    (lms.moodle_worksheet(PEOPLE, lms.GERMAN, points="gut"), "--column"),
    (CANVAS.replace(b",4101,", b",1.2E+14,"), "Line 4.*rounded"),
    (CANVAS.replace(b"Section A", b'"Section A', 1), "line 4"),
    (lms.canvas_gradebook(PEOPLE, encoding="utf-16"), "CSV UTF-8"),
    (lms.zip_bytes({"xl/workbook.xml": b""}), "CSV UTF-8"),
    (b"Student,ID,Section,Current Score\n", "no column for an assignment"),
    (b"student,status,score,max_score\ns1,graded,3,12\ns2,graded,4,12\n", "No one column"),
    (b"", "neither"),
]


@pytest.mark.parametrize(("data", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_an_unusable_gradebook_is_refused_before_any_grading(data, cause):
    with pytest.raises(UserError, match=cause):
        fill(data, [])


@either_platform
def test_an_unknown_column_lists_the_known_ones(export):
    with pytest.raises(UserError, match=r"called 'HW 9'.*--column: '"):
        fill(export(PEOPLE), column="HW 9")
