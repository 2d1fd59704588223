"""Running trainings: their tasks, experience, validation, seeds and reports."""
