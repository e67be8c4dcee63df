import csv
import io

import lms_downloads as lms
import pytest
from lms_reading import read_class, result

from autograder.errors import UserError
from autograder.gradebook import fill_gradebook
from autograder.result import Standing

PEOPLE = lms.students({"a.py": b"12"}, {"a.py": b"7"}, {"a.py": b"0"}, {})
RESULTS = [result("4101", 12), result("4102", 7), result("4103", 0)]
GRADES = {"4101": "20.00", "4102": "11.67", "4103": "0.00"}  # out of 20 instead of 12

either_platform = pytest.mark.parametrize("export", [lms.canvas_gradebook, lms.moodle_worksheet])


def fill(data, results=RESULTS, **options):
    return fill_gradebook(data, iter(results), assignment="engine", **options)


def ids(students):
    return [student.id for student in students]


@pytest.mark.parametrize("platform", lms.LAYOUTS)
def test_each_layout_goes_from_download_to_upload(tmp_path, platform):
    path = lms.write_zip(tmp_path / "in.zip", lms.LAYOUTS[platform][0](PEOPLE))
    results = [
        result(each.student, int(each.files["a.py"]), name=each.name)
        for each in read_class(path)[1].values()
    ]
    export = lms.moodle_worksheet if platform == "moodle" else lms.canvas_gradebook
    filled = fill(export(PEOPLE), results)
    assert filled.data == export(PEOPLE, grades=GRADES)
    assert (ids(filled.without_submission), filled.without_student) == (["4104"], ())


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
    assert filled.data == export(PEOPLE, grades=GRADES, **style)
    assert "Twin" in filled.filled[0].name
    assert all(student.name.encode() for student in filled.filled)


@either_platform
def test_a_title_is_dropped_and_empty_rows_stay(export):
    def untidy(data):
        return data.replace(b"\n", b"\n,,,,\n\n", 2)

    filled = fill(b"Grades, week 3\n\n" + untidy(export(PEOPLE, encoding="utf-8")))
    assert filled.data == untidy(export(PEOPLE, grades=GRADES, encoding="utf-8"))


def test_quotes_line_breaks_and_short_rows_survive():
    header = b'"Student","ID","Section","Notes","engine (1)"\r\nPoints Possible,,,,20\r\n'
    before = b'"A ""B"", C",4101,"x","one,\r\ntwo",""\r\nD,4102.0'
    after = b'"A ""B"", C",4101,"x","one,\r\ntwo","20.00"\r\nD,4102.0,,,11.67'
    assert fill(header + before).data == header + after


@either_platform
def test_a_score_under_review_is_not_exported_and_the_old_grade_stays(export):
    results = [
        result("4101", 3, status=Standing.NEEDS_REVIEW),
        result("4102", None, status=Standing.NEEDS_REVIEW),
        result("9999", 5, name="Not Enrolled"),
    ]
    data = export(PEOPLE, grades={"4101": "15.00", "4103": "9.00"})
    filled = fill(data, results)
    assert filled.data == data
    assert ids(filled.awaiting_review) == ["4101", "4102"]
    assert ids(filled.without_submission) == ["4103", "4104"]
    assert filled.without_student == (("9999", "Not Enrolled"),)


def test_an_excused_student_stays_excused_and_a_changed_grade_is_listed():
    filled = fill(lms.canvas_gradebook(PEOPLE, grades={"4101": "EX", "4102": "3", "4103": "0"}))
    assert filled.data == lms.canvas_gradebook(PEOPLE, grades=GRADES | {"4101": "EX"})
    assert (ids(filled.excused), ids(filled.replaced)) == (["4101"], ["4102"])


@either_platform
def test_a_name_is_never_matched(export):
    assert fill(export(PEOPLE), [result("Student Number4", 9, name="Student Number4")]).filled == ()


def test_an_id_in_one_column_is_not_taken_for_another_students_in_the_next():
    data = b"Student,ID,SIS User ID,engine (1)\nPoints Possible,,,12\nA,1,2,\nB,2,3,\n"
    filled = fill(data, [result("2", 5), result("3", 6)])
    assert filled.data.endswith(b"A,1,2,5.00\nB,2,3,6.00\n")


def test_a_moodle_groups_score_goes_to_its_members_not_to_the_participant_with_its_id():
    rows = [["Identifier", "Full name", "Status", "Group", "Grade", "Maximum grade"]]
    for id, group in [("1", "Team_B"), ("2", "Team_A"), ("3", "Team_A")]:
        rows.append([f"Participant {id}", "Sample Twin", "Submitted", group, "", "12.00"])
    filled = fill(lms.to_csv(rows), [result("1", 5, name="Team A"), result("2", 6, name="Team B")])
    grades = [row["Grade"] for row in csv.DictReader(io.StringIO(filled.data.decode()))]
    assert (grades, filled.by_group) == (["6.00", "5.00", "5.00"], True)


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


def test_an_empty_column_that_mentions_the_assignment_is_chosen():
    assert fill(lms.canvas_gradebook(PEOPLE, "HW 2: Engine")).column == "HW 2: Engine (7002)"


@pytest.mark.parametrize("grade", ["41.5", "0", "B+", "complete", "85%"])
def test_the_only_column_is_not_taken_if_it_holds_any_kind_of_grade(grade):
    empty = b"Student,ID,Section,Midterm (7)\nPoints Possible,,,50\nA,4101,,\nB,4102,,EX\n"
    assert (fill(empty).column, fill(empty).points) == ("Midterm (7)", 50)
    with pytest.raises(UserError, match="--column"):
        fill(empty + f"C,4104,,{grade}".encode())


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
