"""Tools for the author of an assignment.

example      a small assignment to start from
validation   is the solution right, the starter blank, and every planted bug caught?
plants       which bugs to plant in each kind of problem
saboteur     the wrappers that carry those bugs, beside the solution
overwrites   one more bug, planted in the solution's source
verdicts     what became of each bug, as a table
"""
