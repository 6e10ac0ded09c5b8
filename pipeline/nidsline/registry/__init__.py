"""Which model a name stands for: the deployed versions, and those in earlier commits."""
