"""Choosing rows, classes and features, and dealing the rows out to training, validation and test."""
