"""Real results with every kind of failure: the master notebooks, with bugs planted in them."""

import json
from functools import cache

import msgspec
from judging import key_of, sandbox

from autograder.assignment.lookup import find_assignment
from autograder.judge import judge
from autograder.submission import Submission

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=document.title='ran'>"
NOISE = f"{SCRIPT}\x1b[2J\x1b]0;title\x07\r\u202e"

# For each student: the assignment, and what to replace in its master notebook.
BUGS = {
    "right": ("engine", {}),
    "engine": (
        "engine",
        {
            "return upstream, -upstream": "return upstream, upstream",
            "(upstream * result,)": "(result,)",
            "math.log(self.data)": "math.log10(self.data)",
            "def relu(self):": "def relu(self):\n    raise NotImplementedError",
            "Value.__pow__ = power": "",
            "param.data -= lr": "param.data += lr",
            "quotient = self.data / other.data": f"print({NOISE!r}); raise ValueError({NOISE!r})",
        },
    ),
    "traversal": ("engine", {"source.grad += contribution": "source.grad = contribution"}),
    "unparsable": ("engine", {"class Value:": "class Value"}),
    "layers": (
        "layers",
        {
            "dw = rows.T @ dout": "dw = rows.T @ dout / 7",
            "return dout * (x > 0)": "dout *= x > 0\n    return dout",
            "return dout * out * (1 - out)": "return [dout, 'slope']",
            "dbeta = dout.sum(axis=0)": "dbeta = dout",
            "dpadded[:, :, rows, columns] +=": "dpadded[:, :, rows, columns] =",
            "dx[samples, y] = -dx.sum(axis=1)": "dx[samples, y] = dx.sum(axis=1)",
            "x - x.max(axis=1, keepdims=True)": "x",
            'config["momentum"] * config["velocity"]': '0.5 * config["velocity"]',
            "m_hat = m / (1 - beta1**t)": "m_hat = m * np.nan",
        },
    ),
    "helper": (
        "layers",
        {
            "def affine_forward(": "def scaled(x):\n    return x * 2\n\n\ndef affine_forward(",
            "return dout * (x > 0)": "return scaled(dout) * (x > 0)",
            "return dout * out * (1 - out)": "return scaled(dout) * out * (1 - out)",
        },
    ),
    "network": (
        "network",
        {
            "return loss, dz * x, dz": "return loss, dz * x, 2 * dz",
            "return dout @ x.T, W.T @ dout": "import os; os._exit(3)",
            "decayed_rate(rate, decay, epoch)\n        order": "rate\n        order",
        },
    ),
    "batches": (
        "network",
        {
            "range(0, N, batch_size)": "range(0, N - batch_size + 1, batch_size)",
            "error = y_hat - y\n": "while True: pass\n",
        },
    ),
}


@cache
def submission_of(student):
    assignment, bugs = BUGS[student]
    notebook = json.loads((find_assignment(assignment).folder / "master.ipynb").read_bytes())
    sources = ["".join(cell["source"]) for cell in notebook["cells"]]
    for old, new in bugs.items():
        assert any(old in source for source in sources), f"{old!r} is not in the master notebook"
        sources = [source.replace(old, new) for source in sources]
    for cell, source in zip(notebook["cells"], sources, strict=True):
        cell["source"] = source
    return Submission(student=student, files={"homework.ipynb": json.dumps(notebook).encode()})


@cache
def result_of(student):
    return judge(key_of(BUGS[student][0]), submission_of(student), sandbox())


def changed(frozen, **fields):
    return msgspec.structs.replace(frozen, **fields)
