"""Nothing is lost or overwritten unseen, and nobody else gets in."""

import csv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from marking import Marker, marking
from small_course import RIGHT, WRONG, Course, run, start

from autograder.batch.adjustments_file import NewRow, with_rows
from autograder.batch.folder import OutputFolder

DATA = Path(__file__).parents[2] / "data"
DOUBTFUL, WRONG_PAGE = (
    "review?student=doubtful&problem=square",
    "review?student=wrong&problem=square",
)


def released(root, name="format-1.zip"):
    with zipfile.ZipFile(DATA / name) as archive:
        archive.extractall(root)
    return Course(root)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    course = released(tmp_path_factory.mktemp("served"))
    with marking(course.out) as marker:
        yield course, marker


@pytest.fixture
def course(served):
    served[0].adjust()
    return served[0]


@pytest.fixture
def marker(served, course):
    return served[1]


def test_an_adjustment_reaches_every_output_and_can_be_undone(course, marker):
    reason = "=1 off; -2 would be harsh, é"
    assert marker.save(DOUBTFUL, score="2,5", reason=reason).status == 303
    assert marker.scores() == {"right": "10", "wrong": "8", "doubtful": "8.5"}
    assert "'=1 off;' -2" in course.read("adjustments.csv")
    for output in ("feedback/doubtful.html", "index.html", "results/doubtful.json"):
        assert reason in course.read(output)
    marker.save(DOUBTFUL, do="undo")
    assert "doubtful" not in marker.scores()


@pytest.mark.parametrize(
    "form",
    [{"score": score, "reason": "Why"} for score in ("5", "-1", "+1", "nan", "")]
    + [{"score": "1", "reason": " "}, {"score": "1", "do": "accept"}],
)
def test_a_bad_adjustment_saves_nothing(course, marker, form):
    reply = marker.save(DOUBTFUL, **form)
    assert reply.status == 409 and f'name="score" value="{form["score"]}"' in reply.text
    assert "doubtful" not in course.read("adjustments.csv")


def test_ungraded_work_cannot_be_accepted(marker):
    assert "Give a score" in marker.save("review?student=broken", do="accept").text


def test_of_two_markers_on_two_servers_the_second_is_told(course, marker):
    with marking(course.out) as other, ThreadPoolExecutor() as pool:
        seen = marker.ask(DOUBTFUL).seen
        forms = [{"seen": seen, "score": n, "reason": f"Mine is {n}"} for n in range(4)]
        replies = list(pool.map(Marker.ask, [marker, other] * 2, [DOUBTFUL] * 4, forms))
    (first,) = [n for n, reply in enumerate(replies) if reply.status == 303]
    assert course.read("adjustments.csv").splitlines()[1:] == [
        f"doubtful,square,{first},Mine is {first}"
    ]
    for n, reply in enumerate(replies):
        assert n == first or (f"Mine is {first}" in reply.text and f'"Mine is {n}"' in reply.text)


def test_a_row_typed_meanwhile_is_kept_and_a_bad_one_stops_saves(course, marker):
    form = {"seen": marker.ask(DOUBTFUL).seen, "do": "accept"}
    course.adjust("wrong,square,99,By hand")
    assert "line 2" in marker.ask(DOUBTFUL, form).text
    course.adjust("wrong,square,3,By hand")
    assert marker.ask(DOUBTFUL, form).status == 303
    assert marker.scores() == {"right": "10", "wrong": "9", "doubtful": "6"}


def test_a_save_during_a_run_is_taken_in_after_it(course, marker):
    with OutputFolder(course.out).claimed():
        assert marker.save(DOUBTFUL, do="accept").status == 303
        assert "being written" in marker.ask("status").text
    assert marker.scores()["doubtful"] == "6"


def test_an_adjustment_is_for_the_work_that_was_shown(tmp_path):
    course = released(tmp_path)
    with marking(course.out) as marker:
        marker.save(DOUBTFUL, score="4", reason="Fine")
        form = {"seen": marker.ask(WRONG_PAGE).seen, "score": "4", "reason": "Fine"}
        for student in ("wrong", "doubtful"):
            course.hand_in(f"{student}.py", f"{WRONG}# again")
        course.hand_in("right.py", RIGHT.replace("square_backward", "square_backwrd"))
        course.grade()
        misspelt = marker.ask("review?student=right&problem=square").text
        assert 'class="suspect"><code>def square_backwrd' in misspelt
        assert "has changed this" in marker.ask(WRONG_PAGE, form).text
        assert "doubtful" not in marker.scores()
        marker.save(DOUBTFUL, score="4", reason="Fine")
        assert marker.scores()["doubtful"] == "10"


def test_a_killed_server_loses_nothing(tmp_path):
    course = released(tmp_path)
    with start("review", course.out) as server:
        try:
            marker = Marker(server.stdout.readline().split()[-1])
            assert marker.save(DOUBTFUL, score="1", reason="Just in time").status == 303
        finally:
            server.kill()
    with marking(course.out) as marker:
        assert marker.scores()["doubtful"] == "7"


@pytest.mark.parametrize(("platform", "column"), [("canvas", "small (7002)"), ("moodle", "Grade")])
def test_the_upload_of_a_released_folder_follows(tmp_path, platform, column):
    released(tmp_path, "format-1-uploads.zip")
    with marking(tmp_path / platform) as marker:
        marker.save("review?student=4103&problem=square", score="1", reason="A start")
        rows = csv.DictReader(marker.ask("files/upload.csv").text.splitlines())
        assert "stray.pdf" in marker.ask("files/index.html").text
    assert [row[column] for row in rows if row[column]] == ["20.00", "16.00", "14.00"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 303),  # an SSH tunnel
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_our_own_host_and_origin_may_save(course, marker, headers, status):
    form = {"seen": marker.ask(DOUBTFUL).seen, "do": "accept"}
    assert marker.ask(DOUBTFUL, form, **headers).status == status
    assert ("doubtful" in course.read("adjustments.csv")) == (status == 303)


def test_nothing_is_served_without_the_token_or_from_the_private_folder(marker):
    assert marker.address.startswith("http://127.0.0.1:")
    assert {marker.ask(path).status for path in ("/", "/wrong/status", "/%C3%A9/")} == {403}
    assert marker.ask("files/.private-grading/settings.json").status == 404


def test_a_folder_with_no_grades_is_refused(tmp_path):
    assert "holds no grades" in run("review", tmp_path).refusal()


@pytest.mark.parametrize(
    ("before", "added"),
    [
        ("student,problem,score,change,reason\r\n", "7,p,1.5,,Fair\r\n"),
        ("student,problem,score,reason\n8,,,Kept, as typed", "\n7,p,1.5,Fair\n"),
        (
            '\ufeffAppeals\r\nReason;Mine;Score;Problem;Student\r\n"A\nB";x;;;8\r\n',
            "Fair;;1,5;p;7\r\n",
        ),
    ],
)
def test_the_instructors_own_rows_and_columns_stay_as_they_are(before, added):
    assert with_rows(before.encode(), [NewRow("7", "p", 1.5, "Fair")], ()).decode() == (
        before + added
    )
