"""A reader for each map format and service. Each returns a `Survey` of footprints with tags."""
