"""The key: every case of an assignment with its right answer, as plain data.

The judge needs nothing else, so students can be given a key without the solution.
`build.build_key` makes one; `banks` describes what it holds.
"""
