import base64
import json

import nbformat
import pytest
from judging import problem
from nbconvert.filters import markdown2html
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell
from report_gallery import SCRIPT, changed, result_of, submission_of

from autograder.report.notebook import TAG, annotated
from autograder.submission import Submission

DOT = (  # a PNG of one pixel
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg"
    "=="
)


def handed_in(*cells, **metadata):
    notebook = {**new_notebook(), "cells": cells, "metadata": metadata}
    return Submission(student="s", files={"homework.ipynb": json.dumps(notebook).encode()})


def showing(**data):
    bundle = {kind.replace("_", "/", 1): value for kind, value in data.items()}
    return new_code_cell("show()", outputs=[new_output("display_data", bundle)])


def html_of(submission):
    return annotated(submission, result_of("right"))[".html"].decode()


@pytest.fixture(scope="module")
def files():
    return annotated(submission_of("engine"), result_of("engine"))


def test_feedback_follows_its_definition_and_the_students_cells_are_kept(files):
    notebook = nbformat.reads(files[".ipynb"].decode(), as_version=4)
    nbformat.validate(notebook)
    sources = [cell.source for cell in notebook.cells]
    (exp,) = (n for n, source in enumerate(sources) if source.startswith("def exp("))
    assert "Value.exp gives the wrong gradient" in sources[exp + 1]
    assert "<img" in sources[exp + 1] and "Score: " in sources[0]
    original = json.loads(submission_of("engine").files["homework.ipynb"])["cells"]
    kept = [cell.source for cell in notebook.cells if TAG not in cell.metadata.get("tags", [])]
    assert kept == [cell["source"] for cell in original]


def test_the_page_has_the_same_order_and_real_formulas(viewer, files):
    page = viewer.show(files[".html"].decode(), width=360)
    assert "def exp(" in page.inner_text("section:has(+ section #problem-exp)")
    assert page.locator("math mfrac").count() > 0
    assert viewer.is_quiet and viewer.fits


def test_the_files_are_the_same_each_time(files):
    assert annotated(submission_of("engine"), result_of("engine")) == files


def test_feedback_from_an_earlier_round_is_dropped(files):
    again = Submission(student="s", files={"homework.ipynb": files[".ipynb"]})
    assert annotated(again, result_of("right"))[".ipynb"].count(TAG.encode()) == 1


def test_feedback_on_another_file_goes_at_the_top():
    submission = Submission(student="s", files={"demo.ipynb": handed_in().files["homework.ipynb"]})
    cells = json.loads(annotated(submission, result_of("traversal"))[".ipynb"])["cells"]
    assert "Value.backward gives the wrong gradient" in cells[1]["source"]


def test_the_graded_notebook_is_chosen_among_several():
    files = {"a.ipynb": handed_in().files["homework.ipynb"], **submission_of("traversal").files}
    written = annotated(Submission(student="s", files=files), result_of("traversal"))
    assert b"def backward(" in written[".ipynb"]


@pytest.mark.parametrize("files", [{}, {"engine.py": b"x = 1"}, {"homework.ipynb": b'{"cells": ['}])
def test_there_are_no_files_without_a_readable_notebook(files):
    assert annotated(Submission(student="s", files=files), result_of("right")) == {}


def test_an_exception_cannot_break_out_of_its_feedback_cell():
    raised = problem(result_of("engine"), "div")
    failure = changed(raised.failure, function=f"`````\n```\n{SCRIPT}")
    result = changed(result_of("engine"), problems=(changed(raised, failure=failure),))
    cells = json.loads(annotated(handed_in(), result)[".ipynb"])["cells"]
    rendered = "".join(markdown2html(cell["source"]) for cell in cells)
    assert "&lt;script&gt;" in rendered and "<script" not in rendered


def test_nothing_in_a_notebook_runs_or_loads_even_without_the_policy(viewer, tmp_path):
    private = tmp_path / "private.png"
    private.write_bytes(b"for the instructor only")
    loaders = (
        f'{SCRIPT}<link rel="stylesheet" href="a.css"><iframe src="a.html"></iframe>'
        '<meta http-equiv="refresh" content="0; url=a.html"><style>* { display: none }</style>'
        f'<a href="javascript:void(0)">link</a><img src="{private}"><img src="{private.as_uri()}">'
        '<div class="gradcheck-feedback gc-card" id="problem-add" style="position: fixed">30</div>'
    )
    html = html_of(
        handed_in(
            new_markdown_cell(rf"{loaders} ![]({private}) $\text{{{SCRIPT}}}$"),
            new_raw_cell(loaders),
            new_code_cell(SCRIPT, outputs=[new_output("stream", text=SCRIPT)]),
            showing(text_html=loaders),
            showing(application_javascript="document.title = 'ran'"),
            showing(**{"image_svg+xml": f'<svg xmlns="http://www.w3.org/2000/svg">{SCRIPT}</svg>'}),
            showing(image_png=DOT),
            widgets={"application/vnd.jupyter.widget-state+json": {}},
        )
    )
    page = viewer.show(html.replace("Content-Security-Policy", "none"))
    assert viewer.is_quiet and SCRIPT in viewer.text
    assert page.locator("body :is(script, iframe, link, meta, style, [href], [style])").count() == 0
    assert page.locator(".gc-card, #problem-add").count() == 0
    assert base64.b64encode(private.read_bytes()).decode() not in html
    assert page.locator("img[src^='data:image/png']").evaluate("img => img.naturalWidth") == 1


@pytest.mark.parametrize(
    "damaged",
    [
        new_markdown_cell("kept <textarea><!--"),
        new_markdown_cell("kept ![](attachment:absent.png)"),
        new_markdown_cell(r"kept $\frac{$ and $\def\a{\a\a}\a$"),
        {**new_code_cell("kept"), "outputs": [{"output_type": "unheard of"}]},
        {**new_code_cell("kept \ud800"), "execution_count": "seven"},
        {"cell_type": "unheard of", "source": "kept"},
    ],
)
def test_a_damaged_cell_keeps_its_text_and_spoils_no_other(damaged):
    html = html_of(handed_in(damaged, new_markdown_cell("**next**")))
    assert "kept" in html and "<strong>next</strong>" in html
