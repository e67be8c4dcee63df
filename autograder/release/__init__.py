"""The repository that students get.

repo           all of its files
starter        the solution without its answers, by way of `preprocessors` and `check_cells`
leaks          refusing a starter that gives an answer away
graded         which definitions each problem grades
wheel          the grader, as a file that pip can install
folder         writing the files, without harm to other people's
"""
