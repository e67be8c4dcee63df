from dataclasses import replace

import nbformat
import pytest
from judging import key_of, planted
from msgspec import structs
from student_repos import DECLARATION, IMPORTS, MSE, SQUARE, assignment_called, notebook, write
from student_repos import custom_assignment as custom

from autograder.errors import UserError
from autograder.key.build import build_key
from autograder.release.leaks import refuse_leaks
from autograder.release.starter import make_starter

BEGIN, END = "    ### BEGIN SOLUTION\n", "\n    ### END SOLUTION"
FORWARD, BACKWARD = "    return x * x", "    return 2 * x * dout"


def unmarked(source, line):
    return planted(source, BEGIN + line + END, line)


@pytest.fixture
def key():
    return key_of(assignment_called("hw3").folder)


@pytest.fixture
def starter_of(tmp_path, key):
    def make(*cells, name="hw3", key=key):
        write(tmp_path, {"master.ipynb": notebook(*cells)})
        return make_starter(replace(assignment_called(name), folder=tmp_path), key)

    return make


def first_lines(starter):
    return [
        cell.source.split("\n")[0] for cell in nbformat.reads(starter.files[starter.name], 4).cells
    ]


def engine_cells():
    master = nbformat.read(assignment_called("engine").folder / "master.ipynb", 4)
    return [cell.source for cell in master.cells if cell.cell_type == "code"]


def test_a_check_follows_each_problem_that_has_none(starter_of):
    assert first_lines(starter_of(SQUARE, "demo()", MSE, "more()", "check('mse')")) == [
        "from gradcheck_student import check",
        "def square_forward(x):",
        'check("square")',
        "demo()",
        "def mse(pred, y):",
        "more()",
        "check('mse')",
    ]


def test_a_notebooks_own_check_function_is_left_alone(starter_of):
    lines = first_lines(starter_of("def check(x): pass", SQUARE, MSE))
    assert (lines[0], lines[-1]) == ("import gradcheck_student", 'gradcheck_student.check("mse")')


def with_prefix(problem, prefix):
    if not hasattr(problem, "names"):
        return problem
    names = structs.replace(problem.names, prefix=prefix)
    return structs.replace(problem, name=prefix + problem.name, names=names)


@pytest.mark.parametrize("prefix", ["", "scalar_"])
def test_an_engines_ops_are_checked_as_soon_as_they_can_pass(starter_of, prefix):
    key = key_of("engine")
    key = structs.replace(key, problems=tuple(with_prefix(x, prefix) for x in key.problems))
    cells = [cell for cell in engine_cells() if not cell.startswith("check(")]
    lines = first_lines(starter_of(*cells, name="engine", key=key))
    after_add = lines.index("def add(self, other):") + 1
    assert lines[after_add : after_add + 2] == [f'check("{prefix}{x}")' for x in ("add", "graphs")]
    assert lines[lines.index("def exp(self):") + 1] == f'check("{prefix}exp")'


def test_a_script_is_released_as_a_script_however_it_was_saved(tmp_path):
    declaration = DECLARATION.replace("provided=", 'solution="solution.py", provided=')
    assignment = custom(tmp_path, {"assignment.py": declaration})
    text = "\n".join(["# coding: latin-1", "# café", IMPORTS, SQUARE, MSE])
    (tmp_path / "solution.py").write_bytes(text.replace("\n", "\r\n").encode("latin-1"))
    starter = make_starter(assignment, build_key(assignment))
    name, content = starter.name, starter.files[starter.name]
    assert name == "hw3.py" and content.decode().startswith("# café\nimport numpy")
    assert content.count(b"    raise NotImplementedError") == 3 and b"return" not in content


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        (
            [SQUARE.replace("SOLUTION", ""), MSE.replace("SOLUTION", "")],
            "has no solution region\\.",
        ),
        ([unmarked(SQUARE, BACKWARD), MSE], "no solution region in square_backward"),
        ([unmarked(SQUARE, FORWARD), MSE], "no solution region in square_forward"),
        ([SQUARE.replace("SOLUTION", "DRAFT"), SQUARE, MSE], "in square_forward, square_backward"),
        ([unmarked(SQUARE, FORWARD).replace("(x):", "(x):  # GIVEN"), MSE], "earns points"),
        (
            [SQUARE.replace(END, END + "\n" + BACKWARD).replace(BACKWARD, FORWARD, 1), MSE],
            "outside",
        ),
        ([SQUARE, MSE, MSE.replace("SOLUTION", "").replace("mse", "model")], "holds a copy"),
        (
            [SQUARE.replace(BEGIN + FORWARD, f"    return (\n{BEGIN}x * x)"), MSE],
            "not valid Python",
        ),
    ],
)
def test_a_starter_that_gives_an_answer_away_is_refused(starter_of, key, cells, complaint):
    with pytest.raises(UserError, match=complaint):
        refuse_leaks(starter_of(IMPORTS, *cells), key)


@pytest.mark.parametrize(
    ("extras", "complaint"),
    [
        ({"glue": SQUARE}, "the glue has solution markers"),
        ({"provided": {"a.py": b"y = 1 # SOLUTION"}}, "a.py has solution markers"),
        ({"provided": {"a.ipynb": notebook(MSE).encode()}}, "a.ipynb has solution markers"),
        ({"provided": {"a.txt": MSE.replace("SOLUTION", "").encode()}}, "a.txt holds a copy"),
        ({"provided": {"a.py": SQUARE.replace("SOLUTION", "").encode()}}, "earns points"),
    ],
)
def test_an_answer_in_a_provided_file_or_the_glue_is_refused(starter_of, key, extras, complaint):
    with pytest.raises(UserError, match=complaint):
        refuse_leaks(starter_of(IMPORTS, SQUARE, MSE), structs.replace(key, **extras))


def test_a_forward_pass_may_be_handed_out_if_the_assignment_says_so(starter_of, key):
    given = structs.replace(key.problems[0], forward_is_given=True)
    key = structs.replace(key, problems=(given, key.problems[1]))
    refuse_leaks(starter_of(IMPORTS, unmarked(SQUARE, FORWARD), MSE), key)
    with pytest.raises(UserError, match="no solution region in square_backward"):
        refuse_leaks(starter_of(IMPORTS, unmarked(SQUARE, BACKWARD), MSE), key)


def test_an_engines_method_without_a_region_must_be_marked_as_given(starter_of):
    key = key_of("engine")
    cells = [
        cell.replace(BEGIN + "    return Value(number) + self" + END, "    return self + number")
        for cell in engine_cells()
    ]
    with pytest.raises(UserError, match="no solution region in radd,"):
        refuse_leaks(starter_of(*cells, name="engine", key=key), key)
    cells = [cell.replace("radd(self, number):", "radd(self, number):  # GIVEN") for cell in cells]
    refuse_leaks(starter_of(*cells, name="engine", key=key), key)
