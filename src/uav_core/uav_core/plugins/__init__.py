"""Loading controllers and their trained weights by name."""
