"""Keeping a model current: finding new files, dealing their rows, and judging a challenger."""
