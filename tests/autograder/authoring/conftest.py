import pytest

from autograder.authoring import validation


@pytest.fixture
def without_sweep(monkeypatch):
    """For tests of the other checks. The sweep of one-token slips takes most of the time."""
    monkeypatch.setattr(validation, "wider_problems", lambda *_: {})
    monkeypatch.setattr(validation.Sweep, "slips", lambda _: ())
