"""Files as people save them, and files that cannot be read."""

import json
from contextlib import suppress

import msgspec
import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loaded_programs import answer, comparable, notebook

from autograder import limits
from autograder.loading import UnreadableCode, load, load_cells, read_notebook
from autograder.program import Program

CODE = "class Value:\n    name = 'é'\n"


def saved(**content):
    return json.dumps(content).encode()


NOTEBOOKS = {
    "clean": notebook(CODE),
    "byte order mark": b"\xef\xbb\xbf" + notebook(CODE),
    "utf-16": notebook(CODE).decode().encode("utf-16"),
    "format 3": saved(
        nbformat=3,
        worksheets=[{"cells": [{"cell_type": "code", "input": CODE.splitlines(True)}]}],
    ),
    "nulls and repeated ids": saved(
        nbformat=4,
        metadata=None,
        cells=[
            {"cell_type": "code", "id": "a", "source": CODE, "outputs": None, "metadata": None},
            {"cell_type": "code", "id": "a", "source": None},
        ],
    ),
}
FILES = {
    **{f"{name}.ipynb": data for name, data in NOTEBOOKS.items()},
    "HW.IPYNB": notebook(CODE),
    "hw.ipynb.json": notebook(CODE),
    "hw.ipynb.txt": notebook(CODE),
    "windows.PY": CODE.replace("\n", "\r\n").encode("utf-8-sig"),
    "script.ipynb": CODE.encode("utf-8-sig"),
    "notebook.py": b"\xef\xbb\xbf" + notebook(CODE),
    "cookie.py": f"# coding: latin-1\n{CODE}".encode("latin-1"),
}


@pytest.mark.parametrize("path", FILES)
def test_a_file_loads_however_it_was_saved(path):
    assert answer(load({path: FILES[path]}, ["Value"]), "Value.name") == "é"


@pytest.mark.parametrize("name", NOTEBOOKS)
@pytest.mark.filterwarnings("error")
def test_read_notebook_gives_a_valid_notebook_of_format_4(name):
    node = read_notebook(NOTEBOOKS[name])
    nbformat.validate(node)
    assert node.cells[0].source.strip() == CODE.strip()
    assert node == read_notebook(NOTEBOOKS[name])


REFUSED = {
    "empty": ("hw.ipynb", b" ", "empty"),
    "cut short": ("hw.ipynb", notebook(CODE)[:-9], "cut short"),
    "other JSON": ("hw.ipynb", b"[1]", "not a notebook"),
    "prose": ("hw.ipynb", b"Sorry, my class clashed.", "not valid JSON"),
    "web page": ("hw.ipynb", f"<!DOCTYPE html><pre>\n{CODE}".encode(), "HTML"),
    "web page as a script": ("hw.py", b"\n<html>", "HTML"),
    "pdf": ("hw.ipynb", b"%PDF-1.7", "PDF"),
    "zip": ("hw.py", b"PK\x03\x04", "zip"),
    "conflict": ("hw.ipynb", b"{\n<<<<<<< HEAD\n=======\n>>>>>>> main\n}", "Git conflict"),
    "binary": ("hw.py", b"\xff\xfe\x00", "UTF-8"),
    "deep JSON": ("hw.ipynb", b"[" * 100_000, "nested too deeply"),
    "deep operators": ("hw.py", b"Value = " + b"-" * 100_000 + b"1", "nested too deeply"),
    "deep attributes": ("hw.py", b"Value = a" + b".a" * 50_000, "nested too deeply"),
    "many cells": ("hw.ipynb", saved(cells=[{}] * (limits.NOTEBOOK_CELLS + 1)), "cells"),
    "much code": ("hw.ipynb", notebook("#" * (limits.CODE_BYTES + 1)), "of code"),
    "many statements": ("hw.py", b"Value\n" * (limits.STATEMENTS + 1), "statements"),
    "many imports": ("hw.py", b"import Value" + b", a" * limits.STATEMENTS, "statements"),
    "tangled": ("hw.py", b"try: Value = [Value]\nexcept: pass\n" * 1000, "too many steps"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(case):
    path, data, cause = REFUSED[case]
    with pytest.raises(UnreadableCode, match=f"{path}.*{cause}"):
        load({path: data}, ["Value"])


@pytest.mark.parametrize("path", ["hw.py", "hw.ipynb"])
def test_a_git_conflict_in_the_code_is_named_and_no_half_of_it_is_graded(path):
    code = "class Value:\n    a = 1\n<<<<<<< HEAD\n    b = 1\n=======\n    b = 2\n>>>>>>> main\n"
    program = load({path: code.encode() if path == "hw.py" else notebook(code)}, ["Value"])
    assert "Git conflict" in program.unparsable["Value"].message


def test_an_oversized_notebook_is_refused():
    with pytest.raises(UnreadableCode, match="larger than"):
        load({"hw.ipynb": bytes(limits.NOTEBOOK_BYTES + 1)}, ["Value"])


def test_too_much_code_in_all_is_refused():
    files = {f"{n}.py": b"Value #".ljust(limits.CODE_BYTES) for n in range(5)}
    with pytest.raises(UnreadableCode, match="code in all"):
        load(files, ["Value"])


def test_a_kernels_history_may_be_longer_than_a_file():
    history = [CODE + "#" * 200] * (limits.STATEMENTS + 1)
    assert answer(load_cells(history, ["Value"]), "Value.name") == "é"
    with pytest.raises(UnreadableCode, match="Restart the kernel"):
        load_cells(history * limits.HISTORY_FACTOR, ["Value"])


def test_a_submission_without_code_is_refused():
    with pytest.raises(UnreadableCode, match="no notebook"):
        load({"report.pdf": b"%PDF"}, ["Value"])


def loads_or_is_refused(files):
    with suppress(UnreadableCode):
        program = load(files, ["Value", "f"])
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(program), type=Program) == program
        assert set(program.homes.values()) <= set(program.modules)
        assert comparable(program) == comparable(load(files, ["Value", "f"]))


FIELDS = st.sampled_from(["cells", "worksheets", "cell_type", "source", "input", "outputs"])
LEAVES = st.sampled_from([None, 1, "code", "class Value: pass", "f = '\ud800'"])
ANY_JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(FIELDS, inner), max_leaves=8
)
FRAGMENTS = [
    *("class Value:", "class Value(Value): pass", "def f(self):", "def f(): return Value(g)"),
    *("Value.f = f", "f = Value", "Value = f", "g = f(g)", "f = f.f", "@f", "del f", "global f"),
    *("from a import *", "from hw import Value", "import a.a", "from .. import a", "import a as f"),
    *("if f:", "else:", "try:", "except f as f:", "for f in g:", "with f as g:", "    pass"),
    *("%%time", "%%writefile a.py", "%run a", "%time", "!ls \\", "f?", ">>> ", "x = !ls", "return"),
    *("(", ")", "'''", "\\", "\0", "\f", "\t", "    ", "await f"),
]
CELLS = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("\n".join)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.dictionaries(FIELDS, ANY_JSON) | ANY_JSON, max_size=3), st.booleans())
def test_a_malformed_notebook_loads_or_is_refused(cells, old_format):
    data = saved(worksheets=[{"cells": cells}]) if old_format else saved(cells=cells)
    loads_or_is_refused({"hw.ipynb": data})
    with suppress(UnreadableCode):
        assert len(read_notebook(data).cells) == len(cells)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.lists(CELLS, max_size=6), CELLS)
def test_malformed_code_loads_or_is_refused(cells, script):
    loads_or_is_refused({"hw.ipynb": notebook(*cells), "a.py": script.encode()})
