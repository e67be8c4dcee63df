"""An autograder for Gradescope.

On the instructor's machine:
    export          writes the zip

On the platform:
    setup.sh        installs Python and our wheel, once for each upload of the zip
    run_autograder  sees to it that there are results, whatever becomes of `__main__`
    __main__        judges the submission
    results         puts the result into the platform's format
"""

KEY = "private.key"  # its name in the zip
