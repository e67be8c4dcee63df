"""The key: every case of an assignment with its right answer, as plain data.

The judge needs nothing else, so students can be given a key without the solution.
`build` makes one, `key` stores it, and `format1` reads those that are stored in format 1.
"""
