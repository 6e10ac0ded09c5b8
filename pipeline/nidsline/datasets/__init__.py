"""A project's raw files: adding, finding and removing them."""
