"""Packages import as Python imports them. Generated ones are run both ways, and compared."""

import importlib
import random
import sys

import pytest
from loaded_programs import answer, as_files, chosen_lines, result_of

from autograder.loading import Course, load, load_work
from autograder.release.folder import write_files

# `f` is a module and a function, and `math` and `autograd` are libraries too.
MODULES = ("", "autograd", "f", "math", "sub", "sub.ops")
NAMES = ("f", "g", "h", "_p")
FAILURES = (AttributeError, ImportError, NameError, RecursionError, TypeError)


def an_import(rng, top, package):
    """An import of any form, and an expression that uses it."""
    target, name = rng.choice(MODULES), rng.choice(NAMES)
    absolute = f"{top}.{target}".rstrip(".")
    spelt = rng.choice([absolute, "." * (2 if package else 1) + target])
    parent, _, last = absolute.rpartition(".")
    forms = [
        (f"from {spelt} import *", name),
        (f"from {spelt} import *", name),
        (f"from {spelt} import *", f"ops.{name}"),
        (f"from {spelt} import {name}", name),
        (f"from {spelt} import {name} as g", "g"),
        (f"import {absolute}", f"{absolute}.{name}"),
        (f"import {top}", f"{absolute}.{name}"),
        (f"import {absolute} as m", f"getattr(m, {name!r})"),
        (f"from {parent} import {last}" if parent else f"import {top}", f"{last}.{name}"),
        ("from math import floor", "(lambda: floor(2.5))"),
    ]
    return rng.choice(forms)


def a_module(rng, top, module):
    package = "sub" if module.startswith("sub") else ""
    names = rng.sample(NAMES, rng.randint(2, 4))
    lines = [f"def {name}(): return '{module}.{name}'" for name in names]
    uses = list(names)
    for _ in range(rng.randint(0, 2)):
        statement, use = an_import(rng, top, package)
        lines.insert(rng.randint(0, len(lines)), statement)
        uses += [use] * 4
    if rng.random() < 0.3:
        listed = rng.sample(names, 2)
        forms = [f"{listed}", f"{listed[:1]}\n__all__ += {listed[1:]}", f"list({listed})"]
        lines.insert(rng.choice([0, len(lines)]), f"__all__ = {rng.choice(forms)}")
    statement, use = an_import(rng, top, package)
    body = rng.choice([f"return {rng.choice(uses)}()"] * 3 + [f"{statement}; return {use}()"])
    if "*" in body:
        body = f"return {rng.choice(uses)}()"
    return "\n".join([*lines, f"def use_{module.replace('.', '_')}(): {body}"])


def a_package(rng, top):
    files = {}
    for module in MODULES:
        path = f"{top}/{module.replace('.', '/')}".rstrip("/")
        if module not in ("", "sub"):
            files[f"{path}.py"] = a_module(rng, top, module)
        elif rng.random() < 0.8:  # or else it is a namespace package
            files[f"{path}/__init__.py"] = a_module(rng, top, module)
    return files


def by_python(folder, module, name):
    sys.path.insert(0, str(folder))
    try:
        return getattr(importlib.import_module(module), name)()
    except FAILURES:
        return None
    finally:
        sys.path.remove(str(folder))
        for each in [each for each in sys.modules if each.split(".")[0] == module.split(".")[0]]:
            del sys.modules[each]


def test_generated_packages_give_what_python_gives(tmp_path, seeds=range(60)):
    compared = 0
    for seed in seeds:
        rng = random.Random(seed)
        top, wrapping = rng.choice(["pkg", "minitorch"]), rng.choice(["", "src/", "hw 1/python/"])
        files = as_files({wrapping + path: text for path, text in a_package(rng, top).items()})
        write_files(tmp_path / str(seed), files)
        for module in MODULES:
            name, dotted = f"use_{module.replace('.', '_')}", f"{top}.{module}".rstrip(".")
            expected = by_python(tmp_path / str(seed) / wrapping, dotted, name)
            if expected is not None:
                assert answer(load(files, [name]), f"{name}()") == expected, (seed, name)
                compared += 1
    assert compared > len(seeds)


TWICE = {
    "pkg/__init__.py": "from .scalars import *\nfrom .tensors import *",
    "pkg/scalars.py": "def add(): return 1",
    "pkg/tensors.py": "def add():\n    longer = 2\n    return longer",
}


@pytest.mark.parametrize(("place", "expected"), [("pkg/scalars.py", 1), ("pkg/tensors.py", 2)])
def test_of_two_namesakes_the_one_in_the_solutions_place_is_graded(place, expected):
    files = as_files({f"repo/{path}": text for path, text in TWICE.items()})
    work = load_work(files, ["add"], course=Course(places={"add": place}))
    assert (answer(work.program, "add()"), work.rivals) == (expected, [])
    assert work.program.import_names == {"add": place.removesuffix(".py").replace("/", ".")}


@pytest.mark.parametrize("homework", [1, 2])
def test_of_several_homeworks_the_one_in_the_solutions_place_is_graded(homework):
    files = as_files({f"hw{n}/layers.py": f"def f(): return {n}" for n in (1, 2)})
    program = load(files, ["f"], course=Course(places={"f": f"hw{homework}/layers.py"}))
    assert answer(program, "f()") == homework


@pytest.mark.parametrize(("more", "expected"), [("", "pkg/a.py"), ("Value.g = 1", "app.py")])
def test_a_script_that_uses_the_package_is_graded_only_if_it_changes_the_work(more, expected):
    files = {
        "pkg/__init__.py": "from .a import *",
        "pkg/a.py": "class Value:\n    def f(self): return 1\ndef other(): return 2",
        "app.py": f"import pkg\nif hasattr(pkg, 'Value'):\n    Value = pkg.Value\n{more}",
    }
    assert load_work(as_files(files), ["Value"]).chosen["Value"].module.path == expected


@pytest.mark.parametrize("module", [".autograd", "pkg.autograd", "autograd"])
def test_a_module_named_autograd_is_not_taken_for_the_library(module):
    files = {
        "pkg/autograd.py": "class Op: pass",
        "pkg/ops.py": f"from {module} import Op\nclass Log(Op): n = 1\ndef f(): return Log.n",
        "scratch.py": "def f(): return 2",
    }
    assert answer(load(as_files(files), ["f"]), "f()") == 1


def test_a_provided_file_does_not_replace_a_packages_module_of_that_name():
    files = {
        "pkg/__init__.py": "",
        "pkg/util.py": "K = 1",
        "pkg/a.py": "import util\nfrom .util import K\ndef f(): return K, util.K",
    }
    assert result_of(files, "f()", ["f"], provided={"util.py": "K = 2"}) == (1, 2)


def test_provided_modules_that_were_left_behind_join_the_students_package():
    files = {"hw/pkg/a.py": "import pkg\ndef f(): return pkg.K"}
    provided = {"pkg/__init__.py": "from .k import K\nfrom .a import f", "pkg/k.py": "K = 1"}
    assert result_of(files, "f()", ["f"], provided) == 1


def test_what_the_work_does_not_need_of_a_package_is_not_run():
    files = {
        "pkg/__init__.py": "from .plots import *\nfrom .a import *",
        "pkg/plots.py": "import absent\nabsent.show()",
        "pkg/a.py": "def f(): return 1\nprint(f())",
    }
    assert not any(
        "absent" in x or "print" in x for x in chosen_lines(load(as_files(files), ["f"]))
    )
