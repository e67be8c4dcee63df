"""Share out the blame between an engine's ops and its traversal."""

from collections.abc import Sequence
from dataclasses import replace

from autograder.judge.bench import Bench
from autograder.judge.engine.failures import graph_failure, method_of
from autograder.judge.engine.ops import OpExam, varying
from autograder.judge.engine.runs import Run, Runner
from autograder.judge.finding import HALF, Finding, blocked_by
from autograder.key.banks import GraphBank, GraphCase, OpBank, Role
from autograder.result import Failure, Remark, Symptom

# When this many ops or more all fail in one way, and none passes, they share one faulty traversal.
SAME_FAULT = 3
FEEDER_OPS = {"add", "mul", "sub", "div"}
_LEAF = GraphCase(
    steps=(("variable", "x"),), inputs={"x": 1.5}, values=(1.5,), gradients=(1.0,), uses=()
)


class EngineExam:
    def __init__(self, bench: Bench, op_banks: Sequence[OpBank], graph_bank: GraphBank) -> None:
        self.bench, self.op_banks, self.graph_bank = bench, op_banks, graph_bank
        self.runner = Runner(bench, graph_bank.engine)
        self.backward_name = f"{self.runner.names['Value']}.{self.runner.names['backward']}"
        self.ops: dict[str, OpExam] = {}
        self.helpers: dict[Role, set[str]] = {}  # the ops that can be trusted to help in each role
        self.traversal_runs: list[Run] = []
        self.traversal_misses: list[Run] = []

    def findings(self) -> dict[str, Finding]:
        if failure := self._class_failure():
            banks = [*self.op_banks, self.graph_bank]
            return {bank.name: Finding(share=0, failure=failure) for bank in banks}
        self._try_each_alone()
        if self._gradients_are_all_zero():
            self._try_with_preset_root()
        if findings := self._without_a_backward_pass():
            return findings
        self._try_other_roles()
        graphs = self._traversal_finding()
        findings = {name: self._op_finding(op) for name, op in self.ops.items()}
        self._excuse_derived_ops(findings, traversal_is_faulty=graphs.failure is not None)
        return findings | {self.graph_bank.name: graphs}

    def _class_failure(self) -> Failure | None:
        name = self.runner.names["Value"]
        if unloadable := self.bench.unloadable(name):
            return unloadable
        (run,) = self.runner.run([_LEAF], backward=False)
        return graph_failure(self.runner, run, name, forward=True) if run.wrong_values else None

    def _try_each_alone(self) -> None:
        hangs = 0  # of backward passes in a row; each costs seconds
        for bank in self.op_banks:
            op = self.ops[bank.name] = OpExam(self.runner, bank)
            op.try_alone(backward=hangs < SAME_FAULT)
            if hangs < SAME_FAULT and not op.forward_misses:
                fault = op.runs[Role.ALONE][-1].fault
                hangs = hangs + 1 if fault and fault.kind == "timeout" else -len(self.op_banks)

    def _written(self) -> list[OpExam]:
        return [op for op in self.ops.values() if not op.forward_misses]

    def _gradients_are_all_zero(self) -> bool:
        runs = [run for op in self._written() for run in op.runs[Role.ALONE] if not run.fault]
        found = [run.traced.gradients[n : n + 1] for run in runs for n in run.inputs]
        return bool(found) and all(gradient in ([0.0], ["None"]) for gradient in found)

    def _try_with_preset_root(self) -> None:
        unseeded, misses = self.ops, [run for op in self._written() for run in op.backward_misses]
        self.runner, self.ops = replace(self.runner, preset=True), {}
        self._try_each_alone()
        if any(op.is_right for op in self.ops.values()):
            self.traversal_runs = self.traversal_misses = misses
        else:
            self.runner, self.ops = replace(self.runner, preset=False), unseeded

    def _without_a_backward_pass(self) -> dict[str, Finding] | None:
        """The findings, if `backward` works for no op at all."""
        written = self._written()
        if any(op.is_right for op in written):
            return None
        runs = [run for op in written for run in op.backward_misses] or self.runner.run([_LEAF])
        if not runs[0].wrong_gradients:
            return None
        failure = graph_failure(self.runner, runs[0], self.backward_name)
        graphs = Finding(share=0, failure=failure, evidence=self)
        if not graphs.is_unwritten and len(written) < SAME_FAULT:
            return None
        self.traversal_runs = self.traversal_misses = runs
        # Nobody will come back to an unwritten problem, so the forward halves count now.
        waiting = Finding(share=HALF, failure=failure) if graphs.is_unwritten else None
        return {
            name: self._op_finding(op) if op.forward_misses else waiting or blocked_by("graphs")
            for name, op in self.ops.items()
        } | {self.graph_bank.name: graphs}

    def _try_other_roles(self) -> None:
        ops = self.ops.items()
        sound = {name for name, op in ops if op.is_right}
        self._try_role(Role.CARRIED, sound)
        # A feeder must use its upstream gradient. If none does so always, suspect the carriers.
        feeders = {name for name in sound & FEEDER_OPS if self.ops[name].passes(Role.CARRIED)}
        sometimes = {name for name in sound if self.ops[name].passes_some(Role.CARRIED)}
        self._try_role(Role.FED, feeders or sometimes)
        # A carrier sits above another op, so one that fails there has misled us.
        carriers = {name for name in sound if self.ops[name].passes(Role.FED)} or sound
        if carriers != sound:
            self._try_role(Role.CARRIED, carriers)
        self._try_role(Role.SHARED, carriers)

        for role in list(self.helpers):
            tried = [
                self.ops[name] for name in self.ops if name in sound and self.ops[name].runs[role]
            ]
            if len(tried) >= SAME_FAULT and all(op.misses[role] for op in tried):
                self.traversal_runs += [run for op in tried for run in op.runs[role]]
                self.traversal_misses = self.traversal_misses + [
                    run for op in tried for run in op.misses[role]
                ]
                del self.helpers[role]
                for op in self.ops.values():
                    op.misses[role] = op.runs[role] = []

    def _try_role(self, role: Role, helpers: set[str]) -> None:
        self.helpers[role] = helpers
        for op in self.ops.values():
            op.try_role(role, helpers)

    def _traversal_finding(self) -> Finding:
        right = {name for name, op in self.ops.items() if op.is_right}
        if not self.traversal_misses:
            cases = [case for case in self.graph_bank.cases if case.uses_only(right)]
            if not cases:
                return blocked_by(next(name for name in self.ops if name not in right))
            self.traversal_runs = self.runner.run(cases)
            self.traversal_misses = [
                run for run in self.traversal_runs if run.wrong_values or run.wrong_gradients
            ]
        if not self.traversal_misses:
            return Finding()
        runner = replace(self.runner, preset=False)
        run = self._steadiest(runner, self.traversal_misses)
        return Finding(
            share=0,
            failure=graph_failure(runner, run, self.backward_name),
            concerns=varying(runner, run, self.backward_name),
            evidence=self,
        )

    def _steadiest(self, runner: Runner, misses: list[Run]) -> Run:
        """Prefer a graph that fails however sets are ordered: it will fail for the student too."""
        if misses[0].fault:
            return misses[0]
        again = runner.run([run.case for run in misses[:30]], set_order=-1)
        steady = (run for run, other in zip(misses, again, strict=False) if other.wrong_gradients)
        return next(steady, misses[0])

    def _op_finding(self, op: OpExam) -> Finding:
        misses = op.forward_misses or op.backward_misses
        method = method_of((misses or op.runs[Role.ALONE])[0].case, self.runner.names)
        concerns = op.concerns(method)
        if not misses:
            return Finding(concerns=concerns)
        failure = graph_failure(self.runner, misses[0], method, forward=bool(op.forward_misses))
        is_wrong_twice = failure.symptom is Symptom.VALUE and bool(op.backward_misses)
        return Finding(
            share=HALF * ((not op.forward_misses) + (not op.backward_misses)),
            failure=failure,
            is_consistent=is_wrong_twice and op.is_consistent(),
            concerns=concerns,
            evidence=op,
        )

    def _excuse_derived_ops(self, findings: dict[str, Finding], traversal_is_faulty: bool) -> None:
        """Students build sub from add and div from pow. Retry each with the others put right."""
        for name, op in self.ops.items():
            if op.is_right or findings[name].status == "missing":
                continue
            failed = [
                other for other in self.ops if other != name and not findings[other].is_correct
            ]
            if op.forward_misses and not any(self.ops[other].forward_misses for other in failed):
                continue  # nobody else's backward pass can spoil a value
            # A derived op has inner nodes of its own, on which a faulty traversal can trip.
            others = (
                [other for other in self.ops if other != name] if traversal_is_faulty else failed
            )
            if not others:
                continue
            retry = self._retry(op, others)
            if retry.is_right:
                culprits = failed + [self.graph_bank.name] * traversal_is_faulty
                findings[name] = Finding(remarks=(Remark("excused", ", ".join(culprits)),))
            elif op.forward_misses and not retry.forward_misses:
                findings[name] = replace(findings[name], share=HALF, is_consistent=False)

    def _retry(self, op: OpExam, problems: list[str]) -> OpExam:
        put_right = (*problems, "neg") if "sub" in problems else tuple(problems)
        retry = OpExam(replace(self.runner, put_right=put_right), op.bank)
        retry.try_alone()
        for role, helpers in self.helpers.items():
            if retry.is_right:
                retry.try_role(role, helpers)
        return retry
