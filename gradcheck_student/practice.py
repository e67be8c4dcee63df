"""One pytest run on an assignment: a test for each problem, and a score at the end."""

from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from gradcheck_student.child import CannotCheck, Child
from gradcheck_student.selection import Selection, node_id, select


class Practice:
    def __init__(self, config: pytest.Config, work: Selection, *, explores: bool) -> None:
        self.config, self.work, self.explores = config, work, explores
        self.problems: list[str] = []
        self.selected: list[str] = []
        self.closing_lines: list[str] = []
        self.explained: set[str] = set()  # blockers whose failure has been shown elsewhere
        self.child = Child()
        config.add_cleanup(self.child.close)
        # On a CI server, pytest's summary would print every explanation a second time.
        config.option.force_short_summary = True

    @cached_property
    def verdicts(self) -> dict[str, Any]:
        """All problems are judged together, when the first of them is run."""
        try:
            return dict(self._ask("verdicts"))
        except CannotCheck as error:
            failed = {"text": f"Cannot check this: {error}", "properties": {"status": "error"}}
            return {"problems": dict.fromkeys(self.problems, failed), "closing_lines": []}

    def explanation(self, item: pytest.Item) -> str:
        """A blocker's failure is shown once: in its own test if that is sure to run, else here."""
        problems = self.verdicts["problems"]
        text, cause = str(problems[item.name]["text"]), problems[item.name].get("cause")
        running = {each.name for each in item.session.items if isinstance(each, ProblemItem)}
        has_own_test = cause in running and not self.config.option.maxfail
        if cause is None or has_own_test or cause in self.explained:
            return text
        self.explained.add(cause)
        return f"{text}\n\n{problems[cause]['text']}"

    @pytest.hookimpl(
        tryfirst=True
    )  # so that a typing error is reported before xdist starts its workers
    def pytest_sessionstart(self) -> None:
        try:
            self.problems = self._ask("problem_names")
        except CannotCheck as error:
            raise pytest.UsageError(str(error)) from None
        self.selected = select(self.config, self.work, self.problems)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session) and self.selected:
            # `-k` matches a parent's name too, and `-k exp` must not match all of "export.ipynb".
            problems = ProblemCollector.from_parent(
                collector, name="", path=self.work.label, nodeid=node_id(self.config, self.work)
            )
            problems.practice = self
            report.result.insert(0, problems)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, ProblemItem) and report.when == "call":
            # Reports are all that xdist's workers send back.
            vars(report)["gradcheck_closing_lines"] = self.verdicts["closing_lines"]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.closing_lines = getattr(report, "gradcheck_closing_lines", self.closing_lines)

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # outermost, so the score is the last line
    def pytest_sessionfinish(self, exitstatus: int) -> Generator[None]:
        yield
        terminal = self.config.pluginmanager.get_plugin("terminalreporter")
        if terminal is None or hasattr(self.config, "workerinput") or not self.closing_lines:
            return
        # `-x` under xdist also counts as an interruption, but leaves failures to explore.
        was_interrupted = (
            exitstatus == pytest.ExitCode.INTERRUPTED and not self.config.option.maxfail
        )
        if self.explores and not was_interrupted:
            terminal.write_sep("-", "exploring fresh graphs")
            terminal.write_line(self._explore())
            terminal.write_line("")
        for line in self.closing_lines:
            terminal.write_line(line, bold=line is self.closing_lines[-1])

    def _explore(self) -> str:
        try:
            return str(self._ask("explore", seed=self.config.getoption("hypothesis_seed", None)))
        except CannotCheck as error:
            return f"Cannot explore: {error}"

    def _ask(self, question: str, **more: Any) -> Any:
        submission = str(self.work.submission)
        return self.child.ask(
            question, assignment=self.work.assignment, submission=submission, **more
        )


class ProblemCollector(pytest.Collector):
    practice: Practice

    def collect(self) -> Iterator["ProblemItem"]:
        for name in self.practice.selected:
            yield ProblemItem.from_parent(self, name=name)


class NotCorrect(Exception):
    """Its message is the explanation for the student."""


class ProblemItem(pytest.Item):
    parent: ProblemCollector

    def runtest(self) -> None:
        verdict = self.parent.practice.verdicts["problems"][self.name]
        self.user_properties += verdict["properties"].items()
        if verdict["properties"]["status"] == "unmarked":
            pytest.skip(verdict["text"])
        if verdict["properties"]["status"] != "correct":
            raise NotCorrect(self.parent.practice.explanation(self))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, NotCorrect):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
