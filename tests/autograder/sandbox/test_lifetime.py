import multiprocessing
import os
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from sandbox_accounts import environment, run_grader
from sandbox_helpers import (
    call,
    eventually,
    function,
    killed_afterwards,
    linux_only,
    program,
    result,
    run,
)

from autograder.sandbox import Isolation, Sandbox
from autograder.sandbox.process import WorkerLost

WHERE = """
    import os, time
    if x:
        open('started', 'w').close()
        time.sleep(x)
    return os.getpid(), os.getppid(), os.getcwd()
"""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@linux_only
def test_closing_a_sandbox_leaves_nothing_behind():
    descriptors = psutil.Process().num_fds()
    with Sandbox(Isolation.CONFINED) as sandbox:
        session = sandbox.open(function(WHERE))
        worker, server, scratch = result(call(session))
    assert is_gone(worker) and is_gone(server) and not Path(scratch).parent.exists()
    assert psutil.Process().num_fds() == descriptors


@linux_only
@pytest.mark.parametrize("isolation", [Isolation.CONFINED, Isolation.PORTABLE])
def test_killing_the_grader_leaves_nothing_behind(isolation):
    script = f"""
from autograder.sandbox import Sandbox
from sandbox_helpers import call, function, result
session = Sandbox({isolation.value!r}).open(function({WHERE!r}))
print(*result(call(session)), flush=True)
call(session, 60)
"""
    command = [sys.executable, "-c", script]
    grader = subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True)
    with killed_afterwards(grader):
        worker, parent, scratch = grader.stdout.readline().split()
        assert eventually(Path(scratch, "started").exists)
    assert eventually(lambda: is_gone(int(worker)) and is_gone(int(parent)))
    assert not Path(scratch).exists()


@linux_only
def test_the_death_of_the_fork_server_costs_the_student_nothing():
    with Sandbox(Isolation.CONFINED) as sandbox, sandbox.open(function(WHERE)) as session:
        worker, server, scratch = result(call(session))

        def kill_in_mid_call():
            eventually(Path(scratch, "started").exists)
            psutil.Process(server).kill()

        killer = threading.Thread(target=kill_in_mid_call)
        killer.start()
        _, replacement, _ = result(call(session, 0.5))
        killer.join()
        assert replacement != server and is_gone(worker) and not Path(scratch).parent.exists()

        psutil.Process(replacement).kill()
        assert result(run(sandbox, "return 1")) == 1


@linux_only
@pytest.mark.parametrize("source", ["def f(x): kill()", "A = kill()\ndef f(x): return A"])
def test_losing_the_fork_server_twice_is_our_error_and_not_a_fault(source):
    kill = "import os, time\ndef kill():\n    os.kill(os.getppid(), 9)\n    time.sleep(5)\n"
    with Sandbox(Isolation.UNCONFINED) as sandbox, pytest.raises(WorkerLost):
        call(sandbox.open(program(kill + source)))


@linux_only
def test_no_descendant_outlives_an_unconfined_session(unconfined):
    body = """
        import os, time
        reading, writing = os.pipe()
        if os.fork() == 0:
            os.setsid()
            if os.fork() == 0:
                os.write(writing, str(os.getpid()).encode())
                time.sleep(30)
            os._exit(0)
        return int(os.read(reading, 20))
    """
    assert is_gone(int(result(run(unconfined, body))))


@linux_only
def test_a_copy_made_by_fork_does_not_answer_too(portable):
    with portable.open(function("import os; os.fork(); return x")) as session:
        assert [result(call(session, x)) for x in range(3)] == [0, 1, 2]


def test_the_portable_path_needs_nothing_that_windows_lacks():
    script = """
        import os, select, signal, socket, sys
        from autograder.sandbox import Sandbox
        from sandbox_helpers import SHORT, run

        for module, names in [
            (os, "fork killpg setsid geteuid"), (signal, "SIGALRM alarm setitimer"),
            (socket, "AF_UNIX send_fds"), (select, "poll select epoll"),
        ]:
            for name in names.split():
                vars(module).pop(name, None)
        sys.platform = "win32"
        with Sandbox("none", limits=SHORT) as sandbox:
            print(run(sandbox, "while True: pass").fault.kind)
            body = "import sys; return sorted({'resource', 'landlockpy'} & {*sys.modules})"
            print(run(sandbox, body).readings[0])
    """
    assert run_grader(script) == "timeout\n[]\n"


def test_files_in_the_current_folder_are_not_taken_for_libraries(tmp_path, monkeypatch):
    for name in ("numpy.py", "reference.py", "msgspec.py", "random.py"):
        (tmp_path / name).write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    files = {"numpy.py": b"raise SystemExit"}
    for isolation in (Isolation.UNCONFINED, Isolation.PORTABLE):
        with Sandbox(isolation) as sandbox:
            assert result(run(sandbox, "import numpy; return numpy.e > 2", files=files)) == 1


@linux_only
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_daemon_process_can_have_a_sandbox():
    def judge():
        with Sandbox(Isolation.CONFINED) as sandbox:
            code = result(run(sandbox, "return 7"))
        os._exit(int(code))

    daemon = multiprocessing.get_context("fork").Process(target=judge, daemon=True)
    daemon.start()
    daemon.join(60)
    assert daemon.exitcode == 7
