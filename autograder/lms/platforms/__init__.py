"""One module for each platform. Its `read_` functions give None for another's files."""
