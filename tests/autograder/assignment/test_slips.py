"""A slip in a declaration is refused in words that say where it is."""

import pytest
from declaring import declare
from judging import built

from autograder.assignment.lookup import find_assignment
from autograder.assignment.signatures import gradient_targets
from autograder.errors import UserError

SOLUTION = """
def f(x, w): return x @ w, (x, w)
def b(dout, cache): return dout @ cache[1].T, cache[0].T @ dout
def loss(s, y): return s[np.arange(len(s)), y].sum(), np.eye(s.shape[1])[y]
def step(w, dw, lr): return w - lr * dw
"""
RIGHT = {
    "Layer": {
        "forward": '"f(x, w) -> out, cache"',
        "backward": '"b(dout, cache) -> dx, dw"',
        "inputs": '{"x": array("N D"), "w": array("D M")}',
        "reference": "reference.matmul",  # spares these tests a process for the solution
    },
    "Loss": {
        "call": '"loss(s, y) -> loss, ds"',
        "inputs": '{"s": array("N C"), "y": labels("N", "C")}',
        "reference": "reference.softmax_loss",
    },
    "Function": {"call": '"f(x, w) -> out, _"', "inputs": '{"x": array("N"), "w": array("N")}'},
    "Optimizer": {
        "call": '"step(w, dw, lr) -> w"',
        "inputs": '{"w": array("N"), "lr": 0.1}',
        "reference": "reference.SGD",
    },
    "Training": {"call": '"t(params, X, Y, gradient, rate, epochs, batch_size) -> params"'},
    "Networks": {},
}


def problem(kind, **changes):
    fields = (f"{name}={value}" for name, value in (RIGHT[kind] | changes).items() if value)
    return f'{kind}("p", {", ".join(fields)})'


def refusal(folder, problems, settings="", solution=SOLUTION, **scripts):
    with pytest.raises(UserError) as caught:
        built(declare(folder, problems, solution, settings, **scripts))
    return str(caught.value)


def test_the_declarations_that_these_tests_spoil_are_right(tmp_path):
    kinds = [kind for kind in RIGHT if kind != "Networks"]
    problems = ", ".join(problem(kind).replace('"p"', repr(kind)) for kind in kinds)
    assert [
        problem.name for problem in built(declare(tmp_path, problems, SOLUTION)).problems
    ] == kinds


@pytest.mark.parametrize(
    ("kind", "field", "value", "words"),
    [
        ("Layer", "point", "2", "did you mean points"),
        ("Layer", "call", '"f(x) -> y"', "Layer has no such field"),
        ("Layer", "backward", "", "required"),
        *(("Layer", "points", v, "above 0") for v in ('"4"', "0", "-1", "None", "np.nan")),
        *(("Layer", "cases", v, "whole number") for v in ("0", "2.5", "10**6")),
        ("Layer", "forward", "np.tanh", "should read like"),
        ("Layer", "forward", '"def f(x, w):"', "should read like"),
        ("Layer", "forward", '"f(x, w=1) -> out, cache"', "plain names"),
        ("Layer", "forward", '"f(x, w)"', "name its result"),
        ("Layer", "forward", '"f(x, x) -> out, cache"', "twice"),
        ("Layer", "forward", '"f(x, w) -> x, cache"', "name of its own"),
        ("Layer", "backward", '"b(dout, cahce) -> dx, dw"', "cahce"),
        ("Layer", "backward", '"b(dout, cache)"', "name the gradients"),
        ("Layer", "backward", '"b(dout, cache) -> gx, gw"', 'gradients={"gx"'),
        ("Layer", "backward", '"b(dout, cache) -> dx, grad_x"', "gradient of x"),
        ("Layer", "backward", '"b(dout, cache) -> x, w"', "name of its own"),
        ("Layer", "inputs", '[array("N D")]', "dict"),
        ("Layer", "inputs", 'array("N D")', "dict"),
        ("Layer", "inputs", '{"X": array("N D"), "w": array("D M")}', "f takes x, w"),
        ("Layer", "sizes", '{"n": 3}', "mentions n"),
        *(("Layer", "sizes", f'{{"N": {v}}}', "(2, 6)") for v in ("0", "(5, 2)", '"3"', "[1]")),
        ("Layer", "sizes", "(3, 4)", "dict"),
        ("Layer", "examples", '{"x": 0.0}', "list"),
        ("Layer", "examples", "[0.0]", "dict"),
        ("Layer", "examples", '[{"z": 0.0}]', "f takes x, w"),
        ("Layer", "extreme", "1000", "dict"),
        ("Layer", "tied", "True", "dict"),
        ("Layer", "gradients", '["dx"]', "dict"),
        ("Layer", "gradients", '{"db": "w"}', "among dx, dw"),
        ("Layer", "gradient_scales", '"1/N"', "dict"),
        ("Layer", "gradient_scales", '{"dw": "1/B"}', "B is not among"),
        ("Layer", "reference", '"matmul"', "function"),
        ("Layer", "reference", "lambda x: x", "argument"),
        ("Layer", "also", '["f"]', "Function"),
        ("Layer", "forward_is_given", '"yes"', "True or False"),
        *(("Loss", "scales", v, "list") for v in ("0.5", '"N"', "[None]")),
        ("Loss", "scales", "()", "at least one"),
        ("Loss", "scales", "(1, 0)", "cannot be 0"),
        ("Loss", "scales", '(1, "1/")', "not a number"),
        ("Loss", "penalty", '"reg"', "parameter of loss"),
        ("Loss", "penalty_scales", "0.5", "list"),
        ("Loss", "call", '"loss(s, y) -> ds, loss"', "gradient of which input"),
        ("Loss", "backward", '"b(dout, s) -> ds"', "dout"),
        ("Function", "updates", '"x"', "list"),
        ("Function", "updates", '["z"]', "parameters of f"),
        ("Function", "call", '"f(x, w)"', "no result"),
        ("Optimizer", "call", '"step(w) -> w"', "gradient"),
        ("Optimizer", "call", '"step(w, dw, lr) -> next_w"', "fed back"),
        ("Optimizer", "inputs", '{"w": array("N")}', "w, lr"),
        ("Optimizer", "inputs", '{"w": [array("N")], "lr": 0.1}', "one array"),
        ("Optimizer", "alternatives", "reference.SGD", "list"),
        ("Optimizer", "alternatives", "[None]", "functions"),
        ("Training", "call", '"t(model, data)"', "its parameters must be"),
        ("Training", "samples", '"row"', '"rows"'),
        ("Networks", "layers", '"dense"', "list"),
        ("Networks", "layers", '["dense"]', "must be a Layer"),
    ],
)
def test_a_slip_in_a_field_names_the_problem_and_the_field(tmp_path, kind, field, value, words):
    message = refusal(tmp_path, problem(kind, **{field: value}))
    assert f"problem 'p', field '{field}'" in message
    assert words in message


@pytest.mark.parametrize(
    ("description", "words"),
    [
        ("array", "as text"),
        ("array((3, 4))", "as text"),
        ('array("N", "D")', "low, high"),
        ('array("(N, D)")', "not a number, a size"),
        ('array("N D", 2, 1)', "in that order"),
        ('array("N D", 0, np.inf)', "finite"),
        ('array("N D", min=0)', "'min'"),
        ('array("N-5 D")', "whole numbers above 0"),
        ('array("N/2 D")', "whole numbers above 0"),
        ('array("60000 784")', "2,000 entries"),
        ('labels("N")', "classes"),
        ('labels("N", 0)', "above 0"),
        ('one_hot("N D", axis=2)', "axis 2"),
        ("choice()", "at least one"),
        ("{1, 2}", "numbers or text"),
    ],
)
def test_a_slip_in_describing_an_input_is_laid_to_inputs(tmp_path, description, words):
    inputs = f'{{"x": {description}, "w": array("D M")}}'
    message = refusal(tmp_path, problem("Layer", inputs=inputs))
    assert "problem 'p', field 'inputs'" in message
    assert words in message


@pytest.mark.parametrize(
    ("kind", "field", "value", "words"),
    [
        ("Layer", "inputs", '{"x": array("N K"), "w": array("D M")}', "fails in f"),
        ("Layer", "forward", '"F(x, w) -> out, cache"', "does not define F"),
        ("Layer", "forward", '"f(x, w) -> out, a, cache"', "2 values instead of 3"),
        ("Layer", "backward", '"b(dout, cache) -> dw, dx"', "shape"),
        ("Loss", "inputs", '{"s": array("N C"), "y": array("N")}', "IndexError"),
        ("Optimizer", "call", '"sgd(w, dw, lr) -> w"', "does not define sgd"),
    ],
)
def test_a_declaration_that_does_not_fit_the_solution_is_refused(
    tmp_path, kind, field, value, words
):
    message = refusal(tmp_path, problem(kind, reference="", **{field: value}))
    assert message.startswith("problem 'p'")
    assert words in message
    assert repr(field) in message


@pytest.mark.parametrize(
    ("problems", "words"),
    [
        ('Layer("p", 4)', "problem 'p', field 'points': give it by keyword"),
        (problem("Loss").replace('"p"', '"my loss"'), "problem 'my loss', field 'name'"),
        (problem("Loss").replace('"p"', '"score"'), "problem 'score', field 'name'"),
        (f"{problem('Loss')}, {problem('Layer')}", "problem 'p', field 'name'"),
        (problem("Loss", penalty_scales="(1, 0.5)"), "problem 'p', field 'penalty'"),
        ("", "assignment 'hw', field 'problems'"),
        ("Layer", "assignment 'hw', field 'problems'"),
        ('Engine(points=["add"])', "problem 'Engine', field 'points'"),
        ('Engine(points={"add": 1})', "include graphs"),
        ('Engine(points={"add": 1, "graphs": 1, "sinc": 1})', "problem 'sinc', field 'points'"),
        ('Engine(points={"add": 1, "graphs": 1}, names={"value": "V"})', "field 'names'"),
        ('Engine(points={"add": 1, "graphs": 1}, names={"data": "grad"})', "field 'names'"),
        ("Layr()", "line 3: NameError"),
        ("Layer(", "SyntaxError"),
    ],
)
def test_a_slip_in_the_list_of_problems_says_where_it_is(tmp_path, problems, words):
    assert words in refusal(tmp_path, problems)


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("solutions", '"a.py"', "did you mean solution"),
        ("solution", '"missing.ipynb"', "there is no file"),
        ("solution", '["a.py"]', "one file or folder"),
        ("solution", '"."', "a folder of its own"),
        ("solution", '"notes.txt"', ".ipynb or .py"),
        ("provided", '"utils.py"', "list"),
        ("provided", '["utils.py"]', "there is no file"),
        ("provided", '["../utils.py"]', "inside"),
        ("provided", '["./solution.py"]', "hand the solution"),
        ("glue", '["glue.py"]', "name a file"),
        ("glue", '"glue.py"', "there is no file"),
        ("glue", '"solution.py"', "hand the solution"),
        ("glue", '"broken.py"', "line 2"),
        ("forbidden", '"torch"', "list"),
        ("forbidden", '["torch.nn"]', "package"),
        ("mutation_cost", "10", "0 to 1"),
        ("overflow_cost", '"10%"', "0 to 1"),
    ],
)
def test_a_slip_in_the_assignment_names_its_field(tmp_path, field, value, words):
    (tmp_path / "notes.txt").write_text("notes")
    message = refusal(tmp_path, problem("Function"), f"{field}={value}", broken="def f(:")
    assert f"assignment 'hw', field '{field}'" in message
    assert words in message


@pytest.mark.parametrize(
    ("glue", "words"),
    [
        ("from student import f\ndef g(x, w): return f(x, w)", "`import student`"),
        ("def g(x, w): return x @ w, None", "nothing of the student's"),
        ("import student\ndef g(x, w): return student.g(x, w)", "another name"),
        ("import student\ndef g(x, w): return student.F(x, w)", "does not define F"),
        ("import student\ndef g(x, w): return student.f(x, v)", "NameError"),
    ],
)
def test_a_slip_in_the_glue_names_the_problem_and_the_glue(tmp_path, glue, words):
    declared = problem("Function", call='"g(x, w) -> out, _"')
    message = refusal(tmp_path, declared, "glue='glue.py'", glue=glue)
    assert message.startswith("problem 'p'")
    assert "'glue'" in message
    assert words in message


def test_a_solution_that_imports_a_forbidden_library_is_refused(tmp_path):
    solution = "import sympy\ndef f(x, w): return sympy.Matrix(x), None"
    assert "sympy" in refusal(tmp_path, problem("Function"), solution=solution)


def test_a_declaration_must_set_the_name_assignment(tmp_path):
    (tmp_path / "assignment.py").write_text("homework = 1")
    with pytest.raises(UserError, match="must set `assignment"):
        find_assignment(tmp_path)


def test_a_gradient_finds_its_parameter_or_the_nearest_is_suggested():
    inputs = ["x", "layer.W.value", "layer.b.array"]
    assert gradient_targets(["layer.W.grad"], inputs, {}) == {"layer.W.grad": "layer.W.value"}
    with pytest.raises(ValueError, match=r'"layer\.b\.grad": "layer\.b\.array"'):
        gradient_targets(["layer.b.grad"], inputs, {})
