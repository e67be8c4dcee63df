"""From a download to the upload file, by keyboard, in a real browser."""

import shutil

import lms_downloads as lms
import pytest
from marking import PEOPLE, Marker, course_in, marking
from report_browser import chromium
from small_course import Course


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("marking")
    course_in(root).grade("--gradebook", root / "gradebook.csv")
    return root


@pytest.fixture
def course(graded_once, tmp_path):
    shutil.copytree(graded_once, tmp_path, dirs_exist_ok=True)
    return course_in(tmp_path)


def number_of(marker: Marker, student):
    pages = {n: marker.ask(f"answer/why/{n}?names=1").text for n in range(1, 5)}
    return next(n for n, text in pages.items() if f"<small>{student}</small>" in text)


def test_a_class_goes_from_download_to_upload(course: Course):
    assert len(course.read("upload.csv").splitlines()) == 1
    with marking(course.out) as marker, chromium() as browser:
        page, complaints = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))

        def press(*keys):
            """The last key leads to another page."""
            for key in keys[:-1]:
                page.keyboard.press(key) if key == "Enter" else page.keyboard.type(key)
            with page.expect_navigation():
                page.keyboard.press(keys[-1])
            assert page.title() != "ran"
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

        page.goto(marker.address)
        press("q")
        assert "until square is fixed" in page.inner_text(".notice")
        press("a")
        assert "absent_library" in page.inner_text(".code .faulty")
        assert PEOPLE[2].last in page.inner_text("h1")  # as the gradebook spells it
        press("g")
        press("s", "1", "Enter", "We lack that library", "Enter")
        press("q")
        while "4105" not in page.inner_text("h1"):
            press("a")
        press("s", "5", "Enter", "From the copy sent later", "Enter")
        assert "No code to review" in page.inner_text("main")
        assert marker.scores() == {"4105": "5"}

        press("w")
        for _ in range(4):
            answer = page.inner_text(".answer")
            assert not any(
                x.id in page.inner_text("body") or x.last in page.content() for x in PEOPLE
            )
            if "on all paths" in answer:
                press("a")
            elif "It is the chain rule" in answer:
                press("1", "Enter")
            elif "I do not know" in answer:
                press("0")
            else:
                assert page.evaluate("document.querySelector('.answer img').naturalWidth") == 90
                press("2", "c", "Say it in words", "Enter")
        assert "4 of 4 marked" in page.inner_text("main")
        page.fill("[name=points-0]", "2.5")
        press("Enter")

        page.goto(marker.address)
        with page.expect_download() as download:
            page.click("text=upload.csv")
        upload = download.value.path().read_bytes()
    grades = {"4101": "15.50", "4102": "10.50", "4103": "8.00", "4104": "7.00", "4105": "5.00"}
    assert upload == lms.canvas_upload(PEOPLE, grades, "small")
    assert complaints == []
    assert "Names the chain rule (+2.5)" in course.read("feedback/4102.html")
    assert "Say it in words" in course.read("feedback/4103.html")
    assert "Changed since" not in course.grade("--gradebook", course.out.parent / "gradebook.csv")
    assert (course.out / "upload.csv").read_bytes() == upload


def test_a_written_mark_is_never_guessed_replaced_unseen_or_kept_for_another_answer(course):
    with marking(course.out) as marker:
        first, second = (f"answer/why/{number_of(marker, x)}" for x in ("4101", "4102"))
        for student in ("4101", "4102"):
            marker.save(f"review?student={student}", do="accept")
        assert "Tick an item" in marker.save(first, do="save").text
        assert marker.scores() == {}

        stale = {"seen": marker.ask(first).seen, "do": "none", "comment": "My words"}
        marker.save(first, item=0, comment="Add the paths")
        reply = marker.ask(first, stale)
        assert reply.status == 409 and 'value="My words"' in reply.text
        assert '<option value="Add the paths">' in marker.ask(second).text
        marker.save(second, score="2")
        assert marker.scores() == {"4101": "15", "4102": "10"}

        for path in course.submissions.iterdir():
            text = path.read_text().replace("SLOPE", "K").replace("It is the", "It is not the")
            path.write_text(text)
        course.adjust()
        course.grade()
        assert marker.scores() == {"4101": "15"}
        assert "changed since it was marked" in marker.ask(second).text

        course.adjust("4102,why,1,Marked on paper", "4102,test_square,,It stands")
        assert "4102,graded,9,16,2,6,0,1" in marker.ask("files/grades.csv").text
        assert "2 of 4 marked" in marker.ask("").text
        for path in course.submissions.glob("*_4102_*"):
            path.write_text(path.read_text().replace("It is not", "It may be"))
        course.grade()
        assert "1 of 4 marked" in marker.ask("").text

    marks = course.out / "written-marks.json"
    marks.write_text(marks.read_text()[:-5])
    assert "written-marks.json is damaged" in course.attempt().refusal()
