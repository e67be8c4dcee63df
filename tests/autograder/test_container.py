"""Choosing a container, and what it is given. tests/platforms/podman.py runs a real one."""

import os
import sys
from pathlib import PureWindowsPath

import pytest
from sandbox_accounts import NO_LANDLOCK, NO_SECCOMP, is_root, run_grader
from small_course import linux_only, run

from autograder import container
from autograder.container import HostCommand, HostPath

pytestmark = linux_only

CHOOSE = """
import os
from autograder.sandbox import CannotConfine, choose_isolation
os.geteuid = lambda: {user}
try:
    print(choose_isolation())
except CannotConfine as cause:
    print(cause)
"""


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only folder of programs on a Mac."""
    import autograder.batch.run  # noqa: F401  (libraries must load for the real system)

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    ("user", "missing", "expected"),
    [
        (0, NO_LANDLOCK, "other-user+seccomp"),
        (1000, NO_LANDLOCK, "has no Landlock"),
        (0, NO_SECCOMP, "has no seccomp"),
    ],
)
def test_only_root_can_do_without_landlock_and_nobody_without_seccomp(user, missing, expected):
    assert expected in run_grader(CHOOSE.format(user=user), without=missing)


def test_the_refusal_says_what_is_missing_and_what_to_install(programs):
    message = run("grade", "gates", programs, "--out", programs / "out").refusal()
    assert "not Linux" in message and "Install Docker or Podman" in message
    assert not (programs / "out").exists()


def test_an_engine_that_is_not_running_is_named(programs):
    (programs / "docker").write_text("#!/bin/sh\nexit 1\n")
    (programs / "docker").chmod(0o755)
    assert "`docker info` fails. Start it" in run("check", "gates", "work.py").refusal()


@pytest.mark.parametrize(
    ("command", "readable", "passed_as_paths"),
    [
        ("check gates work.py", ".", {"assignment", "file"}),
        (
            "grade gates class --out out --groups none",
            "class",
            {"assignment", "submissions", "out"},
        ),
    ],
)
def test_the_container_gets_what_the_command_reads(
    programs, monkeypatch, command, readable, passed_as_paths
):
    (programs / "docker").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$0.log"\n')
    (programs / "docker").chmod(0o755)
    (programs / "work.py").touch()
    (programs / "class").mkdir()
    monkeypatch.chdir(programs)
    assert run(*command.split()).status == 0
    options = (programs / "docker.log").read_text().splitlines()
    assert container.mounts([programs / readable], None)[0] in options
    [variable] = (x for x in options if container.HOST_COMMAND in x)
    monkeypatch.setenv(container.HOST_COMMAND, variable.split("=", 2)[2])
    assert container.host_command().paths.keys() == passed_as_paths


def test_only_the_output_folder_is_writable(tmp_path):
    out = tmp_path / "a, b"
    assert container.mounts([tmp_path, tmp_path / "absent"], out) == [
        f"--mount=type=bind,source={tmp_path},target=/host{tmp_path},readonly",
        f'--mount=type=bind,"source={out}","target=/host{out}"',
    ]
    [both] = container.mounts([tmp_path], tmp_path)
    assert both.endswith(",readonly")


def test_messages_name_the_paths_that_the_user_typed():
    inside = container.inside(PureWindowsPath(r"C:\Course\week 1"))
    assert inside == "/host/C/Course/week 1"
    command = HostCommand(
        [], {"submissions": HostPath(".", inside), "out": HostPath(r"a\1", f"{inside}/a/1")}
    )
    assert command.as_typed(f"{inside}/a/1/grades.csv, {inside}/a/12") == r"a\1/grades.csv, ./a/12"


@pytest.mark.skipif(not is_root(), reason="needs root")
@pytest.mark.parametrize(("name", "owner"), [(".private-grading", 1234), ("not-ours", 0)])
def test_only_an_output_folder_is_handed_to_its_owner(tmp_path, name, owner):
    (tmp_path / name).mkdir()
    os.chown(tmp_path, 1234, 1234)
    container.give_to_owner(tmp_path)
    assert (tmp_path / name).stat().st_uid == owner
