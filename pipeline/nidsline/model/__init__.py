"""A trained model as users hold it: fitted, stored in a folder, and scoring records."""
