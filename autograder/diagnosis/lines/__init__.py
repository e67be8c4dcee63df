"""Find the faulty line. A wrong line is worse than none, so each claim rests on evidence.

search   leads the way
code     the statements that the failing case runs
feeding  those of them that feed the wrong result
slopes   the values on the way that are true gradients already
repair   the small edits to try
rewriting  the edits that known mistakes offer
mending  puts edits to the cases, on a budget
engines  what is particular to an engine
"""

from autograder.diagnosis.lines.finding import Finding, LineReport
from autograder.diagnosis.lines.search import find_line

__all__ = ["Finding", "LineReport", "find_line"]
