import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from sandbox_accounts import (
    AS_NOBODY,
    NO_LANDLOCK,
    NO_SECCOMP,
    is_root,
    public_python,
    run_grader,
)
from sandbox_helpers import call, function, linux_only, result, run

from autograder.sandbox import Isolation, Sandbox

pytestmark = linux_only
root_only = pytest.mark.skipif(not is_root(), reason="needs root")

ATTACK = """
from sandbox_attacks import *
print(breaches({isolation!r}, {attacks}))
"""
EVERY_ATTACK = "ATTACKS | CONFINED_ATTACKS"
START = """
from autograder.errors import UserError
from autograder.sandbox import Sandbox
try:
    Sandbox({isolation!r}).close()
except UserError as error:
    print(error)
"""


def test_no_attack_gets_through():
    from sandbox_attacks import ATTACKS, CONFINED_ATTACKS, breaches

    assert breaches(Isolation.CONFINED, ATTACKS | CONFINED_ATTACKS) == []


def test_without_confinement_the_attacks_do_get_through():
    from sandbox_attacks import ATTACKS, CONFINED_ATTACKS, breaches

    chosen = ["read a classmate", "read the reference", "truncate a file", "signal a process"]
    attacks = CONFINED_ATTACKS | {name: ATTACKS[name] for name in chosen}
    found = breaches(Isolation.UNCONFINED, attacks)
    assert found == [*attacks, "the file changed", "the bystander died"]


@root_only
def test_no_attack_gets_through_when_an_ordinary_user_grades():
    script = ATTACK.format(isolation="landlock+seccomp", attacks=EVERY_ATTACK)
    assert run_grader(script, python=public_python(), cwd="/", **AS_NOBODY) == "[]\n"


@root_only
def test_no_attack_gets_through_as_another_user():
    from sandbox_attacks import ATTACKS, CONFINED_ATTACKS, breaches

    assert breaches(Isolation.OTHER_USER, ATTACKS | CONFINED_ATTACKS) == []


@root_only
@pytest.mark.parametrize(
    ("isolation", "attacks", "missing"),
    [
        ("other-user", "ATTACKS", NO_LANDLOCK + NO_SECCOMP),
        ("other-user+seccomp", EVERY_ATTACK, NO_LANDLOCK),
    ],
)
def test_another_user_is_kept_out_even_without_landlock(isolation, attacks, missing):
    # It changes permissions on the grader's packages, so it gets a copy of them.
    script = f"""
import importlib.util, shutil, sys, tempfile, os
with tempfile.TemporaryDirectory() as copy:
    os.chmod(copy, 0o755)
    for name in ("autograder", "gradcheck", "reference"):
        [folder] = importlib.util.find_spec(name).submodule_search_locations
        shutil.copytree(folder, os.path.join(copy, name))
    sys.path.insert(0, copy)
    before = os.stat(copy + "/reference").st_mode
    from sandbox_attacks import ATTACKS, CONFINED_ATTACKS, breaches
    print(breaches({isolation!r}, {attacks}), os.stat(copy + "/reference").st_mode == before)
"""
    printed = run_grader(script, python=public_python(), without=missing)
    assert printed == "[] True\n"


@root_only
def test_the_other_user_has_no_groups():
    with Sandbox(Isolation.OTHER_USER) as sandbox:
        body = "import os; return os.getuid(), os.getgid(), os.getgroups(), open('a', 'r+').read()"
        user, group, groups, text = result(run(sandbox, body, files={"a": b"mine"}))
    assert user == group > 1000 and groups == [] and text == "mine"


@pytest.mark.parametrize("missing", [NO_LANDLOCK, NO_SECCOMP])
def test_where_confinement_is_unavailable_the_ways_forward_are_named(missing):
    message = run_grader(START.format(isolation="landlock+seccomp"), without=missing)
    assert "cannot be confined" in message and "container" in message and "--unconfined" in message


def test_hidden_folders_are_unreadable_even_among_the_libraries(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    [libraries] = tmp_path.glob("lib/*/site-packages")
    names = ["course/class/ann.py", "linked/ann.py", "reference/ops.py", "banned/core.py"]
    for name in ("course/notes.py", *names):
        if name.startswith("linked"):
            (libraries / "linked").symlink_to(libraries / "course/class")
        (libraries / name).parent.mkdir(exist_ok=True)
        (libraries / name).write_text("")
    script = f"""
        from pathlib import Path
        from autograder.sandbox import Sandbox
        from sandbox_helpers import run
        libraries = Path({str(libraries)!r})
        hidden = [libraries / "course/class", libraries / "results"]
        with Sandbox("landlock+seccomp", hidden) as sandbox:
            (libraries / "results").mkdir()
            (libraries / "results/key").touch()
            for name in ["course/notes.py", "results/key", *{names!r}]:
                fault = run(sandbox, "open(x)", str(libraries / name), forbidden=["banned"]).fault
                print(fault and fault.type)
    """
    printed = run_grader(script, python=tmp_path / "bin/python")
    assert printed.split() == ["None"] + ["PermissionError"] * 5


def test_python_still_works_inside_a_hidden_folder():
    with Sandbox(Isolation.CONFINED, hidden=[Path(sys.prefix).parent]) as sandbox:
        assert result(run(sandbox, "import fractions, pytest; return 1")) == 1


def test_one_worker_cannot_read_anothers_files(confined):
    with confined.open(function("import os; return os.getcwd()"), files={"a": b""}) as first:
        theirs = result(call(first))
        assert run(confined, "open(x + '/a')", theirs).fault.type == "PermissionError"


def test_a_worker_inherits_no_secret_and_no_descriptor(monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "secret")
    source = function("import os; return os.getpid(), dict(os.environ)")
    with Sandbox(Isolation.CONFINED) as sandbox, sandbox.open(source) as session:
        pid, environment = result(call(session))
        descriptors = [str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir()]
        assert "COURSE_TOKEN" not in environment | psutil.Process(pid).environ()
    assert sorted(name.partition(":")[0] for name in descriptors) == [os.devnull] * 3 + ["pipe"] * 2


def test_a_worker_cannot_raise_its_own_limits(confined):
    body = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))"
    assert run(confined, body).fault.type == "ValueError"


def test_ordinary_work_runs_confined():
    pytest.importorskip("scipy")
    pytest.importorskip("matplotlib")
    body = """
        import asyncio, importlib.metadata, logging, shutil, sqlite3, ssl, tempfile, uuid
        from concurrent.futures import ThreadPoolExecutor
        import matplotlib.pyplot as plt, numpy as np, scipy.signal, scipy.special

        with ThreadPoolExecutor(4) as pool:
            traces = list(pool.map(lambda n: float(np.trace(np.eye(n) @ np.eye(n))), [50, 99]))
        plt.plot(traces)
        plt.show()
        with tempfile.TemporaryDirectory() as folder:
            plt.savefig(folder + '/loss.png')
            shutil.copy2(folder + '/loss.png', 'copy.png')
            shutil.move('copy.png', folder)
            np.save(folder + '/w.npy', traces)
            saved = np.load(folder + '/w.npy', mmap_mode='r').tolist()
        asyncio.run(asyncio.sleep(0))
        assert importlib.metadata.version('numpy') == np.__version__
        return saved, scipy.special.expit(0.0), scipy.signal.fftconvolve([1], [2]).tolist()
    """
    with Sandbox(Isolation.CONFINED) as sandbox:
        assert result(run(sandbox, body)) == [[50.0, 99.0], 0.5, [2.0]]
