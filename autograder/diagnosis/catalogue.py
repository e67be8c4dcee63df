"""Every mistake that we can name, by its id."""

import importlib
import pkgutil

from autograder.diagnosis import mistakes
from autograder.diagnosis.mistake import Mistake

MISTAKES = {
    entry.id: entry
    for subject in pkgutil.iter_modules(mistakes.__path__)
    for entry in vars(importlib.import_module(f"{mistakes.__name__}.{subject.name}")).values()
    if isinstance(entry, Mistake)
}

__all__ = ["MISTAKES", "Mistake"]
