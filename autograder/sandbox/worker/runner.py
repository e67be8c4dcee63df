"""A worker's life: load one submission, then run batches of cases until the judge hangs up."""

import os
import random
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import Any, NoReturn

import numpy.random
from msgspec import Raw, msgpack

from . import frameworks, patches, protocol
from .failures import Describer
from .glue import LoadedGlue
from .host import Host
from .interpreter import Interpreter
from .modules import StudentModules, guard_imports
from .progress import Printed, Progress
from .scratch import enter_scratch, remove_folder
from .script import Script
from .values import pack, read_extension

FLUSH_SECONDS = 0.02

_requests = msgpack.Decoder(protocol.Request, ext_hook=read_extension)
_scripts = msgpack.Decoder(Script, ext_hook=read_extension)


def main() -> NoReturn:
    """Serve as a fresh interpreter, talking over standard input and output."""
    incoming, outgoing = os.dup(0), os.dup(1)
    scratch = Path.cwd()
    enter_scratch(scratch)

    def clear_up() -> None:
        os.chdir(scratch.parent)  # Windows cannot remove the current folder
        remove_folder(scratch)

    serve(incoming, outgoing, when_abandoned=clear_up)


def serve(incoming: int, outgoing: int, when_abandoned: Callable[[], None]) -> NoReturn:
    _disconnect(0, 1, 2)
    warnings.simplefilter("ignore")
    sys.dont_write_bytecode = True
    _seed_randomness()
    try:
        Worker(JudgeConnection(incoming, outgoing, when_abandoned)).run()
    finally:
        os._exit(1)  # without waiting for the student's threads or exit handlers


def _seed_randomness() -> None:
    random.seed(0)
    numpy.random.seed(0)
    frameworks.current.seed(0)
    # This is where default_rng() turns for a seed when it is given none.
    vars(numpy.random.bit_generator)["randbits"] = random.Random(0).getrandbits


def _disconnect(*descriptors: int) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor)
    os.close(nowhere)


class JudgeConnection:
    """The other end of the pipes. When it is gone, so is the reason to live."""

    def __init__(self, incoming: int, outgoing: int, when_abandoned: Callable[[], None]) -> None:
        self._channel = protocol.Channel(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb"))
        self._when_abandoned = when_abandoned
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._disown)
        self.send(protocol.Ready(os.getpid()))

    def send(self, message: protocol.Message, flush: bool = True) -> None:
        try:
            self._channel.send(message, flush)
        except OSError:
            self._leave()

    def receive(self) -> Any:
        try:
            return _requests.decode(self._channel.receive())
        except EOFError:
            self._leave()

    def ask(self, value: object) -> Any:
        self.send(protocol.Question(Raw(pack(frameworks.current.to_numpy(value)))))
        return frameworks.current.to_student(self.receive().value)

    def _disown(self) -> None:
        """A copy made by the student's fork() must not speak, nor hold the pipes open."""
        _disconnect(self._channel.incoming.fileno(), self._channel.outgoing.fileno())
        self._when_abandoned = lambda: None

    def _leave(self) -> NoReturn:
        self._when_abandoned()
        os._exit(1)


class Worker:
    def __init__(self, judge: JudgeConnection) -> None:
        load: protocol.Load = judge.receive()
        self._judge = judge
        self._describer = Describer(load)
        self._printed = Printed(load.printed_characters)
        self._progress = Progress(judge.send, self._describer, self._printed)
        self._autodiff: dict[str, protocol.Raised] = {}  # by provided function, or else by ""
        frameworks.current.watch_autodiff(self._note_autodiff)
        guard_imports(load, self._progress)

        self._progress.busy = True
        self._printed.start()
        modules = StudentModules(load, self._run_statement)
        modules.import_homes()
        self._glue = LoadedGlue(load.glue, modules)
        self._host = Host(load, modules, self._glue, judge.ask)
        judge.send(protocol.Definitions(self._host.definitions()), flush=False)

    def run(self) -> NoReturn:
        while True:
            self._progress.busy = False
            self._judge.send(protocol.Done())
            batch: protocol.RunScripts = self._judge.receive()
            self._progress.busy = True
            due = 0.0
            for script in batch.scripts:
                outcome = self._run_case(batch, _scripts.decode(script))
                # Waking the judge costs more than a small case does.
                if flush := batch.one_by_one or monotonic() > due:
                    due = monotonic() + FLUSH_SECONDS
                self._judge.send(outcome, flush)

    def _run_statement(self, statement: protocol.StatementId, run: Callable[[], None]) -> None:
        with self._progress.during(protocol.Activity(statement)):
            try:
                run()
            except BaseException as error:
                raised = self._describer.describe(error)
                self._judge.send(protocol.StatementFailed(statement, raised))

    def _note_autodiff(self) -> None:
        """The judge knows which provided functions may differentiate. The student's never may."""
        if "" not in self._autodiff:
            stack = list(traceback.walk_stack(sys._getframe()))
            if use := self._describer.describe_autodiff(stack):
                self._autodiff.setdefault(use.message, use)

    def _run_case(self, batch: protocol.RunScripts, script: Script) -> protocol.Outcome:
        self._printed.start()
        self._autodiff = {}
        interpreter, raised = Interpreter(self._host, script), None
        ran: list[protocol.Frame] = []
        try:
            with ExitStack() as undo:
                for patch in (*script.patches, *batch.patches):
                    patches.apply(patch, interpreter, undo)
                if batch.traced:
                    undo.enter_context(self._host.tracing(ran))
                interpreter.run()
        except BaseException as error:
            raised = self._describer.describe(self._glue.cause(error))
        readings, printed = interpreter.readings, self._printed.text()
        autodiff = list(self._autodiff.values())
        return protocol.Outcome(
            batch.serial, readings, raised, printed, interpreter.changed, ran, autodiff
        )
