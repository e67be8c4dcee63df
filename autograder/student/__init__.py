"""The far side of `gradcheck_student.child`: what pytest and a notebook's `check` ask the judge."""
