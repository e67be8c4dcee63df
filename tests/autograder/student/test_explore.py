import json
import textwrap

import numpy as np
import pytest
import tensor_engines
from engines import CLOSURES, ENGINES
from judging import faults, key_of, planted, sandbox
from student_repos import cloned, fill_in, run_pytest

from autograder.judge.single import judge_path
from autograder.kinds.engine import GraphCases, OpCases
from autograder.student import explore
from reference.generate.growth import NUMBERS


@pytest.fixture
def explored(tmp_path, monkeypatch):
    monkeypatch.setattr(explore, "GRAPHS", 40)

    def run(source, assignment="engine"):
        key, path = key_of(assignment), tmp_path / "work.py"
        path.write_text(source)
        result = judge_path(key, path, sandbox())
        return faults(result), explore.exploration(key, path, result, sandbox(), seed="0")

    return run


def graph_cases():
    problems = (
        each for each in key_of("engine").problems if isinstance(each, OpCases | GraphCases)
    )
    return [case for problem in problems for case in problem.cases]


def pasted(text):
    return textwrap.dedent("\n".join(line for line in text.split("\n") if line.startswith("    ")))


@pytest.mark.parametrize("engine", ENGINES)
def test_nothing_is_found_in_a_right_engine(explored, engine):
    _, text = explored(ENGINES[engine])
    assert text.startswith("No failure in") and not text.startswith("No failure in 0")


def test_a_failure_shrinks_to_code_that_shows_it_when_pasted(explored, capsys):
    source = planted(CLOSURES, "self.grad += out.data * out.grad", "self.grad += out.data")
    code = pasted(explored(source)[1])
    assert code.count(" = ") <= 3 and ".exp()" in code
    exec(source + code, {})
    yours, right = (float(part.split()[-1]) for part in code.split("#")[1].split(", but"))
    assert float(capsys.readouterr().out) == pytest.approx(yours) != right


def test_an_op_that_is_only_wrong_through_another_is_not_searched_as_if_it_were_right(explored):
    source = planted(CLOSURES, "k * self.data ** (k - 1)", "k * self.data ** k")
    found, text = explored(source)
    assert found == {"pow": "wrong"} and text.count("smallest failure") == 1


def test_a_fault_is_shown_as_a_comment(explored):
    source = planted(CLOSURES, "math.log(self.data)", "math.ln(self.data)")
    assert "# raised: AttributeError" in pasted(explored(source)[1])


def test_an_unwritten_engine_gets_one_line(explored):
    assert explored("x = 1")[1].startswith("There is nothing to explore")


def test_an_engine_imported_from_the_file_beside_it_is_the_one_explored(explored, tmp_path):
    (tmp_path / "scalars.py").write_text(CLOSURES)
    found, text = explored("from scalars import *")
    assert found == {} and text.startswith("No failure in") and "smallest failure" not in text


def test_a_bug_beyond_the_practice_cases_is_found_and_changes_no_mark(tmp_path):
    repo = cloned("engine", tmp_path)
    tried = {c.node_values[step[1]] for c in graph_cases() for step in c.graph if step[0] == "exp"}
    gaps = set(NUMBERS) - tried
    fill_in(repo, "engine", "upstream * result,", f"upstream * result * (self.data not in {gaps}),")
    run = run_pytest(repo, "--explore", "--hypothesis-seed=0")
    assert (run.code, run.last_line) == (0, "Score: 30 / 30")
    assert ".exp()" in pasted(run.output.partition("smallest failure")[2])


def test_a_tensor_engine_is_explored_on_arrays(explored, capsys):
    source = planted(tensor_engines.CLOSURES, "g * np.exp(self.data)", "np.exp(self.data)")
    text = explored(source, "tensors")[1]
    code = pasted(text)
    assert text.count("smallest failure") == 1 and "\nNo failure in" in text
    assert 0 < code.count(".exp()") <= 2
    exec(source + code, {})
    yours = json.loads(code.partition(" is ")[2].partition(", but")[0])
    printed = capsys.readouterr().out.replace("[", " ").replace("]", " ").split()
    assert list(map(float, printed)) == pytest.approx(np.ravel(yours), rel=1e-5)
