"""Notices when PyTorch does the differentiating, and runs code written for a GPU on the CPU.

However it is spelt, autograd ends in the engine, in a level of dual numbers, or in a `grad_fn`.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.autograd import Variable, forward_ad
from torch.overrides import TorchFunctionMode

# A hand-written backward pass, and the end of a graph.
_NO_DERIVATIVE_OF_ITS_OWN = (
    torch.autograd.function.BackwardCFunction,
    torch._C._functions.AccumulateGrad,
)


def install(notice: Callable[[], None]) -> None:
    engine, enter_dual_level = Variable._execution_engine, forward_ad.enter_dual_level

    class EveryCall(TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            if call is torch.Tensor.cuda:
                return args[0]
            if call is torch.Tensor.to:
                args = map(_on_cpu, args)
            if kwargs and "device" in kwargs:
                kwargs = kwargs | {"device": _on_cpu(kwargs["device"])}
            result = call(*args, **kwargs or {})
            if call == torch.Tensor.grad_fn.__get__ and _is_built_in(result):
                notice()
            return result

    class WatchedEngine:
        def __getattr__(self, name: str) -> Any:
            return getattr(engine, name)

        def run_backward(self, roots: Any, *args: Any, **kwargs: Any) -> Any:
            if any(map(_is_built_in, _nodes_behind(roots))):
                notice()
            with EveryCall():  # which PyTorch has set aside while it handles backward()
                return engine.run_backward(roots, *args, **kwargs)

    def watched_dual_level() -> Any:
        notice()
        return enter_dual_level()

    Variable._execution_engine, forward_ad.enter_dual_level = WatchedEngine(), watched_dual_level
    EveryCall().__enter__()


def _on_cpu(argument: Any) -> Any:
    """A number names a GPU, as in `device=x.get_device()`."""
    is_device = type(argument) in (int, str, torch.device)
    return "cpu" if is_device and str(argument) != "meta" else argument


def _is_built_in(node: Any) -> bool:
    return node is not None and not isinstance(node, _NO_DERIVATIVE_OF_ITS_OWN)


def _nodes_behind(roots: Iterable[Any]) -> set[Any]:
    """The graph that the engine is about to walk. A root is a tensor, or else an edge."""
    waiting = [root.grad_fn if torch.is_tensor(root) else root.node for root in roots]
    nodes = set()
    while waiting:
        node = waiting.pop()
        if node is not None and node not in nodes:
            nodes.add(node)
            waiting += [source for source, _ in node.next_functions]
    return nodes
