from collections import OrderedDict

import pytest

from autograder.diagnosis import memory, naming
from autograder.diagnosis.lines import Finding, trying


@pytest.fixture(autouse=True)
def with_nothing_remembered(monkeypatch):
    """Some of these tests change how a diagnosis is made."""
    monkeypatch.setattr(memory, "_remembered", OrderedDict())


@pytest.fixture
def few_tries(monkeypatch):
    """For tests of what is said after a search has found nothing."""
    monkeypatch.setattr(trying, "MOST_TRIES", 60)


@pytest.fixture
def without_search(monkeypatch):
    """For tests of the recognisers, which go by the numbers alone."""
    monkeypatch.setattr(naming, "find_line", lambda *_: Finding())
