"""The exam for a scalar engine, whose problems can only be judged together.

`runs` puts graphs to the student's class, `ops` tries one op in each of its roles, `exam` shares
out the blame between the ops and the traversal, and `failures` writes up what went wrong.
"""
