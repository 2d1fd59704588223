"""What a learner is handed: demonstrations, flights and a validator."""
