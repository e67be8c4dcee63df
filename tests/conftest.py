"""In production, a bug in diagnosis is only logged. In every test, it is raised."""

import logging


def _raise_again(record):
    raise


logging.getLogger("autograder.diagnosis.naming").addFilter(_raise_again)
