"""Running a trained network on an array."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from nidsline.training.device import autocast, one_thread
from nidsline.training.padding import in_fixed_batches

ALIGNED_WIDTH = 16  # float32 values in 64 bytes
MOST_THREADS = 16  # each holds a batch's activations
MOST_BATCHES = 8  # in one task of a thread, which Ctrl-C waits for


def predict(
    network: nn.Module,
    x: np.ndarray,
    precision: str = "float32",
    batch_size: int = 256,
    reentrant: bool = True,
) -> np.ndarray:
    """The network's outputs in float32, computed on the device that holds it.

    On a CPU, a `reentrant` network scores its batches in several threads, so no core waits for another.
    """
    device = next(network.parameters()).device

    def forward(batch: np.ndarray) -> np.ndarray:
        return network(torch.from_numpy(batch).to(device)).float().cpu().numpy()

    def run(rows: np.ndarray) -> np.ndarray:
        # Not inference_mode: under it, autocast converts the weights again for every batch.
        with torch.no_grad(), autocast(device, precision), _AlignedRows():
            return in_fixed_batches(forward, rows, batch_size)

    network.eval()
    if device.type != "cpu" or not reentrant:
        return run(x)
    threads = min(torch.get_num_threads(), MOST_THREADS)
    size = batch_size * min(len(x) // (batch_size * threads) + 1, MOST_BATCHES)
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(run, np.split(x, range(size, len(x), size)))))


class _AlignedRows(TorchFunctionMode):
    """Pads each dense layer's input with zeros, so that all its rows are aligned alike in memory.

    MKL adds up a row in an order that depends on its address, and so on its place in the batch.
    """

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if func is functional.linear and len(args) >= 2 and (missing := -args[0].shape[-1] % ALIGNED_WIDTH):
            args = (*(functional.pad(operand, (0, missing)) for operand in args[:2]), *args[2:])
        return func(*args, **(kwargs or {}))
