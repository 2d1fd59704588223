"""Errors, files, input limits and signals. Nothing here knows about flight."""
