"""The marking pages: a view of an output folder, served to this machine alone.

    marking  the class as it stands, and the changes that a marker can make
    updater  the process that carries those changes into the outputs
    queue    the pages for code: one review, and a group that fails in the same way
    answers  the pages for written answers and their rubrics
    forms    what those pages share
    server   the application, and who may reach it

The templates are in `report/templates/review/`, beside the parts that they use.
"""
