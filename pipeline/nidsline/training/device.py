"""Where a network runs, and in which precision."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from nidsline.errors import UserError
from nidsline.terminal import say

RECURRENT = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)


def choose_device(name: str) -> torch.device:
    """The device that a `device` setting names: auto, cpu or cuda."""
    if name not in ("auto", "cpu", "cuda"):
        raise UserError(f"There is no device {name!r}. Choose auto, cpu or cuda.")
    if name != "cpu" and torch.cuda.is_available():
        try:
            # It is "available" also where this build has no kernels for the card, so run one.
            torch.ones(1, device="cuda").add(1).item()
            return torch.device("cuda")
        except RuntimeError as error:
            cause = f"PyTorch cannot run on this GPU ({str(error).strip().splitlines()[0]})"
            if name == "cuda":
                raise UserError(f"{cause}. Install a build for this card, or set device to cpu.") from error
            say(f"{cause}, so it uses the CPU.")
    if name == "cuda":
        raise UserError("device is cuda, but PyTorch finds no GPU here. Set device to auto or cpu.")
    return torch.device("cpu")


def to_device(network: nn.Module, device: torch.device) -> None:
    """Move it, with its convolutions channels last, which is the faster layout."""
    if device.type == "cuda":
        torch.backends.cudnn.deterministic = True
        # TF32 would round float32 to three digits.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    for layer in network.to(device).modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx512_bf16", False)


@contextmanager
def autocast(device: torch.device, precision: str) -> Iterator[None]:
    """Mixed precision, if `precision` is auto and bfloat16 is native."""
    mixed = precision == "auto" and has_bfloat16(device)
    recurrence = Float32Recurrence() if mixed and device.type == "cuda" else nullcontext()
    with torch.autocast(device.type, torch.bfloat16, enabled=mixed), recurrence:
        yield


class Float32Recurrence(TorchFunctionMode):
    """Takes recurrent layers out of autocast, under which cuDNN would run them in float16.

    Small gradients round to zero in float16, unless the loss is scaled.
    """

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if func not in RECURRENT:
            return func(*args, **(kwargs or {}))
        with torch.autocast(args[0].device.type, enabled=False):
            return func(*_in_float32(args), **(kwargs or {}))


def _in_float32(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_in_float32(each) for each in value]
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
