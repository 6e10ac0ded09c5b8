"""Running a trained network on an array."""

import numpy as np
import torch
from torch import nn

from nidsline.training.device import autocast
from nidsline.training.padding import in_fixed_batches


def predict(network: nn.Module, x: np.ndarray, bfloat16: bool = False, batch_size: int = 256) -> np.ndarray:
    """The network's outputs in float32, computed on the device that holds it."""
    device = next(network.parameters()).device

    def forward(batch: np.ndarray) -> np.ndarray:
        return network(torch.from_numpy(batch).to(device)).float().cpu().numpy()

    network.eval()
    # Not inference_mode: under it, autocast converts the weights again for every batch.
    with torch.no_grad(), autocast(device, bfloat16):
        return in_fixed_batches(forward, x, batch_size)
