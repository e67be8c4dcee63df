import msgspec
import pytest
from judging import problem
from report_gallery import BUGS, NOISE, SCRIPT, changed, result_of

from autograder.report.pages import problem_html, student_page
from autograder.report.terminal import problem_text
from autograder.result import Adjustment, Concern, Result, Standing


def words(text):
    """Without the marks and labels that stand in for layout in a terminal."""
    for mark in ("(* is wrong)", "*", "✗", "|", ":", ">", "?"):
        text = text.replace(mark, " ")
    return set(text.split()) - {"at", "hint", "mistake", "note"}


@pytest.mark.parametrize("student", BUGS)
def test_a_page_says_what_the_terminal_says_and_fits_a_phone(viewer, student):
    result = result_of(student)
    viewer.show(student_page(result), width=360)
    assert viewer.is_quiet and viewer.fits
    for failed in (p for p in result.problems if p.failure):
        assert words(problem_text(failed)) - words(viewer.text) == set()


def test_a_script_in_a_name_an_output_or_an_exception_stays_text(viewer):
    adjustment = Adjustment(problem=None, before=None, after=3, reason=f"`{NOISE}`")
    result = changed(result_of("engine"), name=f"</title>{NOISE}", adjustments=(adjustment,))
    page = viewer.show(student_page(result), width=360)
    assert viewer.is_quiet and viewer.fits and page.locator("script, img").count() == 0
    for part in ("h1", ".notice", ".gc-exception", ".gc-printed"):
        assert SCRIPT in page.inner_text(part)
    assert "\u202e" not in viewer.text


def test_the_policy_would_stop_a_script_that_got_through(viewer):
    page = viewer.show(student_page(result_of("right")).replace("<main>", f"<main>{SCRIPT}"))
    assert page.title() != "ran" and viewer.complaints and not viewer.requests


def test_the_graph_marks_the_node_and_the_students_number(viewer):
    page = viewer.show(student_page(result_of("engine")))
    (wrong,) = problem(result_of("engine"), "exp").failure.comparisons
    labels = page.locator("#problem-exp svg text").all_text_contents()
    assert {"a", "out"} <= set(labels)  # as the text and the code name them
    assert {"exp", "first", "wrong", f"✗ yours {wrong.yours.values[0]:.4g}"} <= set(labels)


@pytest.mark.parametrize(("name", "step"), [("sgd_momentum", 2), ("adam", 1)])
def test_the_curves_part_at_the_step_that_diverges_even_for_nan(viewer, name, step):
    page = viewer.show(problem_html(problem(result_of("layers"), name)))
    yours, expected = (c.get_attribute("points").split() for c in page.locator("polyline").all())
    assert yours[:step] == expected[:step] and yours[step] != expected[step]
    assert f"diverges at step {step}" in page.text_content("svg") and viewer.is_quiet


def test_wrong_entries_are_marked_by_a_sign_as_well_as_by_colour(viewer):
    conv = problem(result_of("layers"), "conv")
    page = viewer.show(problem_html(conv))
    assert page.inner_text(".gc-tables").count("✗") == len(conv.failure.comparisons[0].wrong)


def test_a_fragment_takes_its_hosts_ink_and_styles_nothing_outside_itself(viewer):
    host = '<meta charset="utf-8"><body style="background: #111; color: rgb(238, 238, 238)">'
    page = viewer.show(host + problem_html(problem(result_of("engine"), "sub")))
    inks = "all => all.map(element => getComputedStyle(element).color)"
    shown = page.locator(".gc-card :is(p, pre, td, code, .gc-headline)")
    assert set(shown.evaluate_all(inks)) == {"rgb(238, 238, 238)"}
    rules = "[...document.styleSheets[0].cssRules].flatMap(r => r.media ? [...r.cssRules] : [r])"
    selectors = page.evaluate(rf"{rules}.flatMap(r => r.selectorText.split(/, (?![^(]*\))/))")
    assert selectors and all(s.startswith(".gradcheck-feedback") for s in selectors)


def test_a_page_keeps_the_reasons_for_a_review_from_the_student():
    concern = Concern(problem="add", reason="It seems to use finite differences.")
    page = student_page(
        changed(result_of("right"), status=Standing.NEEDS_REVIEW, review=(concern,))
    )
    assert "provisional" in page and "finite" not in page


def test_a_page_is_small_and_the_same_from_a_stored_result():
    result = result_of("engine")
    stored = msgspec.json.decode(msgspec.json.encode(result), type=Result)
    assert student_page(stored) == student_page(result)
    assert len(student_page(result).encode()) < 30_000
