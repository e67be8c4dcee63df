"""Grade backpropagation homework against a reference."""
