"""One torch module per paper, the layers that they share, and the losses."""
