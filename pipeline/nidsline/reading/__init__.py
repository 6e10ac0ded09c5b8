"""From a path to frames with a format's own column names."""
