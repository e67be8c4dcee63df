import csv
import io
import re
import zipfile

import lms_downloads as lms
import pytest
from lms_reading import read_class, result

from autograder.lms import grades_csv
from autograder.lms.platforms import moodle
from autograder.result import ProblemResult, Standing, Status


def problem(name, score):
    return ProblemResult(name=name, status=Status.WRONG, score=score, max_score=10)


def test_grades_have_a_column_per_problem_and_blanks_for_no_score():
    results = [
        result("a", 0.1 + 0.2, problems=(problem("mul", 0), problem("add", 10))),
        result("b", None, status=Standing.NEEDS_REVIEW, problems=(problem("add", 0),)),
    ]
    assert grades_csv(iter(results), ["add", "mul"]) == (
        b"student,status,score,max_score,add,mul\r\n"
        b"a,graded,0.3,12,10,0\r\n"
        b"b,needs-review,,12,,\r\n"
    )


def test_a_name_beyond_ascii_brings_the_bom_that_excel_needs():
    data = grades_csv([result("Zoë, 名", 1)], [])
    assert data.startswith(b"\xef\xbb\xbf")
    assert next(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))["student"] == "Zoë, 名"


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "a;=1", 'a;"=1', "a,=1"]
)
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_expects(text, separator):
    data = grades_csv([result(text, 1)], [text]).decode()
    if separator == ";":
        cells = re.split(r"[;\n]", data.replace('"', ""))
    else:
        cells = [cell for row in csv.reader(io.StringIO(data)) for cell in row]
    assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)


def feedback(pages):
    file = io.BytesIO()
    moodle.write_feedback(file, iter(pages))
    return file.getvalue()


def test_feedback_goes_back_in_the_folders_that_moodle_made(tmp_path):
    tree = lms.moodle(lms.students({"a.py": b"1"}, {"a.py": b"2"}, {"a.py": b"3"}), "_/")
    submissions = read_class(lms.write_zip(tmp_path / "in.zip", tree))[1].values()
    pages = [(each.student, each.name, each.files["a.py"]) for each in submissions]
    archive = zipfile.ZipFile(io.BytesIO(feedback(pages)))
    assert {name: archive.read(name) for name in archive.namelist()} == {
        path.replace("a.py", "feedback.html"): data for path, data in tree.items()
    }
    assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}


@pytest.mark.parametrize("name", ["", "a_9_b", "../a/b"])
def test_no_name_can_send_feedback_to_another_participant(name):
    (path,) = zipfile.ZipFile(io.BytesIO(feedback([("12", name, b"")]))).namelist()
    folder, _ = path.split("/")
    assert folder.split("_")[1:] == ["12", "assignsubmission", "file", ""]
