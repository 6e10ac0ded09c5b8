"""Where a network runs, and in which precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from nidsline.errors import UserError


def choose_device(name: str) -> torch.device:
    """The device that a `device` setting names: auto, cpu or cuda."""
    if name not in ("auto", "cpu", "cuda"):
        raise UserError(f"There is no device {name!r}. Choose auto, cpu or cuda.")
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise UserError("device is cuda, but PyTorch finds no GPU here. Set device to auto or cpu.")
    return torch.device("cpu")


def to_device(network: nn.Module, device: torch.device) -> None:
    """Move it, with its convolutions channels last, which is the faster layout."""
    if device.type == "cuda":
        torch.backends.cudnn.deterministic = True
    for layer in network.to(device).modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx512_bf16", False)


def autocast(device: torch.device, precision: str) -> torch.autocast:
    """Mixed precision, if `precision` is auto and bfloat16 is native."""
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "auto" and has_bfloat16(device))


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
