"""From the survey of an engine to a finding for each of its problems."""

from collections.abc import Sequence
from dataclasses import replace

from autograder.judge.bench import Bench
from autograder.judge.engine.derived import excuse_derived_ops
from autograder.judge.engine.failures import graph_failure, method_of
from autograder.judge.engine.ops import OpExam, varying
from autograder.judge.engine.runs import Run, Runner
from autograder.judge.engine.survey import FEEDERS, SAME_FAULT, Survey
from autograder.judge.finding import HALF, Finding, blocked_by
from autograder.key.banks import GraphBank, GraphCase, OpBank, Role
from autograder.result import Remark, Symptom

_LEAF = GraphCase(
    steps=(("variable", "x"),), inputs={"x": 1.5}, values=(1.5,), gradients=(1.0,), uses=()
)
_ONLY_CHAINS = (
    "No op with two inputs is right, so only chains could be tried. Faults in the traversal, "
    "and gradients that are overwritten, may have gone unseen."
)


class EngineExam(Survey):
    def __init__(self, bench: Bench, op_banks: Sequence[OpBank], graph_bank: GraphBank) -> None:
        super().__init__(Runner(bench, graph_bank.engine), op_banks)
        self.bench, self.graph_bank = bench, graph_bank
        self.backward_name = f"{graph_bank.engine['Value']}.{graph_bank.engine['backward']}"

    def findings(self) -> dict[str, Finding]:
        findings = self._findings()
        if self.graph_bank.forward_is_given:
            for name in (name for name in self.ops if not findings[name].is_correct):
                findings[name] = replace(findings[name], share=0, is_consistent=False)
        return findings

    def _findings(self) -> dict[str, Finding]:
        if finding := self._without_a_class():
            return {bank.name: finding for bank in (*self.banks, self.graph_bank)}
        self.try_alone()
        if findings := self._without_a_backward_pass():
            return findings
        self.try_together()
        if findings := self._without_a_backward_pass():
            return findings
        findings = {name: self._op_finding(op) for name, op in self.ops.items()}
        findings["graphs"] = self._traversal_finding()
        excuse_derived_ops(self, findings)
        return findings

    def _without_a_class(self) -> Finding | None:
        """The finding for every problem, if not even one node can be made."""
        name = self.runner.names["Value"]
        if unloadable := self.bench.unloadable(name):
            return Finding(share=0, failure=unloadable)
        (run,) = self.runner.run([_LEAF], backward=False)
        if not run.wrong_values:
            return None
        finding = Finding(share=0, failure=graph_failure(self.runner, run, name, forward=True))
        concern = f"{name}(1.5) itself fails, so no op could be tested. They score 0 for now."
        return finding if finding.is_unwritten else finding.with_concern(concern)

    def _without_a_backward_pass(self) -> dict[str, Finding] | None:
        """The findings, if `backward` works for no op at all."""
        if self.right - (self.excused & {"add"}):  # add can pass alone by luck: its slope is 1
            return None
        failing = [op for op in self.written if op.misses[Role.ALONE]]
        runs = [run for op in failing for run in op.misses[Role.ALONE]]
        if len(failing) < SAME_FAULT:
            # Too few to tell, unless `backward` is blank, or breaks down with no op at all.
            (leaf,) = self.runner.run([_LEAF])
            is_blank = leaf.gradients_are_zero and self.bench.looks_blank(self.backward_name)
            if not (leaf.fault or is_blank):
                return None
            runs = runs or [leaf]
        failure = graph_failure(self.runner, runs[0], self.backward_name)
        graphs = Finding(share=0, failure=failure, evidence=self)
        self.traversal_runs = self.traversal_misses = runs
        # Nobody reviews an unwritten problem, so the forward halves must count now.
        rest = Finding(share=HALF, failure=failure) if graphs.is_unwritten else blocked_by("graphs")
        findings = {n: self._op_finding(op) for n, op in self.ops.items() if op.forward_misses}
        return dict.fromkeys(self.ops, rest) | findings | {"graphs": graphs}

    def _traversal_finding(self) -> Finding:
        right = self.right
        if not self.traversal_misses:
            cases = [case for case in self.graph_bank.cases if case.uses_only(right)]
            if not cases:
                return blocked_by(next(name for name in self.ops if name not in right))
            self.traversal_runs = self.runner.run_many(cases)
            self.traversal_misses = [run for run in self.traversal_runs if not run.is_right]
        if not self.traversal_misses:
            remarks = self._try_twice(cases[0])
        if not self.traversal_misses:
            concerns = () if right & set(FEEDERS) else (_ONLY_CHAINS,)
            return Finding(remarks=remarks, concerns=concerns)
        runner = replace(self.runner, preset=False)
        run = _steadiest(runner, self.traversal_misses)
        return Finding(
            share=0,
            failure=graph_failure(runner, run, self._culprit(run)),
            concerns=varying(runner, run, self.backward_name),
            evidence=self,
        )

    def _try_twice(self, case: GraphCase) -> tuple[Remark, ...]:
        """A `backward` that remembers its earlier calls is right once, and then ruins training."""
        runner = replace(self.runner, twice=True)
        (run,) = runner.run([case])
        if run.is_right or run.fault:
            return ()
        if not runner.run([case], first_backward=False)[0].is_right:
            return (Remark("tape"),)  # a sound design, whose user must clear it between steps
        self.runner, self.traversal_runs, self.traversal_misses = runner, [run], [run]
        return ()

    def _culprit(self, run: Run) -> str:
        """Where every op overwrites for itself, `backward` is no place to look."""
        failed = {other.case.pattern for other in self.traversal_runs if not other.is_right}
        if failed >= {"twins", "both operands"} and self.touches_grad(self.written[0]):
            return method_of(run.case, self.runner.names)
        return self.backward_name

    def _op_finding(self, op: OpExam) -> Finding:
        misses = op.forward_misses or op.backward_misses
        method = method_of((misses or op.runs[Role.ALONE])[0].case, self.runner.names)
        concerns = op.concerns(method)
        if not misses:
            excuses = [Remark("excused", "graphs")] if op.bank.name in self.excused else []
            finding = self._on_extreme_inputs(op, method)
            return replace(finding, concerns=concerns, remarks=(*excuses, *finding.remarks))
        failure = graph_failure(self.runner, misses[0], method, forward=bool(op.forward_misses))
        is_wrong_twice = failure.symptom is Symptom.VALUE and bool(op.backward_misses)
        return Finding(
            share=HALF * ((not op.forward_misses) + (not op.backward_misses)),
            failure=failure,
            is_consistent=is_wrong_twice and op.is_consistent(),
            concerns=concerns,
            evidence=op,
        )

    def _on_extreme_inputs(self, op: OpExam, method: str) -> Finding:
        cost, runs = self.bench.key.overflow_cost, self.runner.run(op.bank.extreme)
        for run in (run for run in runs if not run.is_right):
            if not cost:
                return Finding(remarks=(Remark("overflow", method),))
            forward = bool(run.traced.values and run.wrong_values)
            return Finding(share=1 - cost, failure=graph_failure(self.runner, run, method, forward))
        return Finding()


def _steadiest(runner: Runner, misses: list[Run]) -> Run:
    """Prefer a graph that fails however sets are ordered: it will fail for the student too."""
    if misses[0].fault:
        return misses[0]
    again = runner.run([run.case for run in misses[:30]], set_order=-1)
    steady = (run for run, other in zip(misses, again, strict=False) if not other.is_right)
    return next(steady, misses[0])
