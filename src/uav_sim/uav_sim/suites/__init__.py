"""The suites: seeded tasks on which controllers are compared and trained."""
