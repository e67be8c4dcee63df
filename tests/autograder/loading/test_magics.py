"""Our reading of a cell, set against IPython's own, and the scripts that Colab writes."""

import ast
import random

import pytest
from IPython.core.inputtransformer2 import TransformerManager
from loaded_programs import answer, as_files, result_of

from autograder.loading import load
from autograder.loading.magics import parse_cell
from autograder.loading.parsing import parse

PIECES = [
    "x = 1",
    "",
    "# it's 50% done!",
    "%matplotlib inline",
    "%load_ext autoreload",
    "%config A.b = 'c'",
    "!pip install a \\\n  b \\\n  c",
    "!echo it's",
    "!echo (",
    '!echo """',
    "!!ls",
    "a, b = !ls",
    "t['k'] = %env K",
    "t.k = !ls \\\n -l",
    "np.dot?",
    "??np",
    "%who?",
    "What is this?",
    "x = 1  # why?",
    "x %= 2",
    "z = 'it\\'s ('  # [",
    "/print 1 2",
    ",print a b",
    ";print a b",
    "s = '''\n%matplotlib inline\n! no\nx = !y\n'''",
    "y = (7\n% 2)",
    "y = (7\n%matplotlib)",
    "y = 7 \\\n%x",
    "y = (1\n!= 2)",
    "y = f(a,\n  b=3 %c)",
    "def f():\n    '''Doc.\n    ! careful\n    %d items'''\n    %precision 3\n    return 1",
    "for i in r:\n    if i:\n        !echo {i}\n    %cd ..",
]


def as_ipython_reads(cell):
    try:
        return ast.dump(ast.parse(TransformerManager().transform_cell(cell)))
    except SyntaxError:
        return None


def test_every_cell_that_ipython_runs_is_read_as_it_reads_it():
    rng = random.Random(0)
    cells = PIECES + ["\n".join(rng.choices(PIECES, k=rng.randint(2, 6))) for _ in range(400)]
    compared = 0
    for cell in (f"{each}\nlast = 0" for each in cells):
        if expected := as_ipython_reads(cell):
            tree = parse_cell(cell)
            assert ast.dump(tree) == expected, cell
            assert tree.body[-1].lineno == cell.count("\n") + 1, cell
            compared += 1
    assert compared > 300


@pytest.mark.filterwarnings("ignore")
def test_no_jumble_of_symbols_crashes_the_parser():
    rng = random.Random(0)
    symbols = [*"%!?=()[,;/\\'\"# \t\n\n\n\0\fx1", "'''", "%%", ">>> ", "if x:", "%time "]
    for _ in range(1500):
        text = "".join(rng.choices(symbols, k=rng.randint(1, 12)))
        assert list(parse(f"first = 1\n{text}")), text


def test_a_cell_may_hold_more_commands_than_ipython_would_take():
    tree = parse_cell("!wget a\n" * 1000 + "x = 1")
    assert tree.body[-1].lineno == 1001


@pytest.mark.parametrize(
    "body", ["%time k = 1", "k = %time 3 - 2", "for i in [0]:\n            %time k = 1"]
)
def test_timed_code_runs_at_any_depth(body):
    assert result_of([f"class Value:\n    def f(self):\n        {body}\n        return k"]) == 1


NOTICE = "# Commented out IPython magic to ensure Python compatibility.\n"
VALUE = "class Value:\n    def f(self): return K\n"


def commented(cell):
    return NOTICE + "".join(f"# {line}\n" for line in cell.split("\n"))


COLAB = {
    "timed": commented(f"%%time\n# note\nK = 1\n\n{VALUE}") + "\n# K = 2\n",
    "captured": commented("%%capture\n!pip install x\nK = 1") + f"\n{VALUE}",
    "last": VALUE + commented("%%time\nK = 1").rstrip(),
    "file": commented("%%writefile k.py\nK = 1") + f"\nfrom k import K\n{VALUE}",
    "shell": f"K = 1\n{VALUE}\n" + commented("%%bash\nK=2"),
    "line": f"{NOTICE}# %time K = 1\n{VALUE}",
    "continued line": f"{NOTICE}K = (7\n#      % 2)\n{VALUE}",
    "alone in a block": f"{NOTICE}if True:\n#     %cd ..\n    K = 1\n{VALUE}",
    "own comment": f"{NOTICE}K = (1\n# % of all the cases\n)\n{VALUE}",
    "switched off by the student": f"K = 1\n{VALUE}\n# %%time\n# K = 2\n",
    "below a text cell": f'{NOTICE}# %cd ..\nK = 1\n\n"""Text"""\n\n# %time K = 2\n{VALUE}',
    "taken out of its cell": f"{NOTICE}# %%writefile hw.py\n\nK = 1\n{VALUE}",
}


@pytest.mark.parametrize("script", COLAB.values(), ids=COLAB.keys())
def test_a_script_from_colab_means_what_its_notebook_meant(script):
    assert result_of({"hw.py": script}) == 1


def test_a_commented_cell_keeps_its_line_numbers():
    script = "K = 1\n\n" + commented(f"%%time\n\n{VALUE}")
    program = load(as_files({"hw.py": script}), ["Value"])
    assert answer(program, "Value.f.__code__.co_firstlineno") == 7
