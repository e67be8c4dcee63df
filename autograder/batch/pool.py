"""Sharing out tasks, with only a few in memory at a time however large the class."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from typing import NamedTuple

from autograder.batch.cores import count_cores
from autograder.batch.judges import Judges
from autograder.batch.tasks import ClassSettings, GradingTask, TaskOutcome


class Pool(NamedTuple):
    submit: Callable[[GradingTask], Future[TaskOutcome]]
    size: Callable[[], int]  # how many tasks can run at once; a cluster may grow

    def finish(self, tasks: Iterable[GradingTask]) -> Iterator[tuple[GradingTask, TaskOutcome]]:
        """Each task with its outcome, as soon as it is done."""
        running: dict[Future[TaskOutcome], GradingTask] = {}

        def next_done() -> Iterator[tuple[GradingTask, TaskOutcome]]:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

        for task in tasks:
            running[self.submit(task)] = task
            if len(running) > 2 * self.size():  # one waiting for each that runs
                yield from next_done()
        while running:
            yield from next_done()


@contextmanager
def local_pool(terms: ClassSettings, jobs: int | None) -> Iterator[Pool]:
    size = jobs or count_cores()
    # The threads only wait for their judges, so closing those first frees them after Ctrl-C.
    with ThreadPoolExecutor(size) as threads, closing(Judges(terms)) as judges:
        yield Pool(lambda task: threads.submit(judges.carry_out, task), lambda: size)
