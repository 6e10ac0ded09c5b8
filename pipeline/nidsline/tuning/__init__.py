"""Searching for the settings of an experiment that score best on its validation rows."""
