"""Normal noise for the steps of a GAN."""

import math

import torch
from torch import Tensor

POOL = 1 << 20


class Noise:
    """On a CPU, a window at a random place in one long draw. Fresh draws would be a tenth of each step."""

    def __init__(self, like: Tensor) -> None:
        self.device = like.device
        self.pool = torch.randn(POOL if like.is_cpu else 0)

    def __call__(self, *shape: int) -> Tensor:
        size = math.prod(shape)
        if 2 * size > len(self.pool):
            return torch.randn(shape, device=self.device)
        start = int(torch.randint(POOL - size, ()))
        return self.pool[start : start + size].view(shape)
