"""From results to the files that a spreadsheet or a learning platform takes."""

from autograder.gradebook.book import RowState
from autograder.gradebook.feedback import write_moodle_feedback
from autograder.gradebook.fill import Filled, Student, fill_gradebook
from autograder.gradebook.grades import grades_csv

__all__ = ["Filled", "RowState", "Student", "fill_gradebook", "grades_csv", "write_moodle_feedback"]
