"""The marking pages: a view of an output folder, served to this machine alone.

    desk       the class as it stands, and the changes that a marker can make
    publisher  the process that carries those changes into the outputs
    queue      the pages for code: one case, and a group that fails alike
    answers    the pages for written answers and their rubrics
    forms      what those pages share
    server     the application, and who may reach it

The templates are in `report/templates/review/`, beside the parts that they use.
"""
