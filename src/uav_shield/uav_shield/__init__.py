"""The safety shield: it filters any controller's actions. docs/safety.md has the argument."""
