"""A `torch.autograd.Function` or a `jax.custom_vjp`.

A short prelude has the framework run its two passes. From there on, it is graded as any layer is.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from autograder.assignment.custom_op import BACKWARD, FORWARD, CustomOp
from autograder.assignment.fields import require
from autograder.assignment.problems import Function
from autograder.assignment.signatures import Call, Task
from autograder.cases.loaded import NO_PATCHES, Patches
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.functions import FunctionCases
from autograder.kinds.functions.building import CallCaseMaker
from autograder.kinds.functions.call_case import CallCase, call_case
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.functions.stand_ins import reference_answer
from autograder.kinds.kind import Grading, Mark
from autograder.sandbox.worker.frameworks import FRAMEWORKS
from autograder.sandbox.worker.script import UseReference

_TORCH = """{header}

def run_forward({inputs}):
    inputs = [each.requires_grad_() for each in [{varied}]]
    {outputs} = {op}.apply({inputs})
    return {outputs}, ([{outputs}], inputs)

def run_backward({upstreams}, graph):
    outputs, inputs = graph
    torch.autograd.backward(outputs, [torch.as_tensor(each) for each in [{upstreams}]])
    return {grads}
"""
_JAX = """{header}

def run_forward({inputs}):
    {output_group}, graph = jax.vjp(lambda {varied}: {op}({inputs}), {varied})
    return {outputs}, graph

def run_backward({upstreams}, graph):
    [{gradients}] = graph({upstream_group})
    return {gradients}
"""


class OpForm(NamedTuple):
    prelude: str
    forward: str  # the members of an op that hold the student's two passes
    backward: str
    call: str  # how other code calls it


FORMS = {
    "torch": OpForm(_TORCH, "forward", "backward", "{}.apply"),
    "jax": OpForm(_JAX, "fwd", "bwd", "{}"),
}


class CustomOpCases(FunctionCases, frozen=True, kw_only=True):
    declared_by = (CustomOp,)

    call: Call | None = None  # as other code makes it

    @classmethod
    def build(cls, declared: Any, builder: KeyBuilder) -> Iterable["CustomOpCases"]:
        framework, call = builder.assignment.framework, declared.parse("call")
        complaint = 'a CustomOp needs Assignment(framework="torch") or "jax"'
        require(declared.name, "call", framework in FORMS, complaint)
        task = _with_prelude(declared.task(), call.function, framework)
        maker = CallCaseMaker(declared, builder, task)
        problem = cls.made_by(maker)
        if framework == "torch" and len(task.gradients) > 1:
            alone = _one_gradient_at_a_time(task, call.function, problem.cases[0])
            problem = replace(problem, in_use=tuple(filter(maker.solution_passes, alone)))
        # Outside a gradient, JAX runs the function itself and not its fwd. Both must be right.
        also = FunctionCases.build(_plain_call(declared), builder) if framework == "jax" else ()
        outer = call._replace(function=FORMS[framework].call.format(call.function))
        yield replace(problem, also=tuple(also), call=outer)

    def grade(self, grading: Grading) -> Mark:
        return CustomOpGrader(self, grading).mark()

    def measured_backward(self) -> Patches:
        return NO_PATCHES  # other code calls the op, and never its two passes

    def stand_ins(self, grading: Grading) -> Patches:
        """Another op's two passes can use only this one's values."""
        if not (self.reference and self.call and grading.work.start_of(self.call.function)):
            return NO_PATCHES
        name = self.call.function
        answer = partial(reference_answer, self, False)
        return Patches((UseReference({name: self.call}),), {name: answer})


class CustomOpGrader(FunctionGrader):
    def name_of(self, call: Call) -> str:
        """What is not a custom op at all has no such members."""
        name = super().name_of(call)
        return name if self.work.is_defined(name) else self.problem.needs[0]


def _with_prelude(task: Task, op: str, framework: str) -> Task:
    form = FORMS[framework]
    prelude = form.prelude.format(
        header=FRAMEWORKS[framework].header,
        op=op,
        output_group=_grouped(task.values),
        upstream_group=_grouped([f"jnp.asarray({x})" for x in task.upstreams.values()]),
        inputs=", ".join(task.forward.parameters),
        varied=", ".join(task.gradients.values()),
        outputs=", ".join(task.values),
        upstreams=", ".join(task.upstreams.values()),
        gradients=", ".join(task.gradients),
        grads=", ".join(f"inputs[{n}].grad" for n in range(len(task.gradients))),
    )
    behind = {FORWARD: f"{op}.{form.forward}", BACKWARD: f"{op}.{form.backward}"}
    return replace(task, prelude=prelude, behind=behind)


def _one_gradient_at_a_time(task: Task, op: str, case: CallCase) -> Iterator[CallCase]:
    """A first layer's input needs no gradient, and `ctx.needs_input_grad` tells the op so."""
    for gradient, target in task.gradients.items():
        backward = task.calls[-1]._replace(results=(gradient,))
        alone = _with_prelude(
            replace(task, gradients={gradient: target}, backward=backward), op, "torch"
        )
        yield call_case(
            alone,
            case.inputs,
            case.values | case.gradients,
            sizes=case.sizes,
            multiples=case.multiples,
        )


def _grouped(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def _plain_call(op: CustomOp) -> Function:
    shared = ("call", "inputs", "sizes", "cases", "examples", "reference")
    return Function(op.name, **{field: getattr(op, field) for field in shared})
