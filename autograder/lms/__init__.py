"""From a learning platform's download to submissions, and from results back to its gradebook.

platforms/  what is particular to each platform, in and out

download    a class's folder or zip into an `Entry` for each student, by way of a `layout`
entry       one student's files into a `Submission`, with safe `names`
single      the same for one student's own file, outside any class
tree        files and folders, whether on disk or in an `archive`

fill        scores into a platform's `gradebook`, which is a `sheet`
grades      our own table of grades
"""

from autograder.lms.download import Download, open_class
from autograder.lms.entry import Entry
from autograder.lms.fill import Filled, Student, fill_gradebook
from autograder.lms.gradebook import RowState
from autograder.lms.grades import grades_csv
from autograder.lms.layout import Platform
from autograder.lms.single import neighbours, read_submission

__all__ = [
    "Download",
    "Entry",
    "Filled",
    "Platform",
    "RowState",
    "Student",
    "fill_gradebook",
    "grades_csv",
    "neighbours",
    "open_class",
    "read_submission",
]
