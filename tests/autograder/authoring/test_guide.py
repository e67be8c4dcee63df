"""The guide's examples work, and its reference is complete."""

import re
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest
from declaring import validated
from judging import faults, key_of, marked, planted

import autograder.assignment as vocabulary
from autograder.assignment.declaration import FORBIDDEN
from autograder.assignment.lookup import find_assignment
from autograder.authoring import validation

DOCS = Path(__file__).parents[3] / "docs"
EXAMPLES = DOCS / "examples"
BUGS = {
    "a_caches": ("0.01 * upstreamGradient", "0.01", "leaky_relu"),
    "b_engine": ("1 / self.value", "self.value", "log"),
    "c_columns": ("dA_prev * (A_prev > 0)", "dA_prev", "model"),
    "d_layer_classes": ("grad.sum(axis=0)", "grad.mean(axis=0)", "step"),
    "e_one_sample": (" * (1 - outputs[n + 1])", "", "backprop"),
}


def solution_of(example):
    return (EXAMPLES / example / "solution.py").read_text()


@pytest.mark.usefixtures("without_sweep")  # which tests/benchmarks/slips.py runs
@pytest.mark.parametrize("example", BUGS)
def test_each_example_is_valid(example, monkeypatch):
    monkeypatch.setattr(validation, "build_key", lambda *_, **__: key_of(EXAMPLES / example))
    is_valid, said = validated(find_assignment(EXAMPLES / example))
    assert is_valid, said
    assert "note:" not in said


@pytest.mark.parametrize("example", BUGS)
def test_each_example_charges_a_students_bug_once(example):
    right, wrong, problem = BUGS[example]
    result = marked(key_of(EXAMPLES / example), planted(solution_of(example), right, wrong))
    assert faults(result) == {problem: "wrong"}


def test_an_engine_needs_only_the_ops_that_carry_points(tmp_path):
    declaration = (EXAMPLES / "b_engine" / "assignment.py").read_text()
    (tmp_path / "assignment.py").write_text(planted(declaration, '"log": 1', '"constants": 1'))
    assert list(faults(marked(key_of(tmp_path), solution_of("b_engine")))) == ["constants"]


@pytest.mark.usefixtures("without_sweep")
def test_an_engine_with_only_add_is_valid(tmp_path):
    declaration = (EXAMPLES / "b_engine" / "assignment.py").read_text()
    (tmp_path / "assignment.py").write_text(planted(declaration, '"mul": 1, "log": 1, ', ""))
    (tmp_path / "solution.py").write_text(solution_of("b_engine"))
    assert validated(find_assignment(tmp_path))[0]


def test_the_guide_quotes_the_examples_exactly():
    sources = [path.read_text() for path in EXAMPLES.rglob("*.py")]
    guide = (DOCS / "authoring.md").read_text().partition("## Examples")[2]
    quoted = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    assert len(quoted) >= len(BUGS)
    assert [text for text in quoted if not any(text in source for source in sources)] == []


def test_the_guide_mentions_every_name_field_and_forbidden_library():
    kinds = [kind for kind in vars(vocabulary).values() if is_dataclass(kind)]
    names = {field.name for kind in kinds for field in fields(kind)} - {"folder"}
    pages = (
        DOCS / f"{name}.md" for name in ("authoring", "engines", "frameworks", "notebook-cells")
    )
    code = " ".join(re.findall(r"`[^`\n]+`", "".join(page.read_text() for page in pages)))
    assert {*names, *vocabulary.__all__, *FORBIDDEN} - set(re.findall(r"\w+", code)) == set()
