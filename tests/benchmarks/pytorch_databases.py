"""gradcheck beside PyTorch's checkers, on the samples that PyTorch tests itself with.

    python tests/benchmarks/pytorch_databases.py --samples 1

It needs `expecttest`, which `torch.testing._internal` imports.
"""

import argparse
import copy
import random
import time
import warnings
from collections import Counter, defaultdict
from functools import partial
from itertools import islice
from typing import NamedTuple

import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.utils import _pytree as pytree

from gradcheck import check_torch

ROWS = {
    "float64": (torch.float64, 1, "reverse"),
    "complex128": (torch.complex128, 1, "reverse"),
    "float64-second": (torch.float64, 2, "reverse"),
    "complex128-second": (torch.complex128, 2, "reverse"),
    "float64-forward": (torch.float64, 1, "forward"),
    "float32": (torch.float32, 1, "reverse"),
}
RIVALS = {"PyTorch": False, "PyTorch, fast mode": True}
# By order, the most elements in a sample's inputs or outputs: PyTorch builds the whole Jacobian.
LARGEST = {1: 1000, 2: 200}
PLANTED = 0.01  # the relative error planted in the largest element of one input's gradient


class Sample(NamedTuple):
    name: str
    f: object  # of the tensors
    tensors: tuple
    tolerance: float  # PyTorch's allowance for results that do not repeat
    check: object  # our check, as a user would call it


def is_expected_to_fail(entry, dtype, order, mode):
    """Whether PyTorch's own test of this derivative is skipped or marked as failing."""
    tests = [("TestBwdGradients", "test_fn_grad"), ("TestModule", "test_grad")]
    if order == 2:
        tests += [("TestBwdGradients", "test_fn_gradgrad"), ("TestModule", "test_gradgrad")]
    if mode == "forward":
        tests += [("TestFwdGradients", "test_forward_mode_AD")]
    dtype = torch.promote_types(dtype, torch.float64)
    return any(
        "skip" in repr(decorator).lower() or "expectedFailure" in repr(decorator)
        for marker in entry.decorators
        for test in tests
        if hasattr(marker, "is_active")
        and marker.is_active(*test, "cpu", dtype, defaultdict(lambda: True))
        for decorator in marker.decorators
    )


def of_tensors(call, arguments):
    """The call as a function of the tensors that require grad, and those tensors."""
    leaves, tree = pytree.tree_flatten(arguments, is_leaf=lambda a: isinstance(a, torch.Size))
    places = [i for i, leaf in enumerate(leaves) if getattr(leaf, "requires_grad", False)]

    def f(*tensors):
        moved = dict(enumerate(leaves)) | dict(zip(places, tensors, strict=True))
        outputs = pytree.tree_leaves(call(*pytree.tree_unflatten(moved.values(), tree)))
        return tuple(y.to_dense() for y in outputs if torch.is_tensor(y))

    return f, tuple(leaves[i] for i in places)


def op_samples(op, dtype, order, mode):
    supported = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
    if not supported or (mode == "forward" and not op.supports_forward_ad):
        return
    for number, given in enumerate(op.sample_inputs("cpu", dtype, requires_grad=True)):

        def call(args, kwargs, finish=given.output_process_fn_grad):
            return finish(op.gradcheck_wrapper(op.get_op(), *args, **kwargs))

        f, tensors = of_tensors(call, ((given.input, *given.args), given.kwargs))
        check = partial(check_torch, f, *tensors)
        yield Sample(f"{op.full_name} {number}", f, tensors, op.gradcheck_nondet_tol, check)


def module_samples(entry, dtype, order, mode):
    if dtype not in entry.dtypes or mode == "forward":
        return
    inputs = entry.module_inputs_func(
        entry, device="cpu", dtype=dtype, requires_grad=True, training=True
    )
    for number, given in enumerate(inputs):
        if given.forward_input is None:
            continue
        built = given.constructor_input
        args, kwargs = given.forward_input.args, given.forward_input.kwargs
        module = entry.module_cls(*built.args, **built.kwargs).to(dtype)
        module(*args, **kwargs)  # gives a lazy module its parameters

        def call(parameters, args, kwargs, module=copy.deepcopy(module)):  # noqa: B008
            torch.default_generator.manual_seed(0)
            return torch.func.functional_call(module, parameters, args, kwargs)

        f, tensors = of_tensors(call, (dict(module.named_parameters()), args, kwargs))
        check = partial(check_torch, module, *args, kwargs=kwargs)
        yield Sample(f"{entry.name} {number}", f, tensors, entry.gradcheck_nondet_tol, check)


def chosen_samples(options, dtype, order, mode):
    for database, samples_of in ((op_db, op_samples), (module_db, module_samples)):
        for entry in database[options.start :: options.every]:
            if options.name not in entry.name or is_expected_to_fail(entry, dtype, order, mode):
                continue
            if order == 2 and not entry.supports_gradgrad:
                continue
            torch.manual_seed(0)
            samples = list(samples_of(entry, dtype, order, mode))
            random.Random(f"{entry.name} {options.seed}").shuffle(samples)
            yield from islice(filter(partial(is_small, order=order), samples), options.samples)


def is_small(sample, order):
    def fits(tensors):
        return sum(tensor.numel() for tensor in tensors) <= LARGEST[order]

    return sample.tensors and fits(sample.tensors) and fits(sample.f(*sample.tensors))


def with_planted_error(sample):
    """f with one element of one input's gradient made wrong, if any has a gradient to spoil."""
    outputs = [y for y in sample.f(*sample.tensors) if y.requires_grad]
    if not outputs or any(t.layout != torch.strided for t in sample.tensors):
        return None
    upstream = [torch.randn_like(y) for y in outputs]
    gradients = torch.autograd.grad(outputs, sample.tensors, upstream, allow_unused=True)
    sizes = {i: g.to_dense().abs() for i, g in enumerate(gradients) if g is not None and g.numel()}
    rounding = torch.finfo(sample.tensors[0].dtype).eps ** 0.5
    spoilable = [i for i, size in sizes.items() if rounding < size.max() < torch.inf]
    if not spoilable:
        return None
    victim = random.Random(sample.name).choice(spoilable)
    factors = torch.ones(sizes[victim].shape, dtype=sizes[victim].dtype)
    factors.view(-1)[sizes[victim].argmax()] += PLANTED

    def f(*tensors):
        tensors = list(tensors)
        tensors[victim] = tensors[victim].view_as(tensors[victim])
        if tensors[victim].requires_grad:
            tensors[victim].register_hook(lambda g: g if g is None else g * factors)
        return sample.f(*tensors)

    return f


def pytorch_verdict(f, sample, order, mode, fast):
    options = {"nondet_tol": sample.tolerance, "fast_mode": fast, "raise_exception": False}
    modes = {"check_forward_ad": mode == "forward", "check_backward_ad": mode == "reverse"}
    passed = gradcheck(
        f, sample.tensors, check_undefined_grad=mode == "reverse", **modes, **options
    )
    if passed and order == 2:
        passed = gradgradcheck(f, sample.tensors, **options)
    return "pass" if passed else "fail"


def outcome(check):
    """The verdict, the whole answer and the CPU seconds."""
    began = time.process_time()
    try:
        answer = check()
        verdict = str(getattr(answer, "verdict", answer))
    except Exception as error:
        verdict, answer = "crash", repr(error)
    return verdict, answer, time.process_time() - began


def run(row, options):
    dtype, order, mode = ROWS[row]
    counts = defaultdict(Counter)
    for sample in chosen_samples(options, dtype, order, mode):
        plants = (order, mode) == (1, "reverse") and not options.right_only
        planted = with_planted_error(sample) if plants else None
        ours = partial(sample.check, order=order, modes=(mode,))
        checkers = {"gradcheck": (ours, partial(check_torch, planted, *sample.tensors))}
        for name, fast in {} if options.alone else RIVALS.items():
            theirs = partial(pytorch_verdict, sample=sample, order=order, mode=mode, fast=fast)
            checkers[name] = (partial(theirs, sample.f), partial(theirs, planted))
        for name, (right, wrong) in checkers.items():
            verdict, answer, seconds = outcome(right)
            counts[name].update({"samples": 1, verdict: 1, "seconds": seconds})
            if name == "gradcheck" and (verdict != "pass" or seconds > 1):
                print(f"  {row} {sample.name} ({seconds:.1f} s):", *str(answer).split()[:60])
            # A checker that fails the right gradient earns nothing by failing the wrong one.
            if planted and (verdict == "pass" or name == "gradcheck"):
                missed = outcome(wrong)[0] == "pass"
                counts[name].update(planted=1, missed=missed)
                if name == "gradcheck" and missed:
                    print(f"  {row} {sample.name}: the planted error passed")
    for name, count in counts.items():
        verdicts = [count[v] for v in ("samples", "pass", "inconclusive", "fail", "crash")]
        missed = f"{count['missed']} of {count['planted']}" if count["planted"] else ""
        cells = [row, name, *verdicts, missed, f"{count['seconds']:.1f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--every", type=int, default=1, help="take every n-th op and module")
    parser.add_argument("--start", type=int, default=0, help="the first one to take")
    parser.add_argument("--samples", type=int, default=2, help="how many to draw from each")
    parser.add_argument("--seed", type=int, default=0, help="for that draw")
    parser.add_argument("--name", default="", help="only ops and modules with this in their name")
    parser.add_argument("--alone", action="store_true", help="leave out PyTorch's checkers")
    parser.add_argument("--right-only", action="store_true", help="plant no errors")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    print("| row | checker | samples | pass | inconclusive | fail | crash | missed | CPU seconds |")
    for row in options.rows:
        run(row, options)
