"""Output folders, the terminal and optional packages."""
