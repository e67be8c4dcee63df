"""Name the mistake behind a failure, and find its line.

naming     gathers the evidence, and picks the one mistake that fits it
evidence   the trials behind a mark, arranged for the recognisers
mistakes   each mistake with its recognisers, by subject
catalogue  all of them, by id
memory     what was found for the same code, earlier in the class
lines      the search for the faulty line
"""

from autograder.diagnosis.naming import Diagnosis, diagnose

__all__ = ["Diagnosis", "diagnose"]
