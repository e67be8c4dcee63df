import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from msgspec import structs
from sandbox_helpers import (
    SHORT,
    call,
    case,
    function,
    killed_afterwards,
    linux_only,
    program,
    result,
    run,
)

from autograder import limits
from autograder.sandbox import Isolation, Sandbox

BURN = """
import time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
"""

# Gives the student's function the worker's own line to the judge.
FORGER = """
import os, sys
protocol = sys.modules['_gradcheck_worker.protocol']
judge = sys._getframe(4).f_locals['self']._judge
pipe = judge._channel.outgoing.fileno()
"""


def test_a_timeout_ends_the_batch_and_the_next_call_reloads(either):
    body = """
        print('before')
        while x:
            try:
                while True: pass
            except: pass
        return 'fine'
    """
    with either.open(function(body)) as session:
        first, second = session.run([case(0), case(1), case(0)])
        assert result(first) == result(call(session, 0)) == "fine"
    assert (second.fault.kind, second.fault.message) == ("timeout", "0.4 s of CPU time")
    assert (second.fault.location.line, second.fault.function) == (5, "f")
    assert second.printed == "before\n"


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("while True: pass", "timeout"),
        ("sum(range(10**12))", "timeout"),
        ("time.sleep(600)", "timeout"),
        ("os._exit(1)", "died"),
    ],
)
def test_an_end_among_many_quick_cases_is_put_down_to_its_own_case(either, body, kind):
    with either.open(function(f"import os, time\nif x == 2:\n    {body}\nreturn x")) as session:
        first, second, third = session.run([case(x) for x in range(50)])
    assert (result(first), result(second), third.fault.kind) == (0, 1, kind)


def test_a_quick_case_that_was_sampled_is_not_blamed_for_the_next(confined):
    body = """
        import os, sys, threading
        if x == 1:
            progress = sys._getframe(4).f_locals['self']._progress
            sampler = threading.Thread(target=progress._report_position)
            sampler.start()
            sampler.join()
        return os._exit(1) if x == 2 else x
    """
    with confined.open(function(body)) as session:
        first, second, third = session.run([case(x) for x in range(50)])
    assert (result(first), result(second), third.fault.kind) == (0, 1, "died")


def test_a_loop_inside_c_times_out(confined):
    assert run(confined, "sum(range(10**12))").fault.kind == "timeout"


@pytest.mark.parametrize("body", ["time.sleep(600)", "while True: time.sleep(0.01)"])
def test_a_sleeper_times_out(either, body):
    fault = run(either, f"import time\n{body}").fault
    assert (fault.kind, fault.message, fault.location.line) == ("timeout", "0.6 s of waiting", 3)


@pytest.mark.parametrize(
    "body", ["os.kill(os.getpid(), signal.SIGSTOP)", "ctypes.CDLL(None).pthread_exit(0)"]
)
def test_a_frozen_worker_times_out(confined, body):
    assert run(confined, f"import ctypes, os, signal\n{body}").fault.kind == "timeout"


def test_each_case_has_its_own_time(confined):
    with confined.open(program(BURN + "def f(x): burn(x)")) as session:
        replies = session.run([case(0.2)] * 4)
    assert [reply.fault for reply in replies] == [None] * 4


@linux_only
def test_waiting_for_a_core_is_not_charged(unconfined):
    source = BURN + "import os\ndef f(x):\n    burn(x)\n    return os.getpid()"
    with unconfined.open(program(source)) as session, ExitStack() as stack:
        worker = psutil.Process(int(result(call(session, 0))))
        rivals = [subprocess.Popen([sys.executable, "-Sc", "while 1: pass"]) for _ in range(4)]
        for rival in rivals:
            stack.enter_context(killed_afterwards(rival))
        core = worker.cpu_affinity()[:1]
        for process in (worker, *(psutil.Process(rival.pid) for rival in rivals)):
            process.cpu_affinity(core)
        assert call(session, 0.25).fault is None  # with a fifth of a core: twice the idle limit


def test_importing_a_library_is_not_charged_to_the_call(confined):
    files = {"slow_library.py": (BURN + "burn(0.7)").encode()}
    assert result(run(confined, "import slow_library\nreturn 1", files=files)) == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("import os; os._exit(3)", "it exited with code 3"),
        ("import os; os._exit(0)", "it exited with code 0"),
        ("import ctypes; ctypes.string_at(0)", "it crashed (Segmentation fault)"),
        ("import os; os.abort()", "it crashed (Aborted)"),
        ("import numpy; return numpy.zeros(10**6)", "its result was too large (over 4 MB)"),
    ],
)
def test_a_death_is_explained_and_costs_one_case(confined, body, message):
    with confined.open(function(f"if x: {body}\nreturn 'fine'")) as session:
        first, second = session.run([case(0), case(1), case(0)])
        assert result(first) == result(call(session, 0)) == "fine"
    assert (second.fault.kind, second.fault.message) == ("died", message)


def test_an_exit_is_noticed_on_the_portable_path(portable):
    assert run(portable, "import os; os._exit(3)").fault.message == "it exited with code 3"


def test_memory_is_limited_without_rlimits():
    small = structs.replace(SHORT, memory_bytes=150 * limits.MB, call_seconds=20, idle_seconds=20)
    with Sandbox(Isolation.PORTABLE, limits=small) as sandbox:
        fault = run(sandbox, "import time\nheld = b'x' * 150 * 2**20\ntime.sleep(30)").fault
    assert fault.message == "it used more than 150 MB of memory"


def test_a_flood_of_threads_is_stopped(confined):
    body = """
        import _thread, time
        _thread.stack_size(2**16)
        for _ in range(200):
            _thread.start_new_thread(time.sleep, (30,))
        time.sleep(30)
    """
    assert run(confined, body).fault.message == "it started more than 128 threads"


@pytest.mark.parametrize(
    "body",
    [
        "for n in range(300): open(str(n), 'w').close()",
        "for n in range(5): open(str(n), 'wb').write(bytes(2**20))",
        "for n in range(1200): os.mkdir('d'); os.chdir('d')",
    ],
)
def test_a_flood_of_files_is_stopped_and_cleared_away(confined, body):
    source = f"import os\nif not x: return os.getcwd()\n{body}"
    with confined.open(function(source)) as session:
        scratch = result(call(session, False))
        assert "too many files" in call(session, True).fault.message
    assert not Path(scratch).exists()


def test_statements_that_hang_or_kill_are_recorded_and_skipped(either):
    source = """
        import os
        A = sum(range(10**12))
        B = os._exit(1)
        C = 3
        def f(x): return A + B if x else C
    """
    with either.open(program(source)) as session:
        assert result(call(session, 0)) == 3
        faults = [(s.binds, fault.kind, fault.location.line) for s, fault in session.load_faults]
    assert faults == [(("A",), "timeout", 2), (("B",), "died", 3)]


def test_loading_gives_up_after_too_many_deaths(confined):
    names = [f"A{n}" for n in range(50)]
    source = "".join(f"{name} = os._exit(1)\n" for name in names)
    with confined.open(program(f"import os\n{source}def f(x): {', '.join(names)}")) as session:
        assert call(session).fault.kind == "died"
        assert len(session.load_faults) == limits.FATAL_STATEMENTS


def test_glue_that_kills_the_worker_fails_every_call(confined):
    assert run(confined, "pass", glue="import os; os._exit(9)").fault.kind == "died"


@pytest.mark.parametrize(
    "forgery",
    [
        "os.write(pipe, b'\\xff' * 64)",
        "os.write(pipe, (4).to_bytes(8) + b'junk')",
        "os.close(pipe)",
        "judge.send(protocol.Done())",
        "judge.send(protocol.Ready(1))",
        "judge.send(protocol.Activity(('nowhere', 7)))",
        "judge.send(protocol.Outcome(1, [], None, '', [], []))",
        "judge.send(protocol.Outcome(99, [], None, '', [], []))",
        "judge.send(protocol.Outcome(1, [protocol.msgpack.Ext(9, b'\\xc4')], None, '', [], []))",
    ],
)
def test_a_forged_message_is_a_death(confined, forgery):
    assert run(confined, FORGER + forgery).fault.kind == "died"


@linux_only
@pytest.mark.parametrize(
    "claim", ["protocol.Activity(importing=True)", "protocol.Activity((__name__, n % 2))"]
)
def test_forged_progress_buys_only_bounded_time(claim):
    body = f"{FORGER}for n in range(10**9):\n    judge.send({claim})\n    sum(range(10**5 + A))"
    source = "A = 0\ndef f(x):" + body.replace("\n", "\n    ")
    tight = structs.replace(SHORT, import_seconds=0.5, load_seconds=0.5)
    with Sandbox(Isolation.UNCONFINED, limits=tight) as box, box.open(program(source)) as session:
        assert call(session).fault.message == "0.5 s of CPU time"


def test_many_slow_cases_use_up_the_time_of_the_whole_submission():
    slow = program(BURN + "def f(x): return burn(0.1)")
    with (
        Sandbox(Isolation.UNCONFINED, limits=structs.replace(SHORT, total_seconds=0.6)) as sandbox,
        sandbox.open(slow) as session,
    ):
        replies = session.run([case()] * 20)
        later = call(session)
    assert 1 < len(replies) < 20
    assert "whole submission" in replies[-1].fault.message
    assert later.fault.message == replies[-1].fault.message
