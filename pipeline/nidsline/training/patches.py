"""Accelerators for CBF-IDS on a CPU, which convolve by a matrix product over the 2 by 2 patches.

One-hot columns leave most of a record's grid empty. Three in five of the patches in a batch of NSL-KDD, and
three in four of UNSW-NB15's, are copies of another, so each distinct one is convolved once.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nidsline.networks.cbf_ids import CbfCnn, CbfIds

MOST_CELLS = 2**16  # so that the ids of a patch's four cells fit one 64-bit key
BLOCK = 64  # each new shape costs a new kernel, so patches are padded to a multiple of this
SCORED_BLOCK = 512  # scoring takes just this many at a time, or a row's rounding would depend on its batch
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, for Fibonacci hashing


def accelerate(network: CbfIds, sparse: bool) -> CbfIds:
    """Speed `network` up in place. `sparse` rows are mostly zeros. Its weights keep their names."""
    if isinstance(network.steps, CbfCnn):
        network.steps.layers = (_SharedPatches if sparse else _AllPatches)(*network.steps.layers)
    return network


class _AllPatches(nn.Sequential):
    """Only for training in bfloat16, where oneDNN's convolutions are slow to give their gradients."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and torch.is_autocast_enabled("cpu")):
            return super().forward(input)
        for layer in self:
            if isinstance(layer, nn.Conv2d):
                cells = input.permute(0, 2, 3, 1)  # (batch, height, width, channels)
                pairs = torch.cat([cells[:, :, :-1], cells[:, :, 1:]], dim=3)
                patches = torch.cat([pairs[:, :-1], pairs[:, 1:]], dim=3)
                input = functional.linear(patches, _kernels(layer), layer.bias).permute(0, 3, 1, 2)
            else:
                # Not in place: autograd would copy the gradient of a changed view.
                input = input.relu() if isinstance(layer, nn.ReLU) else layer(input)
        return input


class _SharedPatches(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu:  # a GPU would wait for the search
            return super().forward(input)
        parts = input[:, 0].split(MOST_CELLS // input[0].numel())
        return torch.cat([self._shared(part) for part in parts]).permute(0, 3, 1, 2)

    def _shared(self, images: Tensor) -> Tensor:
        """The images are held as `ids` (batch, height, width) into distinct `cells` (distinct, channels)."""
        values = images.numpy()
        places, ids = _distinct(values.view(f"u{values.itemsize}"))
        cells = torch.from_numpy(values.take(places))[:, None]
        for layer in self:
            if isinstance(layer, nn.Conv2d):
                corners, ids = _distinct_patches(ids, 1, BLOCK if self.training else SCORED_BLOCK)
                blocks = [corners] if self.training else corners.reshape(-1, SCORED_BLOCK, 2, 2)
                kernels = _kernels(layer)
                patches = (_gathered(cells, block).flatten(1) for block in blocks)
                cells = torch.cat([functional.linear(each, kernels, layer.bias) for each in patches])
            elif isinstance(layer, nn.MaxPool2d):
                if layer.ceil_mode and any(side % 2 for side in ids.shape[1:]):
                    ids = np.pad(ids, ((0, 0), (0, 1), (0, 1)), "edge")
                corners, ids = _distinct_patches(ids, 2, BLOCK)
                # In stacks: torch takes an output of one pixel for channels first, and copies its gradient.
                stacks = _gathered(cells, corners).view(-1, 2 * BLOCK, 2, cells.shape[1]).permute(0, 3, 1, 2)
                cells = layer(stacks).permute(0, 2, 3, 1).flatten(0, 2)
            else:
                cells = layer(cells)
        return _gathered(cells, ids)


def _kernels(layer: nn.Conv2d) -> Tensor:
    """(outputs, 4 * inputs), in the order of a patch's cells."""
    return layer.weight.permute(0, 2, 3, 1).flatten(1)


def _distinct_patches(ids: np.ndarray, stride: int, block: int) -> tuple[np.ndarray, np.ndarray]:
    """The ids of the patches' corners (distinct, 2, 2), and which patch is at each position."""
    before, after = slice(0, -1, stride), slice(1, None, stride)
    pairs = ids[:, :, after] << 16 | ids[:, :, before]
    keys = (pairs[:, after] << 32 | pairs[:, before]).view(np.uint64)
    places, ids = _distinct(keys)
    padded = places.take(np.arange(len(places) + -len(places) % block), mode="clip")
    return keys.take(padded).view(np.uint16).reshape(-1, 2, 2), ids


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat places of some keys that stand for all, and for each key the number of an equal one of them.

    This is `np.unique` without its sort. A key that loses its slot to another only goes unshared.
    """
    flat, places, bits = keys.ravel(), np.arange(keys.size), keys.size.bit_length() + 3
    slots = (flat * GOLDEN >> np.uint64(64 - bits)).view(np.int64)
    table = np.empty(1 << bits, np.int32)
    table[slots] = places
    equals = table.take(slots)
    equals = np.where(flat.take(equals) == flat, equals, places)
    chosen = np.flatnonzero(equals == places)
    places[chosen] = np.arange(len(chosen))
    return chosen, places.take(equals).reshape(keys.shape)


def _gathered(cells: Tensor, ids: np.ndarray) -> Tensor:
    return cells.index_select(0, torch.from_numpy(ids.astype(np.int64).ravel())).unflatten(0, ids.shape)
