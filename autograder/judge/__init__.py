"""The one judge, behind `grade`, `check`, pytest and the checks in a notebook.

`grading` leads the way. It sets one exam for each kind of problem (`functions`, `engine`,
`networks`, `descent`, `training`), then `blame` sees to it that one bug costs once, `review`
finds what needs a person, and `diagnosis` names the mistakes.
`single` is the way in for one student's own file or folder.
"""

from autograder.judge.grading import judge_program, ungraded
from autograder.judge.versions import judge

__all__ = ["judge", "judge_program", "ungraded"]
