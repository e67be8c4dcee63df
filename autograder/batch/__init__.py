"""Everything between the commands and the judge."""
