"""The trials behind a mark, arranged for the recognisers.

Nothing here goes by the name of a problem or a function. A layer counts as an activation, say,
because the key's right answers behave like one, so instructors' own assignments get names too.

Where the student's code gave no numbers, the evidence holds NaN, which is close to nothing.
"""
