"""The bundled assignments: one folder each, with a declaration and a master notebook."""
