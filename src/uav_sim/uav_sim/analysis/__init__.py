"""Totals, scores and statistics of flights, live or from a bag."""
