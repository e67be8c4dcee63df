"""One submission, loaded and ready for calls. It reloads itself after a kill."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

from msgspec import Raw, convert, msgpack, structs

from autograder import limits
from autograder.program import Program, Statement
from autograder.sandbox.installation import OUR_PACKAGES
from autograder.sandbox.process import MALFORMED, OVERSIZED, Ended, Process, WorkerLost
from autograder.sandbox.reply import Fault, Reply
from autograder.sandbox.worker import protocol
from autograder.sandbox.worker.protocol import Frame, Raised, StatementId
from autograder.sandbox.worker.script import Patch, Script
from autograder.sandbox.worker.values import PACKED, Absent, Unpacker, pack, simplify

Answerer = Callable[[Any], Any]
T = TypeVar("T")


def encoded(script: Script) -> Raw:
    return Raw(msgpack.encode(script, enc_hook=simplify))


class Session:
    def __init__(
        self,
        start: Callable[[], Process],
        program: Program,
        glue: str,
        forbidden: Sequence[str],
        framework: str,
    ) -> None:
        self.framework = framework
        self.definitions: dict[str, Frame | None] = {}  # "function" and "Class.method"
        self._start = start
        self._program = program
        self._glue = program.glue or glue
        self._forbidden = frozenset(forbidden)
        self._process: Process | None = None
        self._serial = 0
        self._case_seconds: float | None = None  # in place of the usual limit
        self._cpu_seconds = 0.0  # of the workers that have ended
        self._samples: deque[protocol.StackSample] = deque(maxlen=2)  # of the current activity
        self._faults: dict[StatementId, Fault] = {}
        self._fatal: set[StatementId] = set()  # skipped on reload
        self._unloadable: Fault | None = None
        _tried_twice(self._load)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()
            self._cpu_seconds = process.meter.spent_in_all

    @property
    def has_given_up(self) -> bool:
        """The work cannot be loaded, or has used up its time, so every case now fails."""
        return self._unloadable is not None

    @property
    def load_faults(self) -> list[tuple[Statement, Fault]]:
        """The top-level statements that have failed so far."""
        modules = self._program.modules
        return [(modules[name][index], fault) for (name, index), fault in self._faults.items()]

    def run(
        self,
        scripts: Sequence[Raw],
        patches: Sequence[Patch] = (),
        answer: Answerer | None = None,
        traced: bool = False,
        seconds: float | None = None,
    ) -> list[Reply]:
        """Run each `encoded` script. A timeout or a death ends the batch: its reply is the last."""
        if not scripts:
            return []
        self._case_seconds = seconds
        batch = protocol.RunScripts(0, list(scripts), tuple(patches), traced, one_by_one=False)
        replies = _tried_twice(lambda: self._run_batch(batch, answer))
        fault, answered = replies[-1].fault, len(replies) - 1
        # The first outcome is sent at once, and none comes after the last.
        if fault and 0 < answered < len(scripts) - 1 and self._may_have_lost_outcomes(fault):
            rest = structs.replace(batch, scripts=batch.scripts[answered:], one_by_one=True)
            return replies[:answered] + _tried_twice(lambda: self._run_batch(rest, answer))
        return replies

    def _may_have_lost_outcomes(self, fault: Fault) -> bool:
        """Quick cases' outcomes wait for each other, and die with the worker in a later case."""
        was_slow = len(self._samples) > 1  # one sample alone can catch a quick case
        return fault.is_fatal and not was_slow and fault not in (MALFORMED, OVERSIZED)

    def _load(self) -> None:
        """Start a worker, and again without any statement that hangs or kills it."""
        while self._process is None and self._unloadable is None:
            self._process = process = self._start()
            self._faults = {at: fault for at, fault in self._faults.items() if at in self._fatal}
            process.meter.spent_before = self._cpu_seconds
            try:
                self._begin(process, self._load_request())
                definitions = self._next_report(process)
                if not isinstance(definitions, protocol.Definitions):
                    raise process.end(MALFORMED)
                self.definitions = definitions.places
                self._finish(process)
            except Ended as ended:
                skipped = len(self._fatal)
                fault = self._handle_worker_exit(process, ended.fault)
                if len(self._fatal) == skipped:
                    self._unloadable = fault
            except BaseException:
                self.close()
                raise

    def _load_request(self) -> protocol.Load:
        program = self._program
        return protocol.Load(
            modules={
                name: [
                    None if (name, index) in self._fatal else statement.code
                    for index, statement in enumerate(statements)
                ]
                for name, statements in program.modules.items()
            },
            files={name: body[0].location.file for name, body in program.modules.items() if body},
            packages=program.packages,
            homes=program.homes,
            filenames=frozenset(program.sources),
            provided=program.provided,
            glue=self._glue,
            forbidden=self._forbidden,
            absent=frozenset(OUR_PACKAGES),
            printed_characters=limits.PRINTED_CHARACTERS,
            message_characters=limits.MESSAGE_CHARACTERS,
            replays={
                name: protocol.Replay(each.module, _sent(each.needed), _sent(each.thorough))
                for name, each in program.replays.items()
            },
        )

    def _run_batch(self, batch: protocol.RunScripts, answer: Answerer | None) -> list[Reply]:
        self._load()
        process = self._process
        if process is None:
            return [Reply(fault=self._unloadable)]
        self._serial += 1
        unpacker = Unpacker(limits.BATCH_ITEMS)
        replies: list[Reply] = []
        try:
            self._begin(process, structs.replace(batch, serial=self._serial))
            while len(replies) < len(batch.scripts):
                replies.append(self._await_reply(process, unpacker, answer))
            self._finish(process)
        except Ended as ended:
            printed = self._samples[-1].printed if self._samples else ""
            fault = self._handle_worker_exit(process, ended.fault)
            # If every case was answered, the last one takes the blame for what followed.
            replies[len(batch.scripts) - 1 :] = []
            replies.append(Reply(fault=fault, printed=printed[: limits.PRINTED_CHARACTERS]))
        except BaseException:
            self.close()  # its unread replies must not be taken for the next batch's
            raise
        return replies

    def _begin(self, process: Process, request: protocol.Message) -> None:
        self._samples.clear()
        process.bytes_received = 0
        process.meter.start_batch(self._case_seconds)
        process.send(request)

    def _finish(self, process: Process) -> None:
        if not isinstance(self._next_report(process), protocol.Done):
            raise process.end(MALFORMED)
        process.meter.is_running = False
        process.check_scratch()

    def _await_reply(self, process: Process, unpacker: Unpacker, answer: Answerer | None) -> Reply:
        for _ in range(limits.QUESTIONS + 1):
            report = self._next_report(process)
            if isinstance(report, protocol.Outcome) and report.serial == self._serial:
                process.meter.start_case()
                self._samples.clear()
                return self._reply(process, report, unpacker)
            if not isinstance(report, protocol.Question) or answer is None:
                break
            try:
                response = answer(Unpacker(limits.BATCH_ITEMS).unpack(report.value))
            except Exception:  # the question came from the student's process
                break
            process.meter.judge_was_busy = True
            process.send(protocol.Answer(Raw(pack(response))))
        raise process.end(MALFORMED)

    def _reply(self, process: Process, outcome: protocol.Outcome, unpacker: Unpacker) -> Reply:
        readings: list[Any] = outcome.readings
        try:
            unpacker.admit(len(readings))
            if msgpack.Ext in map(type, readings):
                readings = [x if type(x) is float else _read(x, unpacker) for x in readings]
        except ValueError:
            raise process.end(MALFORMED) from None
        return Reply(
            readings=readings,
            fault=self._fault(outcome.raised) if outcome.raised else None,
            printed=outcome.printed[: limits.PRINTED_CHARACTERS],
            changed=outcome.changed,
            ran=outcome.ran,
            autodiff=[*map(self._fault, outcome.autodiff)],
        )

    def _next_report(self, process: Process) -> protocol.Report:
        """The next message that is more than news of the worker's progress."""
        while True:
            report = process.receive()
            if process.bytes_received > limits.BATCH_BYTES:
                raise process.end(OVERSIZED)
            if isinstance(report, protocol.Outcome):
                return report
            if isinstance(report, protocol.StackSample):
                self._samples.append(report)
            elif isinstance(report, protocol.Activity) and self._exists(report.statement):
                self._samples.clear()
                process.meter.switch(report)
            elif isinstance(report, protocol.StatementFailed) and self._exists(report.statement):
                self._faults[report.statement] = self._fault(report.raised)
            else:
                return report

    def _exists(self, statement: StatementId | None) -> bool:
        if statement is None:
            return True
        module, index = statement
        return 0 <= index < len(self._program.modules.get(module, ()))

    def _handle_worker_exit(self, process: Process, fault: Fault) -> Fault:
        """Clear up after a dead worker, and put its end down to a line if we can."""
        self.close()
        if process.meter.is_exhausted:
            self._unloadable = fault
        if fault.kind == "timeout" and self._samples:
            fault = self._located(fault, self._samples[-1].frame)
        if statement := process.meter.activity.statement:
            module, index = statement
            location = fault.location or self._program.modules[module][index].location
            self._faults[statement] = fault = structs.replace(fault, location=location)
            self._fatal.add(statement)
            if len(self._fatal) >= limits.FATAL_STATEMENTS:
                self._unloadable = fault
        return fault

    def _fault(self, raised: Raised) -> Fault:
        texts = {
            field: getattr(raised, field)[: limits.MESSAGE_CHARACTERS]
            for field in ("type", "message", "cause", "name")
        }
        callers = (
            self._program.locate(x.filename, x.line) for x in raised.callers[-limits.CALLERS :]
        )
        glue_lines = dict(enumerate(self._glue.split("\n"), start=1))
        fault = Fault(
            kind=raised.kind,
            glue_line=glue_lines.get(raised.glue_line, "").strip(),
            count=raised.count,
            is_out_of_memory=raised.is_out_of_memory,
            callers=tuple(filter(None, callers)),
            **texts,
        )
        return self._located(fault, raised.frame)

    def _located(self, fault: Fault, frame: Frame | None) -> Fault:
        if frame is None:
            return fault
        location = self._program.locate(frame.filename, frame.line)
        function = frame.function[: limits.MESSAGE_CHARACTERS]
        return structs.replace(fault, location=location, function=function)


def _sent(statements: Sequence[Statement]) -> list[tuple[bytes, tuple[str, ...]]]:
    return [(statement.code, statement.binds) for statement in statements]


def _tried_twice(work: Callable[[], T]) -> T:
    """The second try gets a new fork server. A second loss is for the instructor to see."""
    try:
        return work()
    except WorkerLost:
        return work()


def _read(reading: Any, unpacker: Unpacker) -> Any:
    value = unpacker.unpack(reading.data)
    return value if reading.code == PACKED else Absent(*convert(value, tuple[str, tuple[str, ...]]))
