import unicodedata
from dataclasses import replace

import lms_downloads as lms
import pytest
from lms_reading import read_class

from autograder.errors import UserError

PEOPLE = lms.students(
    {"my work.ipynb": b"first"},
    {"hw.ipynb": b"second", "scalar.py": b"module"},
    {"übung.py": b"third"},
)
LITTER = {"__MACOSX/._a.ipynb": b"", ".DS_Store": b"", ".ipynb_checkpoints/a.ipynb": b""}


@pytest.fixture
def read(tmp_path):
    return lambda tree, **options: read_class(lms.write_zip(tmp_path / "in.zip", tree), **options)


def code_of(submission):
    return {path: data for path, data in submission.files.items() if path != "timestamp.txt"}


@pytest.mark.parametrize("platform", lms.LAYOUTS)
@pytest.mark.parametrize("write", [lms.write_zip, lms.write_folder])
@pytest.mark.parametrize("wrapper", [".", "week 3", "week 3/week 3"])
def test_every_layout_gives_each_student_their_own_files(tmp_path, platform, write, wrapper):
    build, id = lms.LAYOUTS[platform]
    tree = lms.inside(wrapper, build(PEOPLE) | LITTER)
    download, read = read_class(write(tmp_path / "download", tree))
    assert download.platform == platform
    assert download.unplaced == ()
    assert {student: code_of(each) for student, each in read.items()} == {
        getattr(person, id): person.files for person in PEOPLE
    }
    assert not any(each.concerns or each.unreadable for each in read.values())


@pytest.mark.parametrize("platform", lms.LAYOUTS)
def test_a_class_of_one_keeps_its_id(read, platform):
    build, id = lms.LAYOUTS[platform]
    assert list(read(build(PEOPLE[1:2]))[1]) == [getattr(PEOPLE[1], id)]


@pytest.mark.parametrize("platform", lms.LAYOUTS)
def test_a_student_who_sent_only_a_pdf_is_unreadable_and_told_why(read, platform):
    build, id = lms.LAYOUTS[platform]
    people = [*PEOPLE[:2], replace(PEOPLE[2], files={"answers.pdf": b"%PDF"})]
    assert "answers.pdf" in read(build(people))[1][getattr(people[2], id)].unreadable


@pytest.mark.parametrize("build", [lms.canvas, lms.moodle, lms.blackboard, lms.brightspace])
def test_a_stray_file_is_listed(read, build):
    download, submissions = read(lms.inside("all", build(PEOPLE) | {"mailed.ipynb": b"x"}))
    assert [each.path for each in download.unplaced] == ["all/mailed.ipynb"]
    assert len(submissions) == 3


@pytest.mark.parametrize("build", [lms.canvas, lms.moodle, lms.blackboard, lms.brightspace])
@pytest.mark.parametrize("name", ["4107.ipynb", "4107/work.py"])
def test_work_named_by_an_id_alone_joins_the_download(read, build, name):
    download, submissions = read(lms.inside("all", build(PEOPLE) | {name: b"x", "4108.pdf": b""}))
    assert (len(submissions), list(submissions["4107"].files.values())) == (4, [b"x"])
    assert [each.path for each in download.unplaced] == ["all/4108.pdf"]


@pytest.mark.parametrize("platform", ["canvas", "moodle", "blackboard", "gradescope"])
def test_work_named_by_an_id_takes_the_place_of_that_students_upload(read, platform):
    build, id = lms.LAYOUTS[platform]
    student, tree = getattr(PEOPLE[1], id), build(PEOPLE)
    before = read(tree)[1][student]
    folder = "assignment_5501_export/" if platform == "gradescope" else ""
    download, submissions = read(tree | {f"{folder}{student}.py": b"mailed"})
    after = submissions[student]
    assert after.files == {f"{student}.py": b"mailed"}
    assert (after.name, after.late) == (before.name, before.late)
    assert download.unplaced and all("in its place" in each.reason for each in download.unplaced)


def test_a_download_is_found_beside_the_zip_that_it_came_from(read):
    tree = lms.canvas(PEOPLE)
    download, submissions = read(lms.inside("all", tree) | {"all.zip": lms.zip_bytes(tree)})
    assert len(submissions) == 3
    assert [each.path for each in download.unplaced] == ["all.zip"]


def test_a_folder_that_holds_only_the_download_is_the_download(read):
    assert len(read({"all.zip": lms.zip_bytes(lms.moodle(PEOPLE))})[1]) == 3


def test_two_downloads_are_not_taken_for_two_students(read):
    with pytest.raises(UserError, match="one at a time"):
        read(lms.inside("hw1", lms.canvas(PEOPLE)) | lms.inside("hw2", lms.canvas(PEOPLE)))


@pytest.mark.parametrize(
    "stems",
    [
        ["a_2030_10_hw", "b_2030_10_hw"],
        ["a_20300115_0930_hw", "b_20300116_1100_hw"],
        ["hw_1_2_a", "hw_3_4_b"],
        ["cs_231_1001_a", "cs_231_1002_b"],
        ["a_231_101_hw", "b_231_101_hw"],
        ["a_4101_880001_hw", "b"],
        ["a_1_assignsubmission_file_hw", "b", "c"],
    ],
)
def test_plain_names_that_resemble_a_platforms_stay_whole(read, stems):
    download, submissions = read({f"{stem}.ipynb": b"x" for stem in stems})
    assert (download.platform, list(submissions)) == ("folder", stems)


def test_canvas_keeps_the_late_marker(read):
    assert [each.late for each in read(lms.canvas(PEOPLE))[1].values()] == [False, True, False]


@pytest.mark.parametrize(
    ("name", "student", "late", "file"),
    [
        ("twin_4200_9001_scalar-1.py", "4200", False, "scalar.py"),
        ("twin_4200_9001_a-0f8fad5b-d9cb-469f-a165-70867728950e.py", "4200", False, "a.py"),
        ("twin_4200_9001_2030_01_hw.ipynb", "4200", False, "2030_01_hw.ipynb"),
        ("twin_4200_9001_HW.IPYNB.txt", "4200", False, "HW.ipynb"),
        ("team_7_LATE_4200_9001_hw.py", "4200", True, "hw.py"),
        ("team_7_4200_9001_hw.py", "4200", False, "hw.py"),
        ("group_101_4200_880007_hw.py", "4200", False, "hw.py"),
        ("otters_2030_4200_880007_hw.py", "4200", False, "hw.py"),
        ("otters_2030_LATE_4200_880007_hw.py", "4200", True, "hw.py"),
        ("twin_4200_880007_880002_hw.py", "4200", False, "880002_hw.py"),
        ("twin_42_880007_20301234_hw.py", "42", False, "20301234_hw.py"),
        ("late_4200_9001_hw.py", "4200", False, "hw.py"),
        ("_4200_9001_hw.py", "4200", False, "hw.py"),
        ("LATE_anon_Xy3k9_9001_hw.py", "anon_Xy3k9", True, "hw.py"),
        ("anon_12345_9001_hw.py", "anon_12345", False, "hw.py"),
        (unicodedata.normalize("NFD", "ñ_4200_9001_é.py"), "4200", False, "é.py"),
    ],
)
def test_canvas_names_are_taken_apart(read, name, student, late, file):
    submission = read(lms.canvas(PEOPLE) | {name: b"x"})[1][student]
    assert (submission.late, list(submission.files)) == (late, [file])


@pytest.mark.parametrize(
    ("form", "size"),
    [
        ("group_10{n}_410{n}_88000{n}_hw.py", 1),
        ("group_10{n}_410{n}_88000{n}_text.html", 2),
        ("gruppe_10{n}_410{n}_88000{n}_hw.py", 4),
        ("group{n}_410{n}_88000{n}_2030_hw.py", 4),
        ("name{n}_410{n}_88000{n}_2030123{n}_hw.py", 4),
    ],
)
def test_canvas_users_are_found_when_every_name_has_three_numbers(read, form, size):
    submissions = read({form.format(n=n): b"x" for n in range(size)})[1]
    assert list(submissions) == [f"410{n}" for n in range(size)]


def test_canvas_files_that_differ_only_by_number_are_both_kept(read):
    files = {"part-1.ipynb": b"1", "part-2.ipynb": b"2", "a.py": b"3", "a-1.py": b"4"}
    assert read(lms.canvas(lms.students(files, files)))[1]["4101"].files == files


@pytest.mark.parametrize("kind", ["text", "link"])
def test_a_canvas_entry_without_a_file_is_unreadable(read, kind):
    submissions = read(lms.canvas(PEOPLE) | {f"other_LATE_4200_{kind}.html": b"<p>"})[1]
    assert f"{kind}.html" in submissions["4200"].unreadable


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_moodle_is_read_with_or_without_folders(read, joint):
    text = {f"Sample Twin_4102_assignsubmission_onlinetext{joint}onlinetext.html": b"<p>"}
    submission = read(lms.moodle(PEOPLE, joint) | text)[1]["4102"]
    assert submission.name == "Sample Twin"
    assert submission.files == PEOPLE[1].files | {"onlinetext.html": b"<p>"}


def test_blackboard_grades_the_last_attempt_and_lists_the_others(read):
    again = lms.blackboard([replace(PEOPLE[0], files={"v2.py": b"new"})], "2030-02-01-08-00-00")
    download, submissions = read(again | lms.blackboard(PEOPLE))
    assert submissions["user_4101"].files == {"v2.py": b"new"}
    assert submissions["user_4101"].name == "Sample Twin"
    assert submissions["user_4101"].concerns == ()
    assert {each.path for each in download.unplaced} == set(lms.blackboard(PEOPLE[:1]))


def test_a_last_attempt_that_may_only_add_a_file_is_a_concern(read):
    again = lms.blackboard([replace(PEOPLE[1], files={"scalar.py": b"x"})], "2030-02-01-08-00-00")
    assert read(again | lms.blackboard(PEOPLE))[1]["user_4102"].concerns


def test_blackboard_is_read_without_receipts_and_in_another_language(read):
    tree = {f"HW_1_{user}_poging_2030-01-15-09-30-00_a.py": b"x" for user in ("ab_c", "abd")}
    assert list(read(tree)[1]) == ["ab_c", "abd"]


def test_text_typed_into_blackboard_is_unreadable(read):
    typed = {"Homework_1 Backprop_typist_attempt_2030-01-15-09-30-00.txt": b"Name: A B (typist)"}
    assert read(lms.blackboard(PEOPLE) | typed)[1]["typist"].unreadable


@pytest.mark.parametrize("joint", ["/", " - "])
@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Oct 10, 2030 905 AM", "Oct 10, 2030 1022 AM"),
        ("Oct 10, 2030 1259 PM", "Oct 10, 2030 115 PM"),
        ("Oct 10, 2030 1201 AM", "Oct 10, 2030 100 AM"),
        ("Oct 9, 2030 1159 PM", "Oct 10, 2030 100 AM"),
        ("Sept 30, 2030 905 AM", "Oct 1, 2030 905 AM"),
        ("Dec 31, 2030 905 AM", "Apr 1, 2031 905 AM"),
        ("9 October, 2030 905", "9 October, 2030 2105"),
    ],
)
def test_brightspace_grades_the_last_attempt_and_lists_the_others(read, joint, earlier, later):
    again = replace(PEOPLE[0], first="Mary - Ann", files={"v2 - final.ipynb": b"new"})
    tree = lms.brightspace(PEOPLE, earlier, joint) | lms.brightspace([again], later, joint)
    download, submissions = read(tree)
    assert list(submissions) == ["4101", "4102", "4103"]
    last = submissions["4101"]
    assert (last.files, last.name, last.concerns) == (again.files, again.name, ())
    assert [earlier in each.path for each in download.unplaced] == [True]


@pytest.mark.parametrize(
    ("time", "file", "cause"),
    [("Feb 1, 2030 800 AM", "scalar.py", "may lack"), ("1 mei 2030 800", "a.ipynb", "dates")],
)
def test_a_brightspace_attempt_that_may_not_be_the_whole_or_the_last(read, time, file, cause):
    again = lms.brightspace([replace(PEOPLE[0], files={file: b"x"})], time)
    assert cause in read(lms.brightspace(PEOPLE) | again)[1]["4101"].concerns[0]
    assert read(again)[1]["4101"].concerns == ()


def test_two_brightspace_assignments_are_not_taken_for_two_attempts(read):
    with pytest.raises(UserError, match="one at a time"):
        read(lms.brightspace(PEOPLE) | {"4101-5502 - A B - Feb 1, 2030 800 AM/a.py": b"x"})


GRADESCOPE = b"""
submission_3:
  :submitters:
  - {":name": One, ":sid": 0123, ":email": one@example.edu}
  - {":name": Two, ":email": two@example.edu}
  :created_at: 2030-01-16 09:30:00.000000000 Z
  :results:
    output: 'printed by the student:

      submission_4:

'
  :history:
  - :submitters: [{":name": Former Partner}]
  :status: !ruby/symbol processed
submission_4:
  :submitters: [{":name": One, ":sid": 0123, ":email": one@example.edu}]
  :created_at: 2030-01-15 09:30:00.000000000 Z
submission_5:
  :submitters: [{":name": Three, ":sid": none, ":email": three@example.edu}]
submission_6:
  :submitters: [{":name": Four, ":sid": none, ":email": four@example.edu}]
"""


def test_gradescope_gives_each_submitter_their_latest_work(read):
    tree = {f"submission_{n}/a.py": str(n).encode() for n in range(3, 8)}
    download, submissions = read(tree | {"submission_metadata.yml": GRADESCOPE})
    work = {each.name: each.files["a.py"] for each in submissions.values()}
    assert work == {"One": b"3", "Two": b"3", "Three": b"5", "Four": b"6"}
    assert [id for id, each in submissions.items() if not each.concerns] == [
        "0123",
        "two@example.edu",
    ]
    assert [each.path for each in download.unplaced] == ["submission_4", "submission_7"]


@pytest.mark.parametrize("metadata", [b"", b"a: [", b"- a", b"\xff"])
def test_damaged_gradescope_metadata_is_named(read, metadata):
    with pytest.raises(UserError, match=r"submission_metadata\.yml"):
        read({"submission_1/a.py": b"x", "submission_metadata.yml": metadata})


def test_an_nbgrader_course_gives_the_named_assignment_only(read):
    tree = lms.nbgrader(PEOPLE[:2], "engine") | lms.nbgrader(PEOPLE[1:], "gates")
    download, submissions = read(tree | {"source/engine/a.py": b"x"}, assignment="engine")
    assert {id: code_of(each) for id, each in submissions.items()} == {
        person.username: person.files for person in PEOPLE[:2]
    }
    assert [each.path for each in download.unplaced] == [
        "submitted/user_4102/gates",
        "submitted/user_4103/gates",
        "source",
    ]


def test_nbgrader_assignments_of_other_names_are_all_kept(tmp_path):
    lms.write_folder(tmp_path, lms.nbgrader(PEOPLE, "ps1") | lms.nbgrader(PEOPLE, "ps2"))
    download, submissions = read_class(tmp_path / "submitted", assignment="engine")
    assert download.platform == "nbgrader"
    assert {"ps1/übung.py", "ps2/übung.py"} <= set(submissions["user_4103"].files)
