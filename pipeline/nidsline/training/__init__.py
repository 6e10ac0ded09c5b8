"""The one training loop, with its batches, checkpoints and choice of device."""
