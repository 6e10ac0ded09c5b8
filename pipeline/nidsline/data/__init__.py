"""From raw files to encoded arrays."""
