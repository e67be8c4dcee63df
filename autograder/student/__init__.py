"""What pytest and a notebook's `check` ask the judge. `gradcheck_student.child` starts this."""
