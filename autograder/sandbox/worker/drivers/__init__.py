"""Drivers run beside the student's code: plain inputs go in, and plain values come out.

They decide nothing. Every comparison happens in the judge, in another process.
"""
