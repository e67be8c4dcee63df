"""The same judges, on the workers of a Dask cluster."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress

from autograder.batch import fingerprints
from autograder.batch.judges import Judges
from autograder.batch.pool import Pool
from autograder.batch.tasks import ClassSettings, GradingTask, TaskOutcome
from autograder.errors import UserError

try:
    import distributed
    from distributed.comm.core import CommClosedError
except ImportError:
    raise UserError("--scheduler needs Dask. Install gradcheck with its [cluster] extra.") from None

_WAIT_FOR_WORKERS = 60  # seconds


class _JudgesPlugin(distributed.WorkerPlugin):
    """Takes the key once to each worker, including those that join later."""

    def __init__(self, settings: ClassSettings) -> None:
        self.settings = settings

    def setup(self, worker: distributed.Worker) -> None:
        self.judges = Judges(self.settings)

    def teardown(self, worker: distributed.Worker) -> None:
        self.judges.close()


def _carry_out(plugin_name: str, product: str, task: GradingTask) -> TaskOutcome:
    worker = distributed.get_worker()
    if product != fingerprints.of_product():
        raise UserError(
            f"the worker at {worker.address} has another version of gradcheck. "
            "Install the same one everywhere, and restart the workers."
        )
    plugin = worker.plugins[plugin_name]
    assert isinstance(plugin, _JudgesPlugin)
    return plugin.judges.carry_out(task)


@contextmanager
def cluster_pool(settings: ClassSettings, address: str) -> Iterator[Pool]:
    # A run that resumes has the same name, so it replaces what a killed run left behind.
    plugin_name, product = f"gradcheck-{fingerprints.digest(settings)}", fingerprints.of_product()
    with _without_logs(), _connect(address) as client:
        executor = client.get_executor(pure=False)
        try:
            client.register_plugin(_JudgesPlugin(settings), name=plugin_name)
            yield Pool(
                lambda task: executor.submit(_carry_out, plugin_name, product, task),
                lambda: sum(client.nthreads().values()),
            )
        except (CancelledError, distributed.KilledWorker, CommClosedError):
            raise UserError(
                f"the cluster at {address} failed. Run the same command to go on."
            ) from None
        finally:
            with suppress(Exception):  # the cluster may be gone
                client.unregister_worker_plugin(plugin_name)


@contextmanager
def _without_logs() -> Iterator[None]:
    """When a connection breaks, Dask and its libraries log pages of tracebacks."""
    logging.disable()
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _connect(address: str) -> distributed.Client:
    if address.startswith(("tls://", "wss://")):
        _check_certificates(address)
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS)
    except TimeoutError:
        client.close()
        raise UserError(f"{address} has no workers. Start some with `dask worker`.") from None
    return client


def _check_certificates(address: str) -> None:
    try:
        if distributed.Security().get_connection_args("client")["ssl_context"]:
            return
        cause = "Dask has none"
    except OSError as error:
        cause = f"Dask's cannot be read ({error.strerror})"
    tls = "DASK_DISTRIBUTED__COMM__TLS__"
    raise UserError(
        f"{address} needs TLS certificates, and {cause}. Name their files in "
        f"{tls}CA_FILE, {tls}CLIENT__CERT and {tls}CLIENT__KEY."
    )
