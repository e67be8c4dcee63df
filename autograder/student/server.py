"""Reads a question from each line of the input, and writes a line of JSON in reply."""

import json
import os
import sys

from autograder.errors import UserError
from autograder.student.answers import ANSWERS


def serve() -> None:
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # an assignment.py may print, and that must not pass for a reply
        for line in sys.stdin:
            question, arguments = json.loads(line)
            try:
                reply = {"answer": ANSWERS[question](**arguments)}
            except UserError as error:
                reply = {"error": str(error)}
            print(json.dumps(reply), file=replies, flush=True)
