"""What the judge and a worker say to each other, and the pipes that carry it."""

from typing import IO, Any, Literal

from msgspec import Raw, Struct, msgpack

from .script import Patch
from .values import simplify

HEADER_BYTES = 8
GLUE_FILENAME = "<glue>"

StatementId = tuple[str, int]  # a module, and a position in it


class Message(Struct, tag=True, array_like=True, frozen=True):
    pass


# From the judge


class Replay(Struct, frozen=True):
    """Each statement is its code and the names that it binds."""

    module: str
    needed: list[tuple[bytes, tuple[str, ...]]]
    thorough: list[tuple[bytes, tuple[str, ...]]]


class Load(Message, frozen=True):
    modules: dict[str, list[bytes | None]]  # marshalled statements; None for one to skip
    files: dict[str, str]  # the file of each module that has statements
    packages: tuple[str, ...]
    homes: dict[str, str]
    filenames: frozenset[str]  # those that mark a frame as the student's
    glue: str
    forbidden: frozenset[str]
    absent: frozenset[str]  # the grader's own packages
    printed_characters: int
    message_characters: int
    replays: dict[str, Replay] = {}  # by test
    provided: frozenset[str] = frozenset()  # those of the `filenames` that are the instructor's


class RunScripts(Message, frozen=True):
    serial: int
    scripts: list[Raw]  # each a packed Script
    patches: tuple[Patch, ...]
    traced: bool  # then each outcome says what of the student's code ran
    one_by_one: bool  # or else the outcomes of quick cases may wait for each other


class Answer(Message, frozen=True):
    value: Any


# From a worker


class Frame(Struct, array_like=True, frozen=True):
    filename: str
    line: int
    function: str


class Raised(Struct, array_like=True, frozen=True):
    kind: Literal["raised", "forbidden", "undefined", "miscounted", "autodiff"]
    type: str
    message: str
    frame: Frame | None
    name: str = ""
    cause: str = ""
    count: int = 0
    callers: tuple[Frame, ...] = ()  # the student's own, outermost first
    is_out_of_memory: bool = False
    glue_line: int = 0  # the innermost one of the instructor's glue, if there is any


class Ready(Message, frozen=True):
    """The first message, sent before any student code has run."""

    pid: int


class Activity(Message, frozen=True):
    """Says which time limit applies from now on."""

    statement: StatementId | None = None
    importing: bool = False


class StackSample(Message, frozen=True):
    """Where slow code is, in case it has to be killed."""

    frame: Frame
    printed: str


class StatementFailed(Message, frozen=True):
    statement: StatementId
    raised: Raised


class Definitions(Message, frozen=True):
    """Sent after loading, and so before the worker has seen any case."""

    places: dict[str, Frame | None]


class Question(Message, frozen=True):
    value: Raw


class Outcome(Message, frozen=True):
    serial: int
    readings: list[float | msgpack.Ext]
    raised: Raised | None
    printed: str
    changed: list[tuple[str, str]]
    ran: list[Frame]
    autodiff: list[Raised] = []


class Done(Message, frozen=True):
    """Ends loading, or a batch."""


Request = Load | RunScripts | Answer
Report = Ready | Activity | StackSample | StatementFailed | Definitions | Question | Outcome | Done


# Between the judge and the fork server


class Setup(Message, frozen=True):
    confine: bool  # with Landlock and seccomp, as far as the system has them
    user: int | None  # to become
    readable: list[str]
    hidden: list[str]
    memory_bytes: int
    file_bytes: int
    open_files: int


class Fork(Message, frozen=True):
    """Comes with the worker's ends of two pipes. The answer is a process id."""

    scratch: str
    hidden: tuple[str, ...]  # besides those of the Setup


class Stop(Message, frozen=True):
    """The answer is an exit code."""

    pid: int


class TooLarge(ValueError):
    pass


class Channel:
    """Messages over a pair of byte streams, each after its length."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.incoming = incoming
        self.outgoing = outgoing
        self._encoder = msgpack.Encoder(enc_hook=simplify)

    def send(self, message: Message, flush: bool = True) -> None:
        data = self._encoder.encode(message)
        # In one write, which a buffered stream does not mix with another thread's.
        self.outgoing.write(len(data).to_bytes(HEADER_BYTES) + data)
        if flush:
            self.outgoing.flush()

    def receive(self, limit: int | None = None) -> bytes:
        size = int.from_bytes(self._read(HEADER_BYTES))
        if limit is not None and size > limit:
            raise TooLarge
        return self._read(size)

    def _read(self, size: int) -> bytes:
        data = self.incoming.read(size)
        if len(data) < size:
            raise EOFError
        return data
