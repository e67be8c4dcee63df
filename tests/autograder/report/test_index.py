import pickle
from pathlib import Path

import pytest
from report_gallery import NOISE, SCRIPT, changed, result_of, submission_of

from autograder.diagnosis.catalogue import MISTAKES
from autograder.report import overview
from autograder.report.code import code_page
from autograder.report.index import index_page
from autograder.report.notice import Notice
from autograder.report.overview import StudentRow
from autograder.result import Adjustment, Concern, Standing, Status


def row(like, student, mistakes=None, **fields):
    result = result_of(like)
    problems = tuple(changed(p, mistake=(mistakes or {}).get(p.name)) for p in result.problems)
    return StudentRow.of(changed(result, student=student, problems=problems, **fields))


@pytest.fixture
def rows():
    appeal = Adjustment(problem=None, before=22, after=25, reason="Appeal upheld.")
    unreadable = {"status": Standing.NEEDS_REVIEW, "review": (Concern(reason="It is empty."),)}
    return [
        row("right", "s10", name="Élève", late=True),
        row("engine", "s9", {"sub": "grad-overwrite", "exp": "grad-overwrite", "log": "retired"}),
        row("traversal", "s2", {"graphs": "grad-overwrite"}, score=25, adjustments=(appeal,)),
        row("unparsable", "s1"),
        row("engine", "s3", score=None, **unreadable),
    ]


def listed(page):
    return page.locator(".students tbody a:not(.code)").all_inner_texts()


def test_work_that_was_not_graded_counts_in_no_statistic(rows):
    scores = overview.distribution(rows)
    assert (scores.with_full_points, sum(scores.bands), scores.bands[-1]) == (1, 4, 1)
    assert scores.mean == sum(row.score for row in rows[:4]) / 4
    rates = {rate.problem: rate for rate in overview.pass_rates(rows)}
    assert (rates["relu"].percent, rates["relu"].unwritten, rates["add"].percent) == (50, 1, 75)


def test_a_total_set_by_hand_for_ungraded_work_changes_no_pass_rate(rows):
    by_hand = row("unparsable", "s4", ungraded="It is empty.", score=24)
    assert overview.pass_rates([*rows, by_hand]) == overview.pass_rates(rows)
    assert not by_hand.failed and sum(overview.distribution([by_hand]).bands) == 1


def test_an_unmarked_answer_is_no_failure_and_a_marked_one_is_right_at_full_marks():
    def answered(status, score):
        essay = overview.ProblemScore("essay", status, score, 2, None)
        return changed(row("right", "s"), problems=(essay,), status=Standing.NEEDS_REVIEW)

    rows = [answered(Status.UNMARKED, 0), answered(Status.MARKED, 2), answered(Status.MARKED, 1)]
    assert [bool(each.failed) for each in rows] == [False, False, True]
    assert overview.pass_rates(rows) == [overview.PassRate("essay", 1, 0, 2)]
    assert "so far" in index_page("hw", rows) and "so far" not in index_page("hw", rows[1:])


def test_the_queue_says_how_to_settle_a_review_or_that_there_is_none(rows):
    assert "adjustments.csv" in index_page("hw", rows)
    assert "Nothing to review" in index_page("hw", rows[:1])


def test_files_are_listed_the_axis_is_in_marks_and_a_mistake_is_named_once(viewer, rows):
    notices = [Notice("Not graded", ["a.pdf (why)", "b.pdf (why)"])]
    page = viewer.show(index_page("hw", rows, notices=notices))
    assert page.locator(".notices li").all_inner_texts() == ["a.pdf (why)", "b.pdf (why)"]
    assert page.locator(".tick").all_text_contents() == ["0", "6", "12", "18", "24", "30"]
    assert "sub, exp (grad-overwrite)" in page.inner_text(".students")


@pytest.mark.parametrize(("score", "band"), [(-1, 0), (2.9, 0), (3, 1), (21, 7), (30, 9), (33, 9)])
def test_each_score_falls_in_its_tenth(score, band):
    assert overview.distribution([row("right", "s", score=score)]).bands.index(1) == band


def test_a_rate_is_all_or_nothing_only_if_it_really_is():
    percents = [overview.PassRate("p", n, 0, 4000).percent for n in (0, 1, 3999, 4000)]
    assert percents == [0, 1, 99, 100]


def test_a_student_who_repeats_a_mistake_counts_once(rows):
    common = [(each.hint.title, each.students) for each in overview.common_mistakes(rows)]
    assert common == [(MISTAKES["grad-overwrite"].title, 2), ("retired", 1)]


def test_the_page_does_not_depend_on_how_or_in_what_order_rows_arrive(rows):
    assert index_page("hw", pickle.loads(pickle.dumps(rows[::-1]))) == index_page("hw", rows)


def test_the_queue_comes_first_with_each_reason_once(viewer, rows):
    page = viewer.show(index_page("hw", rows, notices=[Notice("No submission", ["s4"])]))
    queue = page.locator("section").first
    assert queue.locator("a:not(.code)").all_inner_texts() == ["s3", "s1"]
    assert queue.inner_text().count("is not valid Python") == 1
    assert "No submission\ns4" in queue.inner_text()
    assert viewer.is_quiet


def test_the_table_sorts_by_name_and_by_number(viewer, rows):
    page = viewer.show(index_page("hw", [*rows[1:], changed(rows[0], name="")]))
    assert listed(page) == ["s1", "s2", "s3", "s9", "s10"]
    page.get_by_role("button", name="Score").click()
    assert listed(page) == ["s3", "s1", "s9", "s2", "s10"]
    page.get_by_role("button", name="Score").click()
    assert listed(page) == ["s10", "s2", "s9", "s1", "s3"]


def test_the_table_finds_names_notes_and_mistakes(viewer, rows):
    page = viewer.show(index_page("hw", rows))
    searches = {"ELEVE": ["Élève"], "late": ["Élève"], "upheld appeal": ["s2"], "nobody": []}
    for query, found in searches.items():
        page.fill("#search", query)
        assert listed(page) == found
    page.get_by_role("link", name="2 students").click()
    assert listed(page) == ["s2", "s9"]


def test_a_tag_or_a_problem_matches_no_surname_and_a_mistakes_title_is_found(viewer, rows):
    others = [row("right", "a", name="Slater"), row("right", "b", name="Logan")]
    page = viewer.show(index_page("hw", [*rows, *others]))
    title = MISTAKES["grad-overwrite"].title
    searches = {"late": ["Élève"], "log": ["s1", "s9"], "slat": ["Slater"], title: ["s2", "s9"]}
    for query, found in searches.items():
        page.fill("#search", query)
        assert listed(page) == found


def test_the_table_sorts_by_a_problem_and_keeps_its_view_on_back(viewer, rows):
    page = viewer.show(index_page("hw", rows))
    page.fill("#search", "s")
    page.select_option("#problem", "graphs")
    page.get_by_role("button", name="graphs").click()
    scores = {each.name or each.student: each.scores.get("graphs", -1) for each in rows}
    order = listed(page)
    assert [scores[name] for name in order] == sorted(scores.values(), reverse=True)
    page.get_by_role("link", name="Scores").click()
    page.goto("about:blank")
    page.go_back()
    assert (listed(page), page.input_value("#search")) == (order, "s")


def test_a_jump_to_a_section_keeps_the_view_at_once(viewer, rows):
    page = viewer.show(index_page("hw", rows))
    page.fill("#search", "s")
    link = page.get_by_role("link", name="Scores")
    assert link.evaluate("link => (link.click(), history.state?.query)") == "s"


def test_the_code_is_linked_with_its_faulty_line_marked_and_stays_text(viewer, rows):
    page = viewer.show(index_page("hw", rows))
    assert page.get_attribute(".students [aria-label='Code of s9']", "href") == "code/s9.html"
    page = viewer.show(code_page(submission_of("engine"), result_of("engine")), width=390)
    assert "return upstream, upstream" in page.inner_text("#sub")
    assert viewer.is_quiet and viewer.fits and "<script>" in viewer.text


def test_a_link_reaches_the_page_whatever_the_students_id(viewer):
    student = "a b#1?%20é&'"
    page = viewer.show(index_page("hw", [row("right", student)]))
    address = page.locator(".students a").first.evaluate(
        "link => decodeURIComponent(link.pathname)"
    )
    assert Path(address) == viewer.path.parent / "feedback" / f"{student}.html"


def test_scripts_stay_text_and_the_page_fits_a_phone(viewer, rows):
    review = {"status": Standing.NEEDS_REVIEW, "review": (Concern(reason=NOISE),)}
    noisy = row("engine", NOISE, {"sub": f'">{NOISE}'}, name=NOISE, **review)
    page = viewer.show(
        index_page(NOISE, [*rows, noisy], notices=[Notice("Not graded", [NOISE])]), width=360
    )
    assert viewer.is_quiet and viewer.fits and page.locator("script, img").count() == 1
    for part in ("h1", ".queue", ".notices", ".mistakes", ".students"):
        assert SCRIPT in page.inner_text(part)


def test_a_class_of_a_thousand_stays_short_until_asked(viewer, rows):
    crowd = [changed(rows[n % 5], student=f"s{n}", name="") for n in range(1000)]
    page = viewer.show(index_page("hw", crowd))
    assert "200 It is empty." in " ".join(page.inner_text(".shared").split())
    assert page.evaluate("document.getElementById('scores').offsetTop") < 1000
    assert page.locator(".queue li").count() == 400 and len(listed(page)) == 100
    page.fill("#search", "s999")
    assert listed(page) == ["s999"]
    page.fill("#search", "s3")
    page.click("#all")
    assert len(listed(page)) == 111
    assert page.inner_text(":focus") == listed(page)[100]
    for _ in range(60):
        page.keyboard.press("Shift+Tab")
        assert page.locator(":focus").bounding_box()["y"] >= 40  # below the sticky headings


def test_a_class_with_no_marks_still_gets_a_page(rows):
    assert "0 submissions" in index_page("hw", [])
    assert "not graded" in index_page("hw", rows[-1:])
