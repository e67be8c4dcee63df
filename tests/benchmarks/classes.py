"""Classes of distinct notebooks, made from a bundled master, that all three graders can take."""

import json

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from autograder.assignment.lookup import find_assignment
from autograder.cases.source import literal, source
from autograder.key.build import build_key

ENGINE_BUGS = [
    ("upstream * other.data, upstream * self.data", "upstream * self.data, upstream * other.data"),
    ("(upstream * result,)", "(result,)"),
    ("source.grad += contribution", "source.grad = contribution"),
    ("Value(number) - self", "self - Value(number)"),
    ("param.data -= lr", "param.data += lr"),
    ("1 - result**2", "1 - self.data**2"),
    ("return upstream, -upstream", "return upstream, upstream"),
    ("if waiting[source] == 0:", "if True:"),
]
CUSTOM_OP_BUGS = [
    ("(gate + x * gate * (1 - gate))", "gate"),
    ("dout.sum(dim=0)", "dout.mean(dim=0)"),
    ("dscores / q.shape[1] ** 0.5", "dscores"),
]
BUGS = {"engine": ENGINE_BUGS, "custom_ops": CUSTOM_OP_BUGS}


class Homework:
    def __init__(self, name, shares_cells=False):
        """In a real class, only the cells that hold answers differ between students."""
        self.shares_cells = shares_cells
        assignment = find_assignment(name)
        master = _as_notebook(assignment.folder / assignment.solution)
        self.name, self.metadata = name, master.metadata
        self.cells = [
            (cell.cell_type, cell.source.replace("from gradcheck_student import check", ""))
            for cell in master.cells
            if not cell.source.startswith("check(")
        ]
        self.tests = dict(_asserts(build_key(assignment)))

    def notebook(self, number, buggy=False):
        """With nbgrader's test cells, which the other two ignore."""
        bugs = BUGS[self.name] if buggy and number % 2 else [("", "")]
        old, new = bugs[number // 2 % len(bugs)]
        cells = []
        for index, (kind, text) in enumerate(self.cells):
            if kind == "markdown":
                cells.append(new_markdown_cell(text))
                continue
            is_answer = "BEGIN SOLUTION" in text
            if is_answer or not self.shares_cells:
                text = f"{text.replace(old, new)}\n# student {number}"
            metadata = _nbgrader(f"answer{index}", solution=True) if is_answer else {}
            cells.append(new_code_cell(text, metadata=metadata))
        for name, test in self.tests.items():
            metadata = _nbgrader(f"test_{name}", grade=True, locked=True, points=1)
            cells.append(new_code_cell(test, metadata=metadata))
        return json.dumps(new_notebook(cells=cells, metadata=self.metadata))

    def write_class(self, folder, size, buggy=False):
        folder.mkdir(parents=True)
        for number in range(size):
            (folder / f"s{number:05}.ipynb").write_text(self.notebook(number, buggy))
        return folder


def _as_notebook(path):
    """nbgrader takes no package, so each of its modules becomes a cell."""
    if path.is_file():
        return nbformat.read(path, as_version=4)
    cells = [new_code_cell(file.read_text()) for file in sorted(path.glob("*/[!_]*.py"))]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


def _nbgrader(cell_id, **flags):
    plain = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    return {"nbgrader": plain | {"grade_id": cell_id} | flags}


def _asserts(key):
    """What an instructor would write for the others: one case for each op, layer and loss."""
    for problem in key.problems:
        case = problem.cases[0]
        is_random = getattr(case, "kept_scale", None)
        if case.values and problem.name != "graphs" and not is_random:
            expected = case.values | case.gradients
            plain = ".tolist()" * (key.framework != "numpy")
            asserts = [f"assert np.allclose({n}{plain}, {literal(v)})" for n, v in expected.items()]
            yield (
                problem.name,
                "\n".join(["import numpy as np", source(case, (), "", key.framework), *asserts]),
            )
