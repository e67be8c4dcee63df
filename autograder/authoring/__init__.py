"""Tools for the author of an assignment.

example      a small assignment to start from
validation   is the solution right, the starter blank, and every planted bug caught?
solution     the solution in its own process, graded with one bug at a time
sweep        every one-token slip in its source, and those that the cases miss
verdicts     what became of each bug and slip, and how to say it
"""
