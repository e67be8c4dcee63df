"""One idea of a case, for every kind of problem.

case      a short script, and the right answers to what it reads
loaded    a submission in its own process, which runs cases
trial     a case, with what came back for it
compare   the one tolerance
failure   the one ladder, from a crash down to a wrong number
source    a case as Python to paste
edits     one-token edits of a statement, and the patch for one
streams   the random numbers from which cases are drawn
"""
