"""Controllers that learn nothing: the bare reference, the teacher and ORCA."""
