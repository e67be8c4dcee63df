"""Name the mistake behind a failure.

naming     gathers the evidence, and picks the one mistake that fits it
evidence   the trials behind a mark, arranged for the recognisers
mistakes   each mistake with its recognisers, by subject
catalogue  all of them, by id
"""

from autograder.diagnosis.naming import diagnose

__all__ = ["diagnose"]
