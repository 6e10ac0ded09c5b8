"""A CNN that convolves each distinct patch of a batch once.

One-hot columns leave most of a record's grid empty. Three in five of the patches in a batch of NSL-KDD, and
three in four of UNSW-NB15's, are copies of another.
"""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

MOST_CELLS = 2**16  # so that the ids of a patch's four cells fit one 64-bit key
BLOCK = 64  # each new shape costs a new kernel, so patches are padded to a multiple of this
SCORED_BLOCK = 512  # scoring takes just this many at a time, or a row's rounding would depend on its batch
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, for Fibonacci hashing


class PatchCnn(nn.Sequential):
    """Unpadded 2 by 2 convolutions, then 2 by 2 max pooling, with activations, on images of one channel.

    Only `sparse` images, which are mostly zeros, are worth the search. The output of either shortcut lies in
    memory as (height, width, batch, channels), as an LSTM reads it.
    """

    def __init__(self, *layers: nn.Module, sparse: bool) -> None:
        super().__init__(*layers)
        self.sparse = sparse

    def forward(self, input: Tensor) -> Tensor:
        if input.is_cpu and self.sparse:  # a GPU would wait for the search
            parts = input[:, 0].split(MOST_CELLS // input[0].numel())
            return _joined(map(self._shared, parts), dim=2).permute(2, 3, 0, 1)
        return self._interleaved(input) if input.is_cpu and self.training else super().forward(input)

    def _shared(self, images: Tensor) -> Tensor:
        """The images are held as `ids` (batch, height, width) into distinct `cells` (distinct, channels)."""
        values = images.numpy()
        places, ids = _distinct(values.view(f"u{values.itemsize}"))
        cells = torch.from_numpy(values.take(places))[:, None]
        for layer in self:
            if isinstance(layer, nn.Conv2d):
                corners, ids = _distinct_patches(ids, 1, BLOCK if self.training else SCORED_BLOCK)
                blocks = [corners] if self.training else corners.reshape(-1, SCORED_BLOCK, 2, 2)
                kernels = layer.weight.permute(0, 2, 3, 1).flatten(1)
                cells = _joined(
                    functional.linear(_gathered(cells, block).flatten(1), kernels, layer.bias)
                    for block in blocks
                )
            elif isinstance(layer, nn.MaxPool2d):
                if layer.ceil_mode and any(side % 2 for side in ids.shape[1:]):
                    ids = np.pad(ids, ((0, 0), (0, 1), (0, 1)), "edge")
                corners, ids = _distinct_patches(ids, 2, BLOCK)
                # In stacks: torch takes an output of one pixel for channels first, and copies its gradient.
                stacks = _gathered(cells, corners).view(-1, 2 * BLOCK, 2, cells.shape[1]).permute(0, 3, 1, 2)
                cells = layer(stacks).permute(0, 2, 3, 1).flatten(0, 2)
            else:
                cells = layer(cells)
        return _gathered(cells, ids.transpose(1, 2, 0))

    def _interleaved(self, images: Tensor) -> Tensor:
        """Full grids share little. They convolve faster as one wide image, their columns taking turns."""
        batch, _, height, width = images.shape
        image = images.permute(1, 2, 3, 0).reshape(1, height, width * batch, 1).permute(0, 3, 1, 2)
        for layer in self:
            if isinstance(layer, nn.Conv2d):
                image = functional.conv2d(image, layer.weight, layer.bias, dilation=(1, batch))
            elif isinstance(layer, nn.MaxPool2d):
                joined = image.permute(0, 2, 3, 1).reshape(1, image.shape[2], -1, batch * image.shape[1])
                image = layer(joined.permute(0, 3, 1, 2))  # the whole batch's channels as those of one image
            else:
                image = layer(image)
        return image.view(batch, -1, *image.shape[2:])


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
    holders = np.empty(1 << bits, np.int32)
    holders[slots] = places
    twins = holders.take(slots)
    twins = np.where(flat.take(twins) == flat, twins, places)
    chosen = np.flatnonzero(twins == places)
    places[chosen] = np.arange(len(chosen))
    return chosen, places.take(twins).reshape(keys.shape)


def _joined(parts: Iterable[Tensor], dim: int = 0) -> Tensor:
    first, *more = parts
    return torch.cat([first, *more], dim) if more else first


def _gathered(cells: Tensor, ids: np.ndarray) -> Tensor:
    return cells.index_select(0, torch.from_numpy(ids.astype(np.int64).ravel())).unflatten(0, ids.shape)
