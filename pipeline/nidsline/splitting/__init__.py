"""Choosing rows and classes, and assigning the rows to training, validation and test."""
