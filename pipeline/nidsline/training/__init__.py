"""The one training loop, the ACGAN's, and what makes them fast."""
