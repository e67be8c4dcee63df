"""What holds for the whole run: how it is shared out, and that no bug in diagnosis stays hidden."""

import gc
import logging
import os

import pytest

# The arrays are tiny, so a second thread would only spin. This must precede NumPy's import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _raise_again(record):
    raise


# In production, a bug in diagnosis is only logged. In every test, it is raised.
logging.getLogger("autograder.diagnosis.naming").addFilter(_raise_again)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays to the end, and PyTorch alone makes each search for garbage slow."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """The tests of a folder go to one worker, so that what they share is made once."""
    from xdist.scheduler import LoadScopeScheduling

    class ByFolder(LoadScopeScheduling):
        def _split_scope(self, nodeid):
            return nodeid.partition("::")[0].rpartition("/")[0]

    return ByFolder(config, log)


@pytest.fixture(scope="session", autouse=True)
def keys_are_built_once(tmp_path_factory):
    if "PYTEST_XDIST_WORKER" in os.environ:
        import judging

        judging.shared_folder = tmp_path_factory.getbasetemp().parent
