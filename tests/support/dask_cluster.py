"""A real Dask scheduler and two workers, on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from small_course import wait_until

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def dask_cluster(home):
    """The scheduler's address, its process, and those of the workers."""
    home.mkdir()
    contact = home / "scheduler.json"
    with ExitStack() as stack:

        def dask(name, *arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", contact]
            log = stack.enter_context((home / name).open("w"))
            process = subprocess.Popen([*command, *LOOPBACK], cwd=home, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        scheduler = dask("log", "scheduler", "--port", "0")
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", home)
        workers = [dask(f"log{n}", "worker", *options) for n in range(2)]
        wait_until(lambda: (home / "log").read_text().count("Register worker") == 2)
        yield json.loads(contact.read_text())["address"], scheduler, workers
