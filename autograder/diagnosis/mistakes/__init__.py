"""The catalogue's entries, by subject.

Most recognisers predict what code with the mistake would return, and ask the evidence
whether the student's numbers follow that prediction in every case.
"""
