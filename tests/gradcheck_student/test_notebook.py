import re

import pytest
from nbformat import read, reads
from student_repos import (
    IMPORTS,
    MSE,
    SQUARE,
    cloned,
    custom_assignment,
    notebook,
    run_in_kernel,
    shown,
    write,
)

pytest.importorskip("ipykernel")

IMPORT = "from gradcheck_student import check"
RIGHT = "def square_backward(dout, x):\n    return 2 * x * dout\n"
WRONG = "def square_backward(dout, x):\n    return 2 * x\n"
CHECK = "check('square')"
CORRECT, IS_WRONG = "square is correct", "square_backward"
EVERYTHING = "with no name, every problem is checked"

# Each step's cells run after those of the steps above it, in one kernel.
STEPS = {
    "a script that was never imported is not live": ([CHECK], "not defined"),
    "right work is correct": ([SQUARE, CHECK], CORRECT),
    "the latest definition counts": ([WRONG, CHECK], IS_WRONG),
    "a superseded cell does no harm": ([RIGHT, CHECK], CORRECT),
    "a cell that does not parse never ran": ([WRONG + "x = (", CHECK], CORRECT),
    "what follows a failure never ran": (["1 / 0\n" + WRONG, CHECK], CORRECT),
    "nor did it in a timed cell": (["%%time\n1 / 0\n" + WRONG, CHECK], CORRECT),
    "a definition that failed is not live": (["@absent\n" + WRONG, CHECK], CORRECT),
    "what precedes a failure is live": (["\n%pwd\n" + WRONG + "1 / 0\n" + RIGHT, CHECK], IS_WRONG),
    "so it is in a timed cell": (["%%time\n" + RIGHT + "1 / 0\n" + WRONG, CHECK], CORRECT),
    "what follows the check has not run yet": ([CHECK + "\n" + WRONG], CORRECT),
    "what precedes the check has": ([RIGHT + CHECK], CORRECT),
    "an imported module is live": ([WRONG, "from draft import square_backward", CHECK], CORRECT),
    "a written file is read as it is now": (
        [
            "%%writefile mine.py\n" + RIGHT,
            f"open('mine.py', 'w').write({WRONG!r})\nfrom mine import square_backward",
            CHECK,
        ],
        IS_WRONG,
    ),
    EVERYTHING: ([IMPORTS, MSE, WRONG, "check()"], "--- square"),
    "the key is found after a change of folder": ([RIGHT, "%cd ..", CHECK], CORRECT),
    "a checker that was interrupted starts again": (
        [
            "import psutil\nfor p in psutil.Process().children():\n    p.terminate(); p.wait()",
            CHECK,
        ],
        CORRECT,
    ),
    "an unknown problem gets the known ones": (["check('cube')"], "It has: square, mse."),
    "a missing key gets one line": (["!rm repo/practice.key", CHECK], "put the assignment's"),
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    repo = cloned("hw3", tmp_path_factory.mktemp("kernel"))
    write(repo, {"draft.py": SQUARE, "reference.py": "raise SystemExit"})
    cells = [cell for cells, _ in STEPS.values() for cell in cells]
    return run_in_kernel(reads(notebook(IMPORT, *cells), 4), repo, allow_errors=True)


@pytest.mark.parametrize("fact", STEPS)
def test_check_judges_what_is_live(session, fact):
    texts = dict(zip(STEPS, shown(session), strict=True))
    assert STEPS[fact][1] in texts[fact].split("\n")[0]


def test_a_wrong_answer_is_shown_as_html_and_raises_nothing(session):
    assert "<table" in shown(session, "text/html")[2]
    checks = [cell for cell in session.cells if "check(" in cell.source]
    assert {output.output_type for cell in checks for output in cell.outputs} == {"display_data"}


def test_checking_everything_gives_the_total_and_names_cells_as_the_kernel_does(session):
    for kind in ("text/plain", "text/html"):
        text = dict(zip(STEPS, shown(session, kind), strict=True))[EVERYTHING]
        assert "Score: 5 / 7" in text and re.search(r"In \[\d+\], line \d", text)


def test_check_works_in_a_master_beside_its_declaration(tmp_path):
    master = notebook(IMPORT, IMPORTS, SQUARE, MSE, CHECK)
    custom_assignment(tmp_path, {"master.ipynb": master})
    assert shown(run_in_kernel(reads(master, 4), tmp_path)) == [CORRECT]


def test_in_colab_the_first_cell_asks_for_uploads_and_unpacks_the_provided_files(tmp_path):
    repo = cloned("hw3", tmp_path)
    (wheel,) = repo.glob("*.whl")
    # Colab cannot be run here. Its upload dialog copies files into the current folder.
    colab = (
        "import shutil, sys, types\n"
        "chosen = []\n"
        "files = types.SimpleNamespace(upload=lambda: [shutil.copy(f, '.') for f in chosen])\n"
        "sys.modules['google'] = sys.modules['google.colab'] = types.ModuleType('colab')\n"
        "sys.modules['google.colab'].files = files"
    )
    set_up = read(repo / "hw3.ipynb", 4).cells[0].source
    choose = f"chosen += {[str(repo / 'practice.key'), str(wheel)]}"
    cells = [colab, set_up, IMPORT, CHECK, choose, set_up, IMPORTS, MSE, "check('mse')"]
    (content := tmp_path / "content").mkdir()
    book = run_in_kernel(reads(notebook(*cells), 4), content)
    cancelled = "".join(output.text for output in book.cells[1].outputs)
    assert cancelled.endswith(f"Run this cell again, and upload practice.key and {wheel.name}.\n")
    missing, found = shown(book)
    assert "upload practice.key" in missing and "\n" not in missing
    assert found == "mse is correct"
