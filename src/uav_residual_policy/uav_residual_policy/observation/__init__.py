"""What a learned policy sees. Flying, and training from bags, use this same code."""
