"""A second interpreter that runs `autograder.student`, out of reach of the student's modules."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

KEY_FILE = "practice.key"

_START = "import sys; sys.path += sys.argv[1:]; import autograder.student.server as s; s.serve()"


class CannotCheck(Exception):
    """Something other than the student's answer is amiss. The message says what."""


class Child:
    def __init__(self) -> None:
        # -P keeps the current folder off the path. PYTHONPATH may name that folder too, or else
        # hold libraries that we need, so it moves from the front of the path to the back.
        environment = dict(os.environ)
        python_path = filter(None, environment.pop("PYTHONPATH", "").split(os.pathsep))
        installation = Path(__file__).parents[1]
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(installation), *python_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=environment,
        )

    def ask(self, question: str, **arguments: Any) -> Any:
        """Call a function of `autograder.student.answers`."""
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):  # if it has died, the missing reply will tell
            self._process.stdin.write(json.dumps([question, arguments]).encode() + b"\n")
            self._process.stdin.flush()
        match json.loads(self._process.stdout.readline() or "null"):
            case {"answer": answer}:
                return answer
            case {"error": message}:
                raise CannotCheck(message)
        raise CannotCheck(self._last_words())

    def close(self) -> None:
        with suppress(OSError):
            self._process.communicate()  # the end of its input ends it
        self._errors.close()

    def _last_words(self) -> str:
        self._process.wait()
        self._errors.seek(0)
        cause = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        if cause.startswith(("ModuleNotFoundError", "ImportError")):
            return f"{cause}. Run `pip install -r requirements.txt`, or the set-up cell in Colab."
        return f"the checker stopped unexpectedly ({cause or self._process.returncode})."
