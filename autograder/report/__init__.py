"""Say what the judge found. Each failure is worded once, as data, and then rendered.

    headlines    what is wrong, in one line
    differences  how two sets of numbers differ
    tables       which of the numbers to show
    listing      the student's function, with its faulty line
    evidence     the numbers and facts behind a headline
    feedback     all that is said about a problem, and about a submission

    terminal     feedback as text
    pages        feedback as HTML, with `pictures`
    notebook     feedback inside the student's own notebook, with `cells` and `text_cells`
    index        the instructor's page, from `overview` and each `notice`
    code         the student's code, for the instructor
    alike        who fails in the same way, and whether the key may be wrong

Nothing is imported here, so that the terminal does not wait for the libraries behind the pages.
"""
