"""The exam for a scalar engine, whose problems can only be judged together.

`runs` puts graphs to the student's class, `ops` tries one op in each of its roles, and `survey`
tells the ops' faults from the traversal's. `exam` turns that into findings, `failures` writes
them up, and `derived` excuses an op that fails only through another.
"""
