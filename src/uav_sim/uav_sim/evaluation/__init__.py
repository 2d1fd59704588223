"""Comparing controllers on a suite, and reporting the scores."""
