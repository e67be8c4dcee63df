import pytest

from autograder.diagnosis import naming
from autograder.diagnosis.lines import Finding


@pytest.fixture
def without_search(monkeypatch):
    """For tests of the recognisers, which go by the numbers alone."""
    monkeypatch.setattr(naming, "find_line", lambda *_: Finding())
