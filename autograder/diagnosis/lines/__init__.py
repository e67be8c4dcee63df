"""Find the faulty line. A wrong line is worse than none, so each claim rests on evidence.

search      tries each kind of evidence in turn; start reading here
finding     what it returns
code        the statements that the failing case runs
scope       which of them belong to the failing problem, and which to those that pass
suspects    those that may be at fault, found with the next two
feeding     which statements feed a result
slopes      which values on the way are true gradients already
shortlist   what is shown of the suspects, if no edit works
repair      a change to try, from one of the next three
candidates  general changes
rewriting   the changes that known mistakes offer
engines     the changes and the evidence that are particular to an engine
trying      tries the changes on the cases, within a budget
detours     which of them only steer around the fault
"""

from autograder.diagnosis.lines.finding import Finding, LineReport
from autograder.diagnosis.lines.search import find_line

__all__ = ["Finding", "LineReport", "find_line"]
