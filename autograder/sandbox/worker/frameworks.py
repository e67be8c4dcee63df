"""The arrays that student code takes and gives: NumPy's, PyTorch's or JAX's.

The judge knows only NumPy, so arrays are converted at the worker's edge. It also reads the
spellings here, to print a case. Only `load` imports a framework.
"""

import importlib
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ClassVar

import numpy as np


class Framework:
    """NumPy itself, which needs no converting."""

    name = "numpy"
    prefix = "np"
    constructor = "np.array"
    header = "import numpy as np"  # what the worker runs first, and so does pasted code
    packages: tuple[str, ...] = ()  # that it cannot work without, so they cannot be forbidden
    environment: ClassVar[dict[str, str]] = {}

    module: Any = np
    array_type: Any = np.ndarray

    def load(self) -> None:
        """Import all that every submission would. No thread may start, since a fork follows."""

    def seed(self, seed: int) -> None:
        """Of its own random numbers, if it has any besides NumPy's."""

    def watch_autodiff(self, notice: Callable[[], None]) -> None:
        """From now on, call `notice` whenever one of the framework's own derivatives is used."""

    def to_student(self, nest: Any) -> Any:
        return nest

    def to_numpy(self, nest: Any) -> Any:
        return nest

    def copy(self, array: Any) -> Any:
        return array.copy()


class _Converting(Framework):
    def load(self) -> None:
        names: dict[str, Any] = {}
        exec(self.header, names)
        self.module, self._construct = names[self.prefix], eval(self.constructor, names)

    def to_student(self, nest: Any) -> Any:
        return _map_arrays(self._construct, np.ndarray, nest)

    def to_numpy(self, nest: Any) -> Any:
        return _map_arrays(self._as_numpy, self.array_type, nest)

    def _as_numpy(self, array: Any) -> Any:
        return np.asarray(array)


class Torch(_Converting):
    name = prefix = "torch"
    constructor = "torch.tensor"
    header = "import torch\ntorch.set_default_dtype(torch.float64)"
    packages = ("torch", "sympy")
    environment: ClassVar[dict[str, str]] = {"CUDA_VISIBLE_DEVICES": ""}

    def load(self) -> None:
        super().load()
        self.array_type = self.module.Tensor
        importlib.import_module("torch.fx.experimental.symbolic_shapes")  # as backward() does

    def seed(self, seed: int) -> None:
        self.module.default_generator.manual_seed(seed)

    def watch_autodiff(self, notice: Callable[[], None]) -> None:
        """Under every name for it lies one of two things: the engine, or a level of duals."""
        torch = self.module
        engine = torch.autograd.Variable._execution_engine
        written = (torch.autograd.function.BackwardCFunction, torch._C._functions.AccumulateGrad)

        class WatchedEngine:
            def __getattr__(self, name: str) -> Any:
                return getattr(engine, name)

            def run_backward(self, roots: Any, *args: Any, **kwargs: Any) -> Any:
                if not all(isinstance(node, written) for node in _nodes_behind(roots)):
                    notice()
                return engine.run_backward(roots, *args, **kwargs)

        torch.autograd.Variable._execution_engine = WatchedEngine()
        _before(torch._C, "_enter_dual_level", lambda *_: notice())

    def copy(self, array: Any) -> Any:
        return array.detach().clone()

    def _as_numpy(self, array: Any) -> Any:
        return array.numpy(force=True)


class Jax(_Converting):
    name = "jax"
    prefix = "jnp"
    constructor = "jnp.array"
    header = 'import jax\nimport jax.numpy as jnp\njax.config.update("jax_enable_x64", True)'
    packages = ("jax",)
    environment: ClassVar[dict[str, str]] = {
        "JAX_PLATFORMS": "cpu",
        "PJRT_NPROC": "1",  # or it starts threads for every core
        # Each op is compiled anew for each shape, and then runs once on a few numbers.
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
        "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    }

    def load(self) -> None:
        super().load()
        self._jax = importlib.import_module("jax")
        self.array_type = self._jax.Array
        self._construct = self._jax.device_put  # which has nothing to compile

    def watch_autodiff(self, notice: Callable[[], None]) -> None:
        """Under every name for it lies a trace, which is handed each op. A custom_vjp is not."""

        def on_op(trace: Any, primitive: Any, *args: Any) -> None:
            is_traced = any(
                getattr(x, "_trace", None) is trace for arg in args for x in _as_list(arg)
            )
            if is_traced and not _is_custom_vjp(primitive, args[-1]):
                notice()

        traces = importlib.import_module("jax._src.interpreters.ad")
        for trace in (traces.JVPTrace, traces.LinearizeTrace):
            _before(trace, "process_primitive", on_op)
            _before(trace, "process_custom_jvp_call", on_op)
        _before(self._jax, "linear_transpose", lambda *_: notice())

    def copy(self, array: Any) -> Any:
        return array  # nothing can change it


FRAMEWORKS: dict[str, Framework] = {each.name: each for each in (Framework(), Torch(), Jax())}
NUMPY = Framework.name

current = FRAMEWORKS[NUMPY]  # a worker has one for life


def use(name: str) -> None:
    global current
    current = FRAMEWORKS[name]
    current.load()


def _map_arrays(convert: Callable[[Any], Any], kind: type, nest: Any, depth: int = 32) -> Any:
    if isinstance(nest, kind):
        return convert(nest)
    if isinstance(nest, dict) and depth:
        return {name: _map_arrays(convert, kind, x, depth - 1) for name, x in nest.items()}
    if isinstance(nest, list | tuple) and depth:
        return [_map_arrays(convert, kind, x, depth - 1) for x in nest]
    return nest


def _before(owner: Any, name: str, hook: Callable[..., None]) -> None:
    function = getattr(owner, name)

    @wraps(function)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        hook(*args)
        return function(*args, **kwargs)

    setattr(owner, name, hooked)


def _nodes_behind(roots: Iterable[Any]) -> set[Any]:
    """The graph that PyTorch is about to walk. A root is a tensor, or else an edge."""
    waiting = [root.grad_fn if hasattr(root, "grad_fn") else root.node for root in roots]
    nodes = set()
    while waiting:
        node = waiting.pop()
        if node is not None and node not in nodes:
            nodes.add(node)
            waiting += [source for source, _ in node.next_functions]
    return nodes


def _is_custom_vjp(primitive: Any, parameters: Any) -> bool:
    """Or a jitted function that holds nothing else."""
    if primitive.name in ("jit", "pjit"):
        return all(_is_custom_vjp(each.primitive, each.params) for each in parameters["jaxpr"].eqns)
    return str(primitive.name).startswith("custom_vjp_call")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]
