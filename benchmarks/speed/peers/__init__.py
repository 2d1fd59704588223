"""The peers' sides. These run in an environment of their own, which lacks the suite's needs."""
