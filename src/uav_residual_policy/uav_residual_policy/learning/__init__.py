"""The learners. Only this package imports torch; it is handed its flights and its validator."""
