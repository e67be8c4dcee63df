"""The one judge, behind `grade`, `check`, pytest and the checks in a notebook.

versions     the way in: load a submission, and try its other versions if marks are lost
grading      one loaded program, from its key to its result
blame        one bug costs once
shared_code  the same for a helper, or a function that the key has no stand-in for
unblocking   the same for a traversal that keeps an engine's ops from being tested
mending      the small edits that those two try
review       what needs a person
explaining   what is said of a settled mark
single       the way in for one student's own file or folder
"""

from autograder.judge.grading import judge_program, ungraded
from autograder.judge.versions import judge

__all__ = ["judge", "judge_program", "ungraded"]
