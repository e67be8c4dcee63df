from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sandbox_helpers import call, case, function, program, result, run

from autograder import limits
from autograder.loading import load
from autograder.program import Location
from autograder.sandbox import Fault, Opaque


def test_a_batch_gives_each_case_its_value_and_its_output(either):
    with either.open(function("print('got', x)\nreturn x * 2")) as session:
        replies = session.run([case(1), case(np.float64(2)), case(np.ones(2))])
        assert session.run([]) == []
    assert [np.asarray(result(reply)).tolist() for reply in replies] == [2, 4.0, [2.0, 2.0]]
    assert [reply.printed for reply in replies] == ["got 1\n", "got 2.0\n", "got [1. 1.]\n"]


def test_an_object_stays_in_the_worker(confined):
    assert result(run(confined, "class Same:\n    __eq__ = min\nreturn Same()")) == Opaque("Same")


def test_an_exception_points_at_the_innermost_line_of_the_student(either):
    source = """
        import numpy as np
        class Layer:
            def forward(self, x):
                return np.linalg.inv(np.zeros((x, x)))
        def f(x):
            return Layer().forward(x)
    """
    with either.open(program(source)) as session:
        failed, passed = session.run([case(2), case(0)])
    assert failed.fault == Fault(
        kind="raised",
        type="LinAlgError",
        message="Singular matrix",
        location=Location(file="hw.py", line=4, text="return np.linalg.inv(np.zeros((x, x)))"),
        function="Layer.forward",
        callers=(Location(file="hw.py", line=6, text="return Layer().forward(x)"),),
    )
    assert passed.fault is None


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("raise SystemExit", "SystemExit"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("input()", "EOFError"),
        ("return f(x)", "RecursionError"),
        ("bytearray(10**10)", "MemoryError"),
        ("raise ValueError('\\ud800' * 10**6)", "ValueError"),
        ("raise type('Odd', (Exception,), {'__str__': None})", "Odd"),
    ],
)
def test_any_exception_is_a_fault_with_a_short_message(confined, body, name):
    fault = run(confined, body).fault
    assert (fault.kind, fault.type, fault.location.line) == ("raised", name, 2)
    assert len(fault.message) <= limits.MESSAGE_CHARACTERS


def test_a_message_does_not_hold_the_scratch_folders_random_name(confined):
    assert run(confined, "import os; open(os.getcwd() + '/a')").fault.message.endswith("'./a'")


def test_a_name_that_the_student_lacks_is_undefined(confined):
    with confined.open(program("def f(x): return x", ["f", "g"])) as session:
        fault = call(session, name="g").fault
    assert (fault.kind, fault.message) == ("undefined", "g")


def test_floods_of_output_harm_nothing(either):
    body = """
        import os, sys, warnings
        warnings.warn('unheard')
        print('é', file=sys.stderr)
        for descriptor in (1, 2):
            os.write(descriptor, b'x' * 10**7)
        print('y' * 10**7)
        sys.stdout.close()
        sys.stdout = None
        return 1
    """
    with either.open(function(body)) as session:
        for reply in session.run([case(), case()]):
            assert result(reply) == 1
            assert reply.printed == "é\n".ljust(limits.PRINTED_CHARACTERS, "y")


def test_random_state_is_the_same_in_every_session(confined, portable):
    body = """
        import random, numpy as np
        return [random.random(), np.random.rand(), np.random.default_rng().random(), hash('a')]
    """
    first, *others = [result(run(each, body)) for each in (confined, confined, portable)]
    assert others == [first, first]


def test_each_session_has_its_own_copy_of_the_files(either):
    body = """
        import os, pathlib, tempfile
        file = pathlib.Path('data/a.txt')
        text = file.read_text()
        file.write_text('changed')
        return text, os.getcwd() == tempfile.gettempdir() == str(pathlib.Path.home())
    """
    for _ in range(2):
        assert result(run(either, body, files={"data/a.txt": b"first"})) == ["first", True]


def test_a_file_cannot_be_put_outside_the_scratch_folder(confined):
    with pytest.raises(ValueError, match="outside"):
        confined.open(function("pass"), files={"../a.txt": b""})


def test_names_that_no_disk_can_hold_are_left_out(confined):
    files = {"a": b"", "a/b": b"", "c/d": b"", "c": b"", "e" * 300: b""}
    assert result(run(confined, "import os; return sorted(os.listdir())", files=files)) == [
        "a",
        "c",
    ]


def test_modules_import_each_other_at_load_and_inside_calls(confined):
    files = {
        "hw.py": b"from lib.a import A\ndef f(x):\n    from late import B\n    return A + B",
        "lib/a.py": b"A = 1\nraise SystemExit",
        "late.py": b"B = 2",
    }
    with confined.open(load(files, ["f"])) as session:
        assert result(call(session)) == 3


def test_a_failed_statement_is_recorded_and_the_rest_still_run(confined):
    with confined.open(program("A = 1 / 0\ndef f(x): return x or A")) as session:
        [(statement, fault)] = session.load_faults
        assert result(call(session, 5)) == 5
    assert (statement.binds, fault.type) == (("A",), "ZeroDivisionError")


def test_a_forbidden_import_is_a_fault_whether_or_not_it_is_installed(either):
    source = """
        import psutil
        def f(x):
            import importlib
            return importlib.import_module(x) if x else psutil
    """
    with either.open(program(source), forbidden=["psutil", "absent", "reference"]) as session:
        faults = [fault for _, fault in session.load_faults]
        faults += [call(session, name).fault for name in ("absent.nn", "reference")]
    assert {fault.kind for fault in faults} == {"forbidden"}
    assert [fault.message for fault in faults] == ["psutil", "absent", "reference"]


def test_a_forbidden_import_can_be_caught(confined):
    body = "try:\n    import torch\nexcept ImportError:\n    return 'by hand'"
    assert result(run(confined, body, forbidden=["torch"])) == "by hand"


def test_a_students_own_module_may_have_a_forbidden_name(confined):
    files = {"hw.py": b"import reference\ndef f(x): return reference.A", "reference.py": b"A = 7"}
    with confined.open(load(files, ["f"]), files=files, forbidden=["reference"]) as session:
        assert result(call(session)) == 7


def test_the_grader_cannot_be_imported(either):
    assert run(either, "import autograder").fault.type == "ModuleNotFoundError"


GLUE = """
import student
from student import absent, f as original

def f(x):
    return original(x) + 1

def rescaled(x):
    student.SCALE = x
    return student.f(1)

def uses_absent(x):
    return absent(x)

def asks_for_absent(x):
    return student.absent

class Child(student.Parent):
    pass
"""


def test_glue_wraps_and_sets_the_students_names(confined):
    submission = program("SCALE = 2\ndef f(x): return SCALE / x", ["f", "SCALE"])
    with confined.open(submission, glue=GLUE) as session:
        assert result(call(session, 1)) == 3
        assert result(call(session, 10, "rescaled")) == 10
        assert call(session, 0).fault.location.line == 2
        faults = [call(session, 1, n).fault for n in ("uses_absent", "asks_for_absent", "Child")]
    assert {(fault.kind, fault.location) for fault in faults} == {("undefined", None)}
    assert [fault.message for fault in faults] == ["absent", "absent", "Parent"]


def test_glue_that_does_not_parse_is_not_the_students_fault(confined):
    with pytest.raises(SyntaxError):
        confined.open(function("pass"), glue="def")


# Asks as a stand-in does, by borrowing the host of the interpreter that called it.
ASKS = """
    import sys
    host = sys._getframe(1).f_locals['self'].host
    return [host.ask(number) for number in range(x)]
"""


def test_the_judge_answers_questions_in_the_middle_of_a_case(either):
    with either.open(function(ASKS)) as session:
        replies = session.run([case(3), case(1)], answer=lambda n: 2**70 * n)
    assert [result(reply) for reply in replies] == [[0, 2**70, 2**71], [0]]


@pytest.mark.parametrize("answer", [None, lambda n: 1 / n])
def test_a_question_that_cannot_be_answered_is_a_fault(confined, answer):
    with confined.open(function(ASKS)) as session:
        [reply] = session.run([case(1)], answer=answer)
    assert reply.fault.kind == "died"


def test_questions_are_bounded(confined, monkeypatch):
    monkeypatch.setattr(limits, "QUESTIONS", 20)
    with confined.open(function(ASKS)) as session:
        within, beyond = session.run([case(20), case(21)], answer=abs)
    assert within.fault is None and beyond.fault.kind == "died"


def test_a_batch_is_bounded_in_bytes(confined, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_BYTES", 2500)
    with confined.open(function("return 'x' * 1000")) as session:
        replies = session.run([case()] * 5)
    assert [reply.fault and reply.fault.kind for reply in replies] == [None, None, "died"]


def test_threads_can_share_a_sandbox(confined):
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda x: run(confined, "return x", x), range(12))
    assert [result(reply) for reply in replies] == list(range(12))
