"""The search for the highest demand that a service can carry."""
