import os

from sandbox_helpers import linux_only, result, run

from autograder.batch.cores import count_cores, on_this_core
from autograder.sandbox import Isolation, Sandbox

WHERE_IT_MAY_RUN = "import os\nreturn sorted(os.sched_getaffinity(0))"


@linux_only
def test_a_worker_shares_its_judges_core_and_both_are_then_free_again():
    allowed = sorted(os.sched_getaffinity(0))
    with Sandbox(Isolation.CONFINED) as sandbox:
        with on_this_core():
            assert count_cores() == 1
            assert result(run(sandbox, WHERE_IT_MAY_RUN)) == list(os.sched_getaffinity(0))
        assert result(run(sandbox, WHERE_IT_MAY_RUN)) == allowed
    assert count_cores() == len(allowed)
