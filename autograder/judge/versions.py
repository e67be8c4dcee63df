"""Load a submission and judge it. If marks are lost, see whether the loader's choices are why.

The loader skips statements, and it picks one of several files. Skipped statements are the
student's own code, so marks that they earn are given. Which file was meant is for a person to say.
"""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from autograder import limits
from autograder.judge.grading import judge_program, ungraded
from autograder.key.key import Key
from autograder.loading import Retry, Rival, UnreadableCode, Work, load_renamed, load_work
from autograder.result import Concern, Result, Standing, Status
from autograder.sandbox import Sandbox
from autograder.submission import Submission


def judge(key: Key, submission: Submission, sandbox: Sandbox, only: Sequence[str] = ()) -> Result:
    """Grade one submission on all the key's problems, or `only` on some."""
    try:
        if submission.unreadable:
            raise UnreadableCode(submission.unreadable)
        work = load_work(submission.files, key.needs, key.provided, key.course)
    except UnreadableCode as error:
        result = ungraded(key, submission, str(error), only)
        return replace(result, confinement=sandbox.isolation)
    return judge_work(key, submission, work, sandbox, only)


def judge_work(
    key: Key, submission: Submission, work: Work, sandbox: Sandbox, only: Sequence[str] = ()
) -> Result:
    """The same for code that is loaded already."""
    run = partial(judge_program, key, submission, sandbox=sandbox)
    result = run(work.program, only=only)
    if not only and not _failed(result):
        return result
    search = _Search(key, work, partial(run, diagnosed=False), result, is_whole=not only)
    try:
        search.try_skipped()
        search.try_rivals()
        search.try_lookalikes(submission)
    except UnreadableCode as error:
        search.ask(None, f"The grader could not try its other versions or skipped code. {error}")
    if search.program is not work.program:
        result = run(search.program, only=only)
    judged = {None, *(problem.name for problem in result.problems)}
    concerns = [each for each in search.concerns() if each.problem in judged]
    if not concerns:
        return result
    return replace(result, status=Standing.NEEDS_REVIEW, review=(*result.review, *concerns))


class _Search:
    """The best program so far, its result, and what a person should know of the others."""

    def __init__(
        self, key: Key, work: Work, run: partial[Result], first: Result, *, is_whole: bool
    ) -> None:
        self._key, self._work, self._run = key, work, run
        self._result = first if is_whole else None
        self._questions: dict[Concern, None] = {}
        self.program = work.program

    @property
    def result(self) -> Result:
        """Always on every problem, so that one gets the same mark alone as with the rest."""
        self._result = self._result or self._run(self.program)
        return self._result

    def ask(self, problem: str | None, reason: str) -> None:
        self._questions[Concern(problem=problem, reason=reason)] = None

    def concerns(self) -> list[Concern]:
        """No answer can raise a full mark."""
        failed = _failed(self.result) if self._questions else set()
        return [each for each in self._questions if failed and each.problem in {None, *failed}]

    def try_skipped(self) -> None:
        for retry in self._work.retries():
            if _failed(self.result):
                self._try(retry)
        for name, cell in self._work.unrunnable().items():
            place = cell.file + (f", cell {cell.cell}" if cell.cell else "")
            for problem in (problem for problem in self._key.problems if name in problem.needs):
                self.ask(problem.name, f"It may need a magic that cannot run here, in {place}.")

    def try_rivals(self) -> None:
        rivals = self._work.rivals
        if not rivals or not _failed(self.result):
            return
        for rival in rivals[: limits.RIVALS]:
            self._compare(rival)
        if untried := rivals[limits.RIVALS :]:
            self.ask(
                None,
                f"{len(rivals)} other files hold different versions of the work, and only "
                f"{limits.RIVALS} were tried. One of the rest is {untried[0].path}.",
            )

    def try_lookalikes(self, submission: Submission) -> None:
        """A person decides if a misspelt name counts, and need not mark its code to do so."""
        key, meant = self._key, self.program.lookalikes
        if not meant:
            return
        program = load_renamed(submission.files, key.needs, key.provided, key.course, meant)
        if (score := _score(self._run(program))) > _score(self.result):
            renamed = ", ".join(f"{typed} for {name}" for name, typed in meant.items())
            self.ask(None, f"With {renamed}, it would earn {score:g} points in all.")

    def _try(self, retry: Retry) -> None:
        before, after = self.result, self._run(retry.program)
        gains, losses = _gains(before, after), _gains(after, before)
        if gains and not losses:
            self.program, self._result = retry.program, after
            return
        places = "; ".join(retry.places[:3]) + ("; ..." if retry.places[3:] else "")
        for problem in sorted(gains):
            self.ask(
                problem,
                f"Running the skipped code raises this score, but lowers another: {places}.",
            )
        for problem in sorted(_in_doubt(after) - _in_doubt(before)) if retry.is_likely else ():
            self.ask(
                problem, f"It may depend on code that cannot run on the grading machine: {places}."
            )

    def _compare(self, rival: Rival) -> None:
        """Try all of its names, and then only those of the problems where it does better."""
        names, score = list(rival.versions), _score(self.result)
        other = self._run(self._work.program_with(rival, names))
        if self._at_best(other) <= score:
            better = _gains(self.result, other) | (_in_doubt(other) & _failed(self.result))
            needs = {
                name
                for problem in self._key.problems
                if problem.name in better
                for name in problem.needs
            }
            if needs.isdisjoint(names) or needs.issuperset(names):
                return
            names = [name for name in names if name in needs]
            other = self._run(self._work.program_with(rival, names))
        if self._at_best(other) > score:
            graded = " and ".join(dict.fromkeys(self._work.chosen[n].module.path for n in names))
            outcome = f"would earn {_score(other):g}"
            if _score(other) <= score:
                outcome = "could not be fully tested, and may earn more"
            self.ask(
                None,
                f"There are different versions of {', '.join(names)}. The one in {graded} was "
                f"graded, for {score:g} points in all. The one in {rival.path} {outcome}.",
            )

    def _at_best(self, other: Result) -> float:
        """With full marks where it alone is in doubt. A shared doubt is in review already."""
        doubted = _in_doubt(other) - _in_doubt(self.result)
        scores = (each.max_score if each.name in doubted else each.score for each in other.problems)
        return round(sum(scores), 4)


def _score(result: Result) -> float:
    return result.score or 0.0


def _failed(result: Result) -> set[str]:
    judged = (each for each in result.problems if each.status is not Status.UNMARKED)
    return {problem.name for problem in judged if problem.score < problem.max_score}


def _gains(before: Result, after: Result) -> set[str]:
    pairs = zip(before.problems, after.problems, strict=True)
    return {old.name for old, new in pairs if new.score > old.score}


def _in_doubt(result: Result) -> set[str]:
    """The problems that lost marks for what may be no fault of the code, such as a library."""
    doubted = {concern.problem for concern in result.review} & _failed(result)
    return {p.name for p in result.problems if p.name in doubted and p.status is not Status.BLOCKED}
