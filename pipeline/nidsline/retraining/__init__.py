"""Keeping a model current: new files become batches, and a challenger may replace the deployed model."""
