"""A CNN that learns from each distinct patch of a batch once.

One-hot columns leave most of a record's grid empty. Three in five of the patches in a batch of NSL-KDD, and
three in four of UNSW-NB15's, are copies of another.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

MOST_CELLS = 2**16  # so that the ids of a patch's four cells fit one 64-bit key
BLOCK = 64  # each new shape costs a new kernel, so patches are padded to a multiple of this


class PatchCnn(nn.Sequential):
    """Unpadded 2 by 2 convolutions, 2 by 2 max pooling and activations, on images of one channel."""

    def forward(self, input: Tensor) -> Tensor:
        # The search does not pay on full grids or with no backward pass, and a GPU would wait for it.
        if not self.training or not input.is_cpu or 2 * input.count_nonzero() > input.numel():
            return super().forward(input)
        pieces = input[:, 0].split(MOST_CELLS // input[0].numel())
        return torch.cat([self._shared(images) for images in pieces]).permute(0, 3, 1, 2)

    def _shared(self, images: Tensor) -> Tensor:
        """The images are held as `ids` (batch, height, width) into distinct `cells` (distinct, channels)."""
        values, ids = np.unique(images.numpy(), return_inverse=True)
        cells = torch.from_numpy(values)[:, None]
        for layer in self:
            if isinstance(layer, nn.Conv2d):
                patches, ids = _distinct_patches(cells, ids, stride=1)
                kernels = layer.weight.permute(0, 2, 3, 1)
                cells = functional.linear(patches.flatten(1), kernels.flatten(1), layer.bias)
            elif isinstance(layer, nn.MaxPool2d):
                if layer.ceil_mode and any(side % 2 for side in ids.shape[1:]):
                    ids = np.pad(ids, ((0, 0), (0, 1), (0, 1)), "edge")
                patches, ids = _distinct_patches(cells, ids, stride=2)
                cells = layer(patches.permute(0, 3, 1, 2)).flatten(1)
            else:
                cells = layer(cells)
        return _gathered(cells, ids)


def _distinct_patches(cells: Tensor, ids: np.ndarray, stride: int) -> tuple[Tensor, np.ndarray]:
    """The patches (distinct, 2, 2, channels), and which of them is at each position."""
    sides = slice(0, -1, stride), slice(1, None, stride)
    corners = np.stack([ids[:, rows, columns] for rows in sides for columns in sides], axis=-1)
    keys, ids = np.unique(corners.astype(np.uint16).view(np.int64)[..., 0], return_inverse=True)
    keys = np.resize(keys, len(keys) + -len(keys) % BLOCK)
    return _gathered(cells, keys.view(np.uint16).reshape(-1, 2, 2)), ids


def _gathered(cells: Tensor, ids: np.ndarray) -> Tensor:
    return cells.index_select(0, torch.from_numpy(ids.astype(np.int64).ravel())).unflatten(0, ids.shape)
