"""The processes that judge. Each takes one task at a time, so a death has one known victim.

Only our own two ends exchange these pickles. Student code runs further off, in the sandbox.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from autograder.batch.cores import on_this_core, wait_for_turns
from autograder.batch.tasks import ClassSettings, GradingTask, TaskOutcome, carry_out
from autograder.errors import UserError
from autograder.key.key import Key
from autograder.sandbox.installation import ONE_THREAD

_ATTEMPTS = 2  # a process may be killed for no fault of its own, as when memory runs short
_OBJECTS_PER_COLLECTION = 20_000  # about one submission's; Python's own number is far smaller
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class Judges:
    """Starts a process for each thread that needs one at the same time, and reuses them."""

    def __init__(self, terms: ClassSettings) -> None:
        self._terms = terms
        self._lock = threading.Lock()
        self._all: list[_Judge] = []
        self._idle: list[_Judge] = []
        self._is_closed = False

    def carry_out(self, task: GradingTask) -> TaskOutcome:
        for _ in range(_ATTEMPTS):
            judge = self._take()
            try:
                outcome = judge.carry_out(task)
            except _Died as death:
                outcome = TaskOutcome(fault=f"The judging process ended: {death}\n")
            else:
                self._idle.append(judge)
                break
        return outcome

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for judge in self._all:
            judge.stop(at_once=judge not in self._idle)

    def _take(self) -> "_Judge":
        with self._lock:
            if self._is_closed:
                raise RuntimeError("the run is over")
            if self._idle:
                return self._idle.pop()
            self._all.append(_Judge(self._terms))
            return self._all[-1]


class _Died(Exception):
    pass


class _Judge:
    """Not from multiprocessing, which Dask's workers refuse, and whose pools break as a whole."""

    def __init__(self, terms: ClassSettings) -> None:
        self._unsent_terms: ClassSettings | None = terms
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  (closed by `stop`)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _SERVE, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=os.environ | dict.fromkeys(ONE_THREAD, "1"),
            start_new_session=True,  # Ctrl-C is for the command, which then stops its judges
        )

    def carry_out(self, task: GradingTask) -> TaskOutcome:
        if self._unsent_terms:
            self._ask(self._unsent_terms)
            self._unsent_terms = None
        return self._ask(task)

    def stop(self, *, at_once: bool) -> None:
        """Its sandbox clears up in either case."""
        assert self._process.stdin and self._process.stdout
        if at_once:
            self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()
        self._process.wait()
        self._process.stdout.close()
        self._errors.close()

    def _ask(self, question: ClassSettings | GradingTask) -> TaskOutcome:
        assert self._process.stdin and self._process.stdout
        try:
            _send(question, self._process.stdin)
            answer: TaskOutcome | UserError = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._process.kill()
            code = self._process.wait()
            self._errors.seek(0)
            last_words = self._errors.read()[-4000:].decode(errors="replace")
            self.stop(at_once=True)
            raise _Died(f"exit code {code}\n{last_words}") from None
        if isinstance(answer, UserError):
            raise answer
        return answer


def serve() -> None:
    """The far end. It stops when its input closes, however the command ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends it to every process
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not garble an answer
    wait_for_turns()
    with suppress(EOFError, BrokenPipeError):
        try:
            for outcome in _outcomes(sys.stdin.buffer):
                _send(outcome, answers)
        except UserError as error:
            _send(error, answers)


def _outcomes(questions: IO[bytes]) -> Iterator[TaskOutcome]:
    terms: ClassSettings = pickle.load(questions)
    key = Key.from_bytes(terms.key)
    with terms.sandbox() as sandbox:
        sandbox.prepare(key.framework)
        gc.freeze()  # or every full collection would walk through the whole key
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        yield TaskOutcome()  # ready
        while True:
            task = pickle.load(questions)
            with on_this_core():
                outcome = carry_out(task, key, sandbox, terms.problems)
            yield outcome


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
