"""Suites of seeded tasks, and comparing controllers on them."""
