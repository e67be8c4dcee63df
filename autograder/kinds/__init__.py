"""The kinds of problem. Each is one module, which builds its cases and marks them.

    functions   Function, Layer and Loss       optimizers  Optimizer
    networks    Networks                       training    Training
    engine      Engine

`kind` says what such a module provides. `builder` is what they share while a key is built, and
`suspicion` holds the checks for work that needs a person's eye.
"""

import importlib
import pkgutil

from autograder.kinds.kind import ProblemCases

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

KINDS: tuple[type[ProblemCases], ...] = tuple(ProblemCases.__subclasses__())
