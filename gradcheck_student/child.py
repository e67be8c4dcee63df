"""A second interpreter that runs `autograder.student`, out of reach of the student's modules."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

KEY_FILE = "practice.key"

_START = "import sys; sys.path += sys.argv[1:]; import autograder.student.answers as a; a.serve()"


class CannotCheck(Exception):
    """Something other than the student's answer is wrong. The message says what."""


class Child:
    """It starts at the first question, and stays, since starting takes longer than judging."""

    _process: subprocess.Popen[bytes] | None = None
    _errors: IO[bytes]

    def ask(self, question: str, **arguments: Any) -> Any:
        """Call a function of `autograder.student.answers`."""
        try:
            reply = self._exchange(json.dumps([question, arguments]).encode() + b"\n")
        except BaseException:  # after Ctrl-C, a late reply would be taken for the next one
            self.close()
            raise
        if "error" in reply:
            raise CannotCheck(reply["error"])
        return reply["answer"]

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with self._errors, suppress(OSError):
                process.communicate()  # the end of its input ends it

    def _exchange(self, request: bytes) -> Any:
        if self._process is None or self._process.poll() is not None:
            self._process = self._start()
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):  # if it has died, the missing reply will tell
            self._process.stdin.write(request)
            self._process.stdin.flush()
        if reply := self._process.stdout.readline():
            return json.loads(reply)
        raise CannotCheck(self._why_it_stopped(self._process.wait()))

    def _start(self) -> subprocess.Popen[bytes]:
        self.close()
        # -P keeps the current folder off the path. PYTHONPATH may name that folder too, or else
        # hold libraries that we need, so it moves from the front of the path to the back.
        environment = os.environ | {"PYTHON_COLORS": "0"}  # we quote its last line
        python_path = filter(None, environment.pop("PYTHONPATH", "").split(os.pathsep))
        installation = Path(__file__).parents[1]
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(installation), *python_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=environment,
        )

    def _why_it_stopped(self, exit_code: int) -> str:
        self._errors.seek(0)
        cause = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        if cause.startswith(("ModuleNotFoundError", "ImportError")):
            return f"{cause}. Install it with pip, or run `pip install -r requirements.txt`."
        return f"the grader stopped unexpectedly ({cause or f'exit code {exit_code}'})."
