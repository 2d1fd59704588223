"""What a policy sees: its own flight, the walls around it, and its neighbours."""
