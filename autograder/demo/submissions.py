"""The sample class. Each file is named for what it shows."""

import json
from collections.abc import Sequence

from autograder.demo.cells import HELPERS, IMPORTS, RIGHT, SGD, TRAINING, VALUE

Edit = tuple[str, str]  # a piece of the right answer, and what the student wrote in its place

TANH_OVERWRITES = ("self.grad += (1 - out.data**2)", "self.grad = (1 - out.data**2)")
POW_OVERWRITES = ("self.grad += n *", "self.grad = n *")
EXP_OVERWRITES = ("self.grad += out.data *", "self.grad = out.data *")
EXP_DROPS_UPSTREAM = ("+= out.data * out.grad", "+= out.data")
LOG_DROPS_UPSTREAM = ("+= out.grad / self.data", "+= 1 / self.data")
TANH_DROPS_UPSTREAM = ("(1 - out.data**2) * out.grad", "1 - out.data**2")
MUL_USES_OWN_VALUE = (
    "other.data * out.grad\n            other.grad += self.data",
    "self.data * out.grad\n            other.grad += other.data",
)
NO_ORDER = (
    "for node in reversed(parents_first(self, [], set())):\n            node.send_back()",
    "todo = [self]\n        while todo:\n            node = todo.pop()\n"
    "            node.send_back()\n            todo.extend(node.parents)",
)
NO_SEED = ("        self.grad = 1.0\n", "")
NUMBER_MINUS_NODE = ("Value(number) - self", "self - number")
UPHILL = ("p.data -= lr", "p.data += lr")
ENDLESS = (
    "    for p in params:\n",
    "    i = 0\n    while i < len(params):\n        p = params[i]\n",
)
LOG_UNWRITTEN = ("out = Value(math.log(self.data), (self,))", "raise NotImplementedError")
SGD_UNWRITTEN = ("    for p in params:\n        p.data -= lr * p.grad", "    pass  # to do")

COLAB = """\
!pip install graphviz
%matplotlib inline
from google.colab import drive
import matplotlib.pyplot as plt

drive.mount("/content/drive")
"""
SCRAPS = ("Value(2.0).bakward()", "why is this not working?", 'lr = float(input("rate: "))')


def sample_class() -> dict[str, bytes]:
    draft = _edited(MUL_USES_OWN_VALUE)[1]
    notebooks = {
        "right_and_tidy": RIGHT,
        "right_from_colab": (COLAB, *RIGHT),
        "right_among_broken_cells": (IMPORTS, VALUE, HELPERS, *SCRAPS, SGD),
        "right_after_a_wrong_draft": (IMPORTS, draft, HELPERS, SGD, TRAINING, VALUE),
        "right_with_timed_cells": (IMPORTS, f"%%time\n{VALUE}", HELPERS, f"%%time\n{SGD}"),
        "tanh_overwrites_gradient": _edited(TANH_OVERWRITES),
        "pow_overwrites_gradient": _edited(POW_OVERWRITES),
        "exp_and_tanh_overwrite_gradients": _edited(EXP_OVERWRITES, TANH_OVERWRITES),
        "exp_drops_upstream": _edited(EXP_DROPS_UPSTREAM),
        "log_drops_upstream": _edited(LOG_DROPS_UPSTREAM),
        "mul_uses_own_value": _edited(MUL_USES_OWN_VALUE),
        "backward_in_no_order": _edited(NO_ORDER),
        "backward_never_seeded": _edited(NO_SEED),
        "number_minus_node_reversed": _edited(NUMBER_MINUS_NODE),
        "sgd_steps_uphill": _edited(UPHILL),
        "three_mistakes": _edited(POW_OVERWRITES, TANH_DROPS_UPSTREAM, UPHILL),
        "sgd_loops_for_ever": _edited(ENDLESS),
        "log_and_sgd_unfinished": _edited(LOG_UNWRITTEN, SGD_UNWRITTEN),
    }
    return {f"{name}.ipynb": _notebook(cells) for name, cells in notebooks.items()} | {
        "right_as_a_script.py": "\n\n".join(RIGHT).encode(),
        "upload_cut_short.ipynb": _notebook(RIGHT)[:2000],
    }


def _edited(*edits: Edit) -> list[str]:
    cells = list(RIGHT)
    for right, wrong in edits:
        cells = [cell.replace(right, wrong) for cell in cells]
    return cells


def _notebook(cells: Sequence[str]) -> bytes:
    unrun = {"cell_type": "code", "execution_count": None, "outputs": ()}
    content: list[object] = [{**unrun, "metadata": {}, "source": cell.rstrip()} for cell in cells]
    notebook = {"cells": content, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(notebook, indent=1).encode()
