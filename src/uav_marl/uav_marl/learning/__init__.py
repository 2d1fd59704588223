"""The learners. They are handed their flights and their validator."""
