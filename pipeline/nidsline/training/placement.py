"""A network on a device, in the form that is fastest there. Its weights and their names do not change."""

import torch
from torch import Tensor, nn

LEVELS = 2**16


def place(network: nn.Module, device: torch.device) -> None:
    if device.type == "cuda":
        torch.backends.cudnn.deterministic = True
    network.to(device)
    for layer in list(network.modules()):
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
        for name, child in layer.named_children():
            if device.type == "cpu" and type(child) is nn.Dropout and 0 < child.p < 1:
                setattr(layer, name, CoarseDropout(child.p))


class CoarseDropout(nn.Dropout):
    """Draws 16 bits for each value, four at a time. On a CPU, torch spends ten times as long on its mask."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        words = torch.empty(-(-input.numel() // 4), dtype=torch.int64, device=input.device)
        draws = words.random_(-(2**63), None).view(torch.int16)[: input.numel()].view(input.shape)
        dropped = min(round(self.p * LEVELS), LEVELS - 1)
        mask = torch.ge(draws, dropped - LEVELS // 2, out=torch.empty_like(input, requires_grad=False))
        return input * mask * (LEVELS / (LEVELS - dropped))
