"""Whatever stops a run, the same command ends with the files of an unbroken one."""

import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from small_course import (
    RIGHT,
    WRONG,
    Course,
    contents,
    finish,
    linux_only,
    published,
    slow,
    start,
    wait_until,
)

import autograder

pytestmark = linux_only

WORK = {"first": WRONG, "second": slow(0.5), "third": RIGHT}

# Appended to a copy of the judge.
BUG = """
import os
_judge = judge

def judge(key, submission, *rest):
    if submission.student == os.environ.get("RAISE_ON"):
        raise ZeroDivisionError("a planted bug")
    if submission.student == os.environ.get("DIE_ON"):
        os.kill(os.getpid(), 9)
    return _judge(key, submission, *rest)
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("unbroken"), **WORK)
    course.grade("--seed", "1", "--jobs", "2", own_judges=True)
    return published(course.out)


@pytest.fixture
def midway(tmp_path):
    """A course, and its run, frozen after the first result."""
    course, temporary = Course(tmp_path, **WORK), tmp_path / "temporary"
    temporary.mkdir()
    process = start(
        *course.arguments("--seed", "1"),
        env=os.environ | {"TMPDIR": str(temporary)},
        # If pytest runs in a shell's background, Ctrl-C is ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((course.out / "results" / "first.json").exists)
    process.send_signal(signal.SIGSTOP)
    assert not (course.out / "grades.csv").exists()
    helpers = psutil.Process(process.pid).children(recursive=True)
    yield course, process
    process.kill()
    wait_until(lambda: not any(map(is_alive, helpers)))
    assert not list(temporary.iterdir())


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("ending", "status", "message"),
    [
        (signal.SIGINT, 130, "autograder: stopped. Run the same command to go on.\n"),
        (9, -9, ""),
    ],
)
def test_a_run_resumes_after_ctrl_c_or_a_kill(midway, unbroken, ending, status, message):
    course, process = midway
    os.killpg(process.pid, ending)
    process.send_signal(signal.SIGCONT)
    assert finish(process) == (status, "", message)
    assert "unchanged" in course.grade()
    assert published(course.out) == unbroken


def test_a_second_run_is_kept_out_and_a_killed_judge_is_replaced(midway, unbroken):
    course, process = midway
    assert "another run" in course.attempt("--seed", "2").refusal()
    [judge] = psutil.Process(process.pid).children()
    judge.kill()
    process.send_signal(signal.SIGCONT)
    assert finish(process).status == 0
    assert published(course.out) == unbroken


def test_a_full_disk_leaves_the_old_files_whole(graded):
    graded.grade()
    before = contents(graded.out)
    graded.hand_in("wrong.py", RIGHT)
    (graded.out / ".private-grading" / "draft").symlink_to("/dev/full")
    assert "No space left on device" in graded.attempt().refusal()
    assert contents(graded.out) == before
    assert "Changed since the last finished run: wrong (8 to 10)" in graded.grade()


def test_new_code_regrades_and_its_faults_are_blank_and_retried(graded, tmp_path):
    before = published(graded.out)
    copy = shutil.copytree(Path(autograder.__file__).parent, tmp_path / "patched" / "autograder")
    with (copy / "judge" / "__init__.py").open("a") as source:
        source.write(BUG)

    def grade(**triggers):
        ran = finish(start(*graded.arguments(), cwd=copy.parent, env=os.environ | triggers))
        assert (ran.status, ran.err) == (0, "")
        return ran.out

    said = grade(RAISE_ON="right", DIE_ON="wrong")
    assert "4 submissions." in said and "grader itself failed" in said
    assert graded.scores() == {"broken": "", "doubtful": "6", "right": "", "wrong": ""}
    for student in ("right", "wrong"):
        assert graded.result(student)["status"] == "needs-review"
        assert "our fault" in graded.result(student)["review"][0]["reason"]
    log = graded.read(".private-grading/faults.txt")
    assert "a planted bug" in log and "exit code -9" in log

    assert "4 submissions (2 unchanged)" in grade()
    assert published(graded.out) == before
