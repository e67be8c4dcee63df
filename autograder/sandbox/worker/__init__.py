"""The code that shares a process with a submission.

It is run by path and imports nothing else of ours, so it holds no expected value and no seed.
Nothing in here is trusted once student code has run: the judge checks all that it says.
"""
