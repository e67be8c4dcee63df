import sys

import pytest
from sandbox_helpers import SHORT

from autograder.limits import MB
from autograder.sandbox import Isolation, Limits, Sandbox


@pytest.fixture(scope="package")
def confined():
    if sys.platform != "linux":
        pytest.skip("needs Linux")
    with Sandbox(Isolation.CONFINED, limits=SHORT) as sandbox:
        yield sandbox


@pytest.fixture(scope="package")
def unconfined():
    with Sandbox(Isolation.UNCONFINED, limits=SHORT) as sandbox:
        yield sandbox


@pytest.fixture(scope="package")
def portable():
    with Sandbox(Isolation.PORTABLE, limits=SHORT) as sandbox:
        yield sandbox


@pytest.fixture(scope="package")
def roomy():
    """With the usual times and Gradescope's memory. It imports each framework only once."""
    isolation = Isolation.CONFINED if sys.platform == "linux" else Isolation.UNCONFINED
    with Sandbox(isolation, limits=Limits(memory_bytes=400 * MB)) as sandbox:
        yield sandbox


@pytest.fixture(params=["confined", "portable"])
def either(request):
    """The instructor's sandbox and the student's, which must agree."""
    return request.getfixturevalue(request.param)
