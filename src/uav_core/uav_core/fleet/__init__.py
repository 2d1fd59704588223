"""All UAVs of a run as arrays, and what each perceives of the others."""
