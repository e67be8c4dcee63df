"""The arrays that student code takes and gives: NumPy's, PyTorch's or JAX's.

The judge knows only NumPy, so arrays are converted at the worker's edge. It also reads the
spellings here, to print a case. Only `load` imports a framework.
"""

import importlib
from collections.abc import Callable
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
    slowness = 1  # a case gets this many times the usual limit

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
        self._hooks = importlib.import_module(f".{self.name}_hooks", __package__)

    def watch_autodiff(self, notice: Callable[[], None]) -> None:
        self._hooks.install(notice)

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
    slowness = 5  # it compiles each op anew for each shape
    environment: ClassVar[dict[str, str]] = {
        "JAX_PLATFORMS": "cpu",
        "PJRT_NPROC": "1",  # or it starts threads for every core
        # What it compiles then runs once, on a few numbers.
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
        "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    }

    def load(self) -> None:
        super().load()
        jax = importlib.import_module("jax")
        self.array_type = jax.Array
        self._construct = jax.device_put  # which has nothing to compile

    def copy(self, array: Any) -> Any:
        return array  # nothing can change it


FRAMEWORKS: dict[str, Framework] = {each.name: each for each in (Framework(), Torch(), Jax())}
NUMPY = Framework.name
# A constructor may be given one of these, as in "Net(dtype=torch.float64) -> net".
FLOAT64 = {f"{each.prefix}.float64": each.name for each in FRAMEWORKS.values()}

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
