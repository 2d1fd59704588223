"""Cities: their file format, and importing them from maps."""
