"""Safetensors files: a network's weights, and the checkpoint from which a stopped run continues."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from nidsline.errors import UserError

type History = list[dict[str, float]]
HASHED_ROWS = 65_536


def snapshot(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Contiguous copies on the CPU that share no memory, as safetensors requires."""
    return {
        name: tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in tensors.items()
    }


def save_weights(network: nn.Module, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(save(snapshot(network.state_dict())))


def load_weights(network: nn.Module, path: Path) -> None:
    try:
        network.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UserError(
            f"{path} is missing, damaged or made for another network. Train the model again."
        ) from error


@dataclass
class TrainingState:
    """Random numbers are not part of it: each epoch seeds its own."""

    network: nn.Module
    loss: nn.Module
    optimiser: torch.optim.Optimizer
    history: History = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights with the lowest validation loss

    def save(self, path: Path) -> None:
        """Write the whole file or none of it."""
        groups = {"network": self.network.state_dict(), "loss": self.loss.state_dict(), "best": self.best}
        groups |= {f"optimiser{at}": state for at, state in self.optimiser.state_dict()["state"].items()}
        values = {f"{group}/{name}": value for group in groups for name, value in groups[group].items()}
        tensors = {key: value for key, value in values.items() if isinstance(value, Tensor)}
        plain = {
            key: value for key, value in values.items() if key not in tensors
        }  # such as a count of steps
        metadata = {"history": json.dumps(self.history), "plain": json.dumps(plain)}
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.partial")
        with partial.open("wb") as file:
            file.write(save(snapshot(tensors), metadata))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)

    def restore(self, path: Path) -> None:
        """Load what `save` wrote. Without a readable file, the run starts from the beginning."""
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(path, "pt") as file:
                tensors = {key: file.get_tensor(key) for key in file.offset_keys()}
                for key, value in (tensors | json.loads(file.metadata()["plain"])).items():
                    group, _, name = key.partition("/")
                    groups.setdefault(group, {})[name] = value
                self.history = json.loads(file.metadata()["history"])
        except (OSError, SafetensorError):
            return
        self.network.load_state_dict(groups.pop("network"))
        self.loss.load_state_dict(groups.pop("loss", {}))
        self.best = groups.pop("best", {})
        moments = {int(group.removeprefix("optimiser")): state for group, state in groups.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        for parameter, state in self.optimiser.state.items():
            for name, saved in state.items():
                # The fused kernel walks tensors in memory order, so the moments need the parameter's layout.
                if isinstance(saved, Tensor) and saved.dim() and saved.shape == parameter.shape:
                    state[name] = torch.empty_like(parameter).copy_(saved)


def checkpoint_path(folder: Path, settings: str, arrays: Iterable[np.ndarray]) -> Path:
    """Named after a hash of the settings and data, so that no other run can resume from it."""
    digest = hashlib.sha256(settings.encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        for first in range(0, len(array), HASHED_ROWS):
            digest.update(array[first : first + HASHED_ROWS].tobytes())
    return folder / f"{digest.hexdigest()[:24]}.checkpoint"


def discard_checkpoints(folder: Path | None) -> None:
    """Call this after a whole fit: the hash cannot see a change of code, so a rerun must start afresh."""
    for path in folder.glob("*.checkpoint*") if folder else ():
        path.unlink()
