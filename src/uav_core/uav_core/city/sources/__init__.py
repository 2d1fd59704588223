"""Readers that turn one kind of map file or service into outlines with tags."""
