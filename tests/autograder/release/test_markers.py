import json

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output, new_raw_cell
from student_repos import notebook

from autograder.errors import UserError
from autograder.loading.markers import strip
from autograder.release.starter import cleared_notebook

STUB = "# YOUR CODE HERE\nraise NotImplementedError"


def cleared(*cells):
    return cleared_notebook("master.ipynb", notebook(*cells).encode())[0]


def sources(*cells):
    return [cell.source for cell in cleared(*cells).cells]


@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ("    ### BEGIN SOLUTION", "    ### END SOLUTION"),
        ("    # BEGIN SOLUTION", "    # END SOLUTION"),
        ("###begin  solution", "#End\tSolution ###"),
        ("  # --- Begin solution (3 marks) ---", "    # --- end solution ---"),
        ("    ### BEGIN_SOLUTION", "    ### END_SOLUTION\r"),
        ("    ###\u00a0BEGIN\u00a0SOLUTION", "    ### END\u00a0SOLUTION"),
    ],
)
def test_a_region_becomes_a_stub_at_the_depth_of_its_code(begin, end):
    text = strip(f"def f():\n{begin}\n    secret()\n{end}\nrest", "f.py").text
    assert text == "def f():\n    # YOUR CODE HERE\n    raise NotImplementedError\nrest"


@pytest.mark.parametrize(
    ("master", "starter"),
    [
        ("a\n### BEGIN HIDDEN TESTS\nsecret\n### END HIDDEN TESTS", "a"),
        ("a\n# BEGIN SOLUTION NO PROMPT\nsecret\n# END SOLUTION", "a"),
        ("a\n# BEGIN IGNORE\nsecret\n# END IGNORE", "a"),
        ('""" # BEGIN PROMPT\ny = ...\n"""; # END PROMPT', "y = ..."),
        ("  dx, dy = secret(a=1)  # SOLUTION", "  dx, dy = ..."),
        ("  return secret == 1 #solution", "  raise NotImplementedError"),
        ("a\nsecret # SOLUTION NO PROMPT\nsecret(7) # SEED\nsecret # IGNORE", "a"),
    ],
)
def test_otters_and_nbgraders_other_markers_are_honoured(master, starter):
    assert strip(master, "f.py").text == starter


@pytest.mark.parametrize(
    "line",
    ["## Solution", "rng(0)  # seed", "x = 1  # type: ignore", "# we now begin solution two"],
)
def test_an_everyday_comment_is_no_marker(line):
    assert strip(line, "f.py").text == line


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        (["a", "b\n### BEGIN SOLUTION\nsecret"], "cell 2, line 2: .* is never ended"),
        (["secret\n### END SOLUTION"], "never began"),
        (["### BEGIN SOLUTION", "secret", "### END SOLUTION"], "never ended"),
        (["# BEGIN SOLUTION\n# BEGIN SOLUTION\n# END SOLUTION"], "from line 1"),
        (["# BEGIN SOLUTION\nsecret\n# END HIDDEN TESTS"], "from line 1"),
        ([new_markdown_cell("=== BEGIN MARK SCHEME ===\nsecret")], "never ended"),
        ([new_raw_cell("# BEGIN SOLUTION"), "secret"], "cell 1: .* never ended"),
        (["secret", new_raw_cell("# END TESTS")], "cell 2: .* does not end"),
    ],
)
def test_unbalanced_markers_are_an_error_that_says_where(cells, complaint):
    with pytest.raises(UserError, match=complaint):
        cleared(*cells)


def test_written_answers_and_mark_schemes_go_with_their_pictures():
    text = (
        "Why? ![](attachment:asked.png)\n"
        "=== BEGIN SOLUTION ===\n![](attachment:secret.png)\n=== END SOLUTION ===\n"
        "=== BEGIN MARK SCHEME ===\nsecret\n=== END MARK SCHEME ==="
    )
    pictures = {name: {"image/png": "AAAA"} for name in ("asked.png", "secret.png")}
    (cell,) = cleared(new_markdown_cell(text, attachments=pictures)).cells
    assert cell.source == "Why? ![](attachment:asked.png)\nYOUR ANSWER HERE"
    assert list(cell.attachments) == ["asked.png"]


def test_a_solution_cell_without_a_region_is_a_stub_as_a_whole():
    marked = {"nbgrader": {"solution": True}}
    assert sources(
        new_code_cell("secret", metadata=marked),
        new_markdown_cell("secret", metadata=marked),
        new_code_cell("secret", metadata={"tags": ["solution"]}),
        new_code_cell("a\n### BEGIN SOLUTION\nsecret\n### END SOLUTION", metadata=marked),
    ) == [STUB, "YOUR ANSWER HERE", STUB, f"a\n{STUB}"]


def test_otters_blocks_leave_the_question_and_stubs():
    assert sources(
        new_raw_cell("# ASSIGNMENT CONFIG\nseed: secret"),
        new_markdown_cell("```otter\n# BEGIN QUESTION\nname: q1\n```\n\nThe question"),
        new_raw_cell("# BEGIN SOLUTION"),
        "y = secret # SOLUTION",
        "secret",
        new_markdown_cell("secret"),
        new_code_cell("given", metadata={"tags": ["otter_include"]}),
        new_raw_cell("# END SOLUTION"),
        new_raw_cell("# BEGIN TESTS"),
        "secret",
        new_raw_cell("# END TESTS"),
        new_raw_cell("# END QUESTION"),
        "# HIDDEN\nsecret",
    ) == ["The question", "y = ...", STUB, "YOUR ANSWER HERE", "given"]


def test_outputs_and_metadata_are_cleared():
    printed = [new_output("stream", text="secret")]
    book = json.loads(
        notebook(
            new_code_cell("a", outputs=printed, execution_count=3, metadata={"note": "secret"}),
            new_markdown_cell("b", id="secret", metadata={"note": "secret"}),
        )
    )
    book["metadata"] = {"otter": {"tests": "secret"}, "kernelspec": {"name": "secret"}}
    starter, _ = cleared_notebook("master.ipynb", json.dumps(book).encode())
    assert "secret" not in json.dumps(starter) and starter.cells[0].execution_count is None
