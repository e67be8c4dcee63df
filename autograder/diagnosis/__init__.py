"""Name the mistake behind a failure, from what the code does."""
