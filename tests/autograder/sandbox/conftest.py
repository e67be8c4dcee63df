import sys

import pytest
from sandbox_helpers import SHORT

from autograder.sandbox import Isolation, Sandbox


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


@pytest.fixture(params=["confined", "portable"])
def either(request):
    """The instructor's sandbox and the student's, which must agree."""
    return request.getfixturevalue(request.param)
