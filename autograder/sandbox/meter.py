"""Measures a worker from outside, where the student's own clocks count for nothing."""

from contextlib import suppress

import psutil

from autograder.limits import MB, THREADS
from autograder.sandbox.reply import Fault
from autograder.sandbox.settings import Limits
from autograder.sandbox.worker.protocol import Activity, StatementId

TICK_SECONDS = 0.05


class Meter:
    """Each tick charges the CPU time since the last one to whatever the worker says it is doing.

    A worker can lie about that, but the accounts for loading and importing are never refilled.
    """

    def __init__(self, pid: int, limits: Limits) -> None:
        self.activity = Activity()
        self.is_running = False  # between batches no time is charged
        self.judge_was_busy = False  # waiting for the judge is not idling
        self.spent_before = 0.0  # CPU time, by this submission's earlier workers
        self._process = psutil.Process(pid)
        self._limits = limits
        self._memory_at_start = self._process.memory_info().rss  # a framework's is not charged
        self._allowed = {
            "case": limits.call_seconds,
            "statement": limits.statement_seconds,
            "load": limits.load_seconds,
            "import": limits.import_seconds,
        }
        self._spent = dict.fromkeys([*self._allowed, "idle"], 0.0)
        self._statement: StatementId | None = None
        self._cpu = 0.0

    @property
    def spent_in_all(self) -> float:
        return self.spent_before + self._cpu

    @property
    def is_exhausted(self) -> bool:
        return self.spent_in_all > self._limits.total_seconds

    def start_batch(self, case_seconds: float | None = None) -> None:
        self._allowed["case"] = case_seconds or self._limits.call_seconds
        self.activity = Activity()
        self._spent["idle"] = self._spent["case"] = 0
        self.is_running = True

    def start_case(self) -> None:
        self._spent["case"] = 0

    def switch(self, activity: Activity) -> None:
        self.activity = activity
        if activity.statement not in (None, self._statement):
            self._statement = activity.statement
            self._spent["statement"] = 0

    def tick(self) -> Fault | None:
        """The limit that the worker has passed, if any."""
        with suppress(psutil.NoSuchProcess), self._process.oneshot():
            return self._check_size() or self._check_time()
        return None

    def _check_size(self) -> Fault | None:
        if self._process.memory_info().rss - self._memory_at_start > self._limits.memory_bytes:
            megabytes = self._limits.memory_bytes // MB
            message = f"it used more than {megabytes} MB of memory"
            return Fault(kind="died", message=message, is_out_of_memory=True)
        if self._process.num_threads() > THREADS:
            return Fault(kind="died", message=f"it started more than {THREADS} threads")
        return None

    def _check_time(self) -> Fault | None:
        times = self._process.cpu_times()
        before, self._cpu = self._cpu, times.user + times.system
        if not self.is_running:
            return None
        if self.is_exhausted:
            limit = f"{self._limits.total_seconds:g} s of CPU time for the whole submission"
            return Fault(kind="timeout", message=limit, is_total=True)
        # After the grader itself was held up, the time may belong to many cases not yet read.
        used = min(self._cpu - before, 2 * TICK_SECONDS)
        for account in self._accounts():
            self._spent[account] += used
            if self._spent[account] > self._allowed[account]:
                return Fault(kind="timeout", message=f"{self._allowed[account]:g} s of CPU time")
        return self._check_idling(max(TICK_SECONDS - used, 0))

    def _accounts(self) -> tuple[str, ...]:
        if self.activity.importing:
            return ("import",)
        return ("case",) if self.activity.statement is None else ("statement", "load")

    def _check_idling(self, unused: float) -> Fault | None:
        excused, self.judge_was_busy = self.judge_was_busy, False
        if excused or self._wants_a_core():
            return None
        account = "import" if self.activity.importing else "idle"  # a slow disk is not sleeping
        self._spent[account] += unused
        if self._spent["idle"] > self._limits.idle_seconds:
            return Fault(kind="timeout", message=f"{self._limits.idle_seconds:g} s of waiting")
        return None

    def _wants_a_core(self) -> bool:
        if not psutil.LINUX:  # other systems call a sleeping process "running" too
            return False
        if self._process.status() == psutil.STATUS_RUNNING:  # of its main thread
            return True
        threads = (psutil.Process(thread.id) for thread in self._process.threads())
        with suppress(psutil.Error):
            return any(thread.status() == psutil.STATUS_RUNNING for thread in threads)
        return False
