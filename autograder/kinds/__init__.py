"""The kinds of problem. Each is one module, which builds its cases and marks them.

    functions   Function, Layer and Loss       optimizers  Optimizer
    networks    Networks                       training    Training
    engine      Engine                         random_layers  RandomLayer
    tensors     TensorEngine                   custom_ops  CustomOp
    test_cells  Tests                          written     Written

`kind` says what such a module provides. `builder` is what they share while a key is built,
`proof` confirms its gradients, `master` finds the graded cells of a notebook, and `suspicion`
holds the checks for work that a person should look at.
"""

import importlib
import pkgutil
from collections.abc import Iterator

from autograder.kinds.kind import ProblemCases

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def _kinds_of(kind: type[ProblemCases]) -> Iterator[type[ProblemCases]]:
    for narrower in kind.__subclasses__():
        yield from (narrower, *_kinds_of(narrower))


KINDS = tuple(_kinds_of(ProblemCases))
