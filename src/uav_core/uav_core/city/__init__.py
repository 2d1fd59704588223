"""Cities as extruded building footprints: their file format, and importing them from maps."""
