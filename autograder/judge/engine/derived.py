"""Students build sub from add and div from pow. A fault in the one must not cost the other."""

from dataclasses import replace

from autograder.judge.engine.ops import OpExam
from autograder.judge.engine.survey import Survey
from autograder.judge.finding import HALF, Finding
from autograder.judge.stand_ins import OpStandIns
from autograder.key.graph_cases import problem_of
from autograder.result import Remark, Status


def excuse_derived_ops(survey: Survey, findings: dict[str, Finding]) -> None:
    """Retry each failed op with the others put right. If it then passes, it is correct."""
    for name, op in survey.ops.items():
        # What `constants` misses may be another problem's method, as in `x - 3`.
        if op.is_right or (findings[name].status is Status.MISSING and name != "constants"):
            continue
        others = [other for other in survey.ops if other != name]
        failed = [other for other in others if not findings[other].is_correct]
        if op.forward_misses and not any(survey.ops[other].forward_misses for other in failed):
            continue  # nobody else's backward pass can spoil a value
        # A derived op has inner nodes of its own, on which a faulty traversal can trip.
        suspects = others if findings["graphs"].failure else failed
        if not suspects:
            continue
        stand_ins = OpStandIns(suspects)
        retry = _retry(survey, op, stand_ins)
        if retry.is_right:
            used = [other for other in failed if other in map(problem_of, stand_ins.asked)]
            culprits = used or ["graphs" if findings["graphs"].failure else "constants"]
            findings[name] = Finding(remarks=(Remark("excused", ", ".join(culprits)),))
        elif op.forward_misses and not retry.forward_misses:
            findings[name] = replace(findings[name], share=HALF, is_consistent=False)


def _retry(survey: Survey, op: OpExam, stand_ins: OpStandIns) -> OpExam:
    retry = OpExam(replace(survey.runner, stand_ins=stand_ins), op.bank)
    retry.try_alone()
    for role, helpers in survey.helpers.items():
        if retry.is_right:
            retry.try_role(role, helpers)
    return retry
