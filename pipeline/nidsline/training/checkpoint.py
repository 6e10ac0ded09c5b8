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

History = list[dict[str, float]]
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
    optimiser: torch.optim.AdamW
    history: History = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights with the lowest validation loss

    def save(self, path: Path) -> None:
        """Write the whole file or none of it."""
        groups = {"network": self.network.state_dict(), "loss": self.loss.state_dict(), "best": self.best}
        groups |= {f"optimiser{at}": state for at, state in self.optimiser.state_dict()["state"].items()}
        tensors = {f"{group}/{name}": value for group in groups for name, value in groups[group].items()}
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.partial")
        with partial.open("wb") as file:
            file.write(save(snapshot(tensors), {"history": json.dumps(self.history)}))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)

    def restore(self, path: Path) -> None:
        """Load what `save` wrote. Without a readable file, the run starts from the beginning."""
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(path, "pt") as file:
                for key in file.offset_keys():
                    group, _, name = key.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key)
                self.history = json.loads(file.metadata()["history"])
        except (OSError, SafetensorError):
            return
        self.network.load_state_dict(groups.pop("network"))
        self.loss.load_state_dict(groups.pop("loss", {}))
        self.best = groups.pop("best", {})
        for at, parameter in enumerate(self.optimiser.param_groups[0]["params"]):
            for name, saved in groups.get(f"optimiser{at}", {}).items():
                # The fused kernel walks tensors in memory order, so the moments need the parameter's layout.
                like = parameter.new_empty(()) if name == "step" else torch.empty_like(parameter)
                self.optimiser.state[parameter][name] = like.copy_(saved)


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
