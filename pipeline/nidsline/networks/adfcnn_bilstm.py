"""ADFCNN-BiLSTM: Li, Li and Jia, Sensors 25(5):1382, 2025.

Every tensor here is (batch, length, channels), the layout that the matrix products and the LSTM want.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nidsline.networks.layers import Perceptron, StepConv, StepNorm, StepPool

CHANNELS = (128, 256)
UNITS = 128
HEADS = 4


class AdfcnnBiLstm(nn.Module):
    """Section 3.1. The switches give the ablations of Table 8."""

    def __init__(
        self,
        classes: int,
        *,
        deformable: bool = True,
        eca: bool = True,
        spatial_attention: bool = True,
        bilstm: bool = True,
        multi_head_attention: bool = True,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        convolution = DeformableConv if deformable else StepConv
        self.spatial = nn.Sequential()
        for inputs, outputs in ((1, CHANNELS[0]), CHANNELS):
            # The paper has ReLU before pooling. They commute, and this order is a quarter of the work.
            self.spatial.extend([convolution(inputs, outputs, 3), StepPool(4), nn.ReLU(), StepNorm(outputs)])
            if eca:
                self.spatial.append(EfficientChannelAttention())
        if spatial_attention:
            self.spatial.append(SpatialAttention())
        width = 2 * UNITS if bilstm else CHANNELS[-1]
        self.bilstm = nn.LSTM(CHANNELS[-1], UNITS, batch_first=True, bidirectional=True) if bilstm else None
        self.attention = MultiHeadAttention(width, HEADS) if multi_head_attention else nn.Identity()
        self.categories = nn.Sequential(nn.Dropout(dropout), Perceptron(width, classes, widths=(128,)))

    def forward(self, x: Tensor) -> Tensor:
        steps = self.spatial(x[:, :, None])  # (batch, features / 16, 256)
        if self.bilstm is not None:
            steps, _ = self.bilstm(steps)
        return self.categories(self.attention(steps).mean(dim=1))


class DeformableConv(nn.Conv1d):
    """y(p_0) = sum over n of w(p_n) x(p_0 + p_n + delta p_n): equation 2, with x zero outside the input."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__(inputs, outputs, kernel)
        self.offsets = StepConv(inputs, kernel, kernel)
        for parameter in self.offsets.parameters():
            nn.init.zeros_(parameter)

    def forward(self, input: Tensor) -> Tensor:
        batch, length, _ = input.shape
        (kernel,) = self.kernel_size
        p_0 = torch.arange(length, device=input.device)[:, None]
        p_n = torch.arange(kernel, device=input.device) - kernel // 2
        # In bfloat16, a position above 64 could only be a multiple of one half.
        delta_p_n = self.offsets(input).to(self.weight.dtype)
        taps = interpolate(input, (p_0 + p_n + delta_p_n).flatten(1))  # (batch, length * kernel, channels)
        return functional.linear(taps.view(batch, length, -1), self.weight.mT.flatten(1), self.bias)


def interpolate(x: Tensor, positions: Tensor) -> Tensor:
    """x at fractional `positions` (batch, samples), linearly. Gives (batch, samples, channels)."""
    padded = functional.pad(x, (0, 0, 1, 1))
    floor = positions.detach().floor()
    fraction = (positions - floor)[:, :, None]
    # Whatever lies outside the input lands on the padding.
    below, above = ((floor.long() + step).clamp(0, x.shape[1] + 1)[:, :, None] for step in (1, 2))
    if x.shape[2] == 1:
        return (1 - fraction) * padded.gather(1, below) + fraction * padded.gather(1, above)
    # With many channels, one batched matrix product is faster than gathering each of them.
    mixing = fraction.new_zeros(*positions.shape, padded.shape[1])
    return mixing.scatter_add_(2, below, 1 - fraction).scatter_add_(2, above, fraction) @ padded


class EfficientChannelAttention(nn.Module):
    """ECA, section 3.2: global average pooling, a convolution across channels, and a sigmoid."""

    def __init__(self, kernel: int = 5) -> None:
        super().__init__()
        self.convolution = SlidingSum(1, kernel)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.convolution(x.mean(dim=1)[:, :, None]).sigmoid().mT.to(x.dtype)


class SpatialAttention(nn.Module):
    """SAM, section 3.2: each position's channel mean and maximum, a convolution, and a sigmoid."""

    def __init__(self, kernel: int = 7) -> None:
        super().__init__()
        self.convolution = SlidingSum(2, kernel)

    def forward(self, x: Tensor) -> Tensor:
        descriptor = torch.stack([x.mean(dim=2), x.max(dim=2).values], dim=2)
        return x * self.convolution(descriptor).sigmoid().to(x.dtype)


class SlidingSum(nn.Conv1d):
    """A convolution to one channel without bias, as shifted sums: library kernels idle on so few channels."""

    def __init__(self, inputs: int, kernel: int) -> None:
        super().__init__(inputs, 1, kernel, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        (kernel,), length = self.kernel_size, input.shape[1]
        padded = functional.pad(input, (0, 0, kernel // 2, kernel // 2))
        shifted = [padded[:, tap : tap + length] * self.weight[0, :, tap] for tap in range(kernel)]
        return torch.stack(shifted).sum(dim=0).sum(dim=2, keepdim=True)


class MultiHeadAttention(nn.Module):
    """MHA, section 3.3: every step attends to every other."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        weights = (query @ key.mT / query.shape[3] ** 0.5).softmax(dim=3)  # (batch, heads, steps, steps)
        return self.merge((weights @ value).transpose(1, 2).flatten(2))
