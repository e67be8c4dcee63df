"""The class's rule for late work. It is kept in the output folder, with who was late."""

import math
import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct, field

from autograder.batch.adjustments import AdjustmentRow
from autograder.batch.folder import ADJUSTMENTS, OutputFolder, Stored
from autograder.errors import UserError
from autograder.lms import Download, Entry, Platform
from autograder.report.notice import Notice
from autograder.report.text import counted, points

LATE = "late.json"
_RULE = re.compile(r"-?(?P<size>\d+(?:[.,]\d+)?) *(?P<percent>%)? *(?P<daily>(?:/|per|a) *day)?")
_DATE_ALONE = re.compile(r"\d{4}-?\d\d-?\d\d")


class LateRule(Struct, frozen=True, kw_only=True):
    size: float  # in points, or as a share of the points possible
    is_share: bool
    is_daily: bool

    def __str__(self) -> str:
        unit = "%" if self.is_share else " point" if self.size == 1 else " points"
        size = points(100 * self.size if self.is_share else self.size)
        return f"{size}{unit}{' a day' if self.is_daily else ''}"


class Lateness(Stored, frozen=True, kw_only=True):
    rule: LateRule | None = None
    due: datetime | None = None  # None where the platform itself says who was late
    days: dict[str, int] = field(default_factory=dict)  # for each late student; 1 on Canvas
    untimed: tuple[str, ...] = ()  # those whose time is not known

    def penalties(self, out_of: float) -> Iterator[tuple[str, AdjustmentRow]]:
        """Each late student's change to the total."""
        if (rule := self.rule) is None:
            return
        for student, days in self.days.items():
            how_late = f"{counted(days, 'day')} late" if self.due else "late"
            penalty = AdjustmentRow(
                problem=None,
                score=-rule.size * (days if rule.is_daily else 1),
                is_relative=True,
                is_share=rule.is_share,
                is_late_rule=True,
                out_of=out_of,
                reason=f"it came {how_late}, and late work loses {rule}.",
            )
            yield student, penalty

    def notices(self) -> Iterator[Notice]:
        if self.rule:
            due = f", after {self.due.isoformat(' ', 'minutes')}" if self.due else ""
            late = counted(len(self.days), "submission")
            yield Notice("Late work loses", [f"{self.rule}{due} ({late})"])
            yield Notice("Counted as on time, because their time is unknown", self.untimed)


def stored_lateness(folder: OutputFolder) -> Lateness:
    advice = "Delete it, and run `grade` with --late again."
    return folder.load_whole(LATE, Lateness, advice) or Lateness()


def lateness_for_run(
    folder: OutputFolder, download: Download, late: str | None, due: str | None
) -> Lateness:
    """An option that is not given stays as it was in the folder's last run."""
    before = stored_lateness(folder)
    rule = before.rule if late is None else _read_rule(late)
    if rule is None:
        if due:
            raise UserError("--due is the deadline of the late rule. Give --late too.")
        return Lateness()
    deadline = _read_deadline(due) if due else before.due
    entries = download.entries
    if download.platform is Platform.CANVAS:
        if rule.is_daily or deadline:
            raise UserError(
                "Canvas's download says who was late, but not when. "
                "Give a flat rule, such as --late 10%, and no --due."
            )
        return Lateness(rule=rule, days={entry.student: 1 for entry in entries if entry.late})
    if not any(entry.time for entry in entries):
        raise UserError(
            "this download does not say who was late. Give --late none, "
            f"and a change in {ADJUSTMENTS} for each late student."
        )
    if deadline is None:
        raise UserError('the late rule needs a deadline. Give one, as in --due "2030-01-15 23:59".')
    return Lateness(
        rule=rule,
        due=deadline,
        days={each.student: days for each in entries if (days := _days_late(each, deadline))},
        untimed=tuple(entry.student for entry in entries if not entry.time),
    )


def _read_rule(text: str) -> LateRule | None:
    if text.lower() == "none":
        return None
    if found := _RULE.fullmatch(text.strip().lower()):
        size, is_share = float(found["size"].replace(",", ".")), bool(found["percent"])
        if not is_share or size <= 100:
            size = size / 100 if is_share else size
            return LateRule(size=size, is_share=is_share, is_daily=bool(found["daily"]))
    raise UserError(f"--late is {text!r}. Give what late work loses: 2, 10%, 10%/day or none.")


def _read_deadline(text: str) -> datetime:
    try:
        return datetime.fromisoformat(f"{text} 23:59" if _DATE_ALONE.fullmatch(text) else text)
    except ValueError:
        raise UserError(
            f'--due is {text!r}. Write it as "2030-01-15 23:59" or "2030-01-15 23:59-08:00".'
        ) from None


def _days_late(entry: Entry, deadline: datetime) -> int:
    """Each day that has begun counts. The deadline's own minute is still on time."""
    if entry.time is None:
        return 0
    if entry.time.tzinfo is None:  # the platform shows the course's own clock
        deadline = deadline.replace(tzinfo=None)
    elif deadline.tzinfo is None:  # this computer's zone need not be the course's
        raise UserError(
            "this download's times have a time zone, so --due needs one too. "
            f'Add your offset from UTC, as in --due "{deadline:%Y-%m-%d %H:%M}-08:00".'
        )
    delay = entry.time.replace(second=0, microsecond=0) - deadline
    return max(0, math.ceil(delay / timedelta(days=1)))
