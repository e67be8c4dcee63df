"""Write small submissions, and run what the loader chooses from them in this process."""

import importlib
import importlib.util
import json
import marshal
import sys
from textwrap import dedent

from msgspec.structs import replace

from autograder.loading import load_work


def notebook(*cells):
    code = [{"cell_type": "code", "source": dedent(cell).strip("\n")} for cell in cells]
    return json.dumps({"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": code}).encode()


def as_files(files):
    """A list stands for a notebook's cells, and a string for a script."""
    return {
        path: notebook(*content) if isinstance(content, list) else dedent(content).encode()
        for path, content in files.items()
    }


def chosen_lines(program):
    return [statement.location.text for module in program.modules.values() for statement in module]


def answer(program, expression):
    """Evaluate an expression of the graded names. Any chosen statement that raises is a failure."""
    assert not program.unparsable
    hook = _Hook(program)
    sys.meta_path.insert(0, hook)
    try:
        homes = program.homes.items()
        names = {name: getattr(importlib.import_module(home), name) for name, home in homes}
        return eval(expression, names)
    finally:
        sys.meta_path.remove(hook)
        for name in program.modules:
            sys.modules.pop(name, None)


def result_of(files, expression="Value().f()", names=("Value",), provided=None):
    """The same, for a submission that should raise no concern."""
    files = {"hw.ipynb": files} if isinstance(files, list) else files
    work = load_work(as_files(files), names, as_files(provided or {}))
    assert (work.program.concerns, work.rivals) == ((), [])
    return answer(work.program, expression)


class _Hook:
    def __init__(self, program):
        self.program = program

    def find_spec(self, name, path, target=None):
        if name not in self.program.modules:
            return None
        return importlib.util.spec_from_loader(name, self, is_package=name in self.program.packages)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        for statement in self.program.modules[module.__name__]:
            exec(marshal.loads(statement.code), vars(module))


def comparable(program):
    """Equal code need not be marshalled to equal bytes."""
    code = {
        name: [replace(each, code=marshal.loads(each.code)) for each in statements]
        for name, statements in program.modules.items()
    }
    return replace(program, modules=code)
