"""The state of a run after an epoch, from which it continues as if it had never stopped."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from nidsline.training.adam import Adam
from nidsline.training.weights import snapshot

History = list[dict[str, float]]
HASHED_ROWS = 65_536


@dataclass
class State:
    """Random numbers are not part of it: each epoch seeds its own."""

    network: nn.Module
    loss: nn.Module
    optimiser: Adam
    history: History = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights with the lowest validation loss

    def save(self, path: Path) -> None:
        """Write the whole file or none of it."""
        groups = {"network": self.network.state_dict(), "loss": self.loss.state_dict(), "best": self.best}
        groups["optimiser"] = self.optimiser.state()
        tensors = {f"{group}/{name}": value for group in groups for name, value in groups[group].items()}
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.partial")
        with partial.open("wb") as file:
            file.write(save(snapshot(tensors), {"history": json.dumps(self.history)}))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)

    def restore(self, path: Path) -> None:
        """Take up what `save` wrote. Without a readable file, the run starts from the beginning."""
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
        for name, tensor in self.optimiser.state().items():
            tensor.copy_(groups["optimiser"][name])


def checkpoint_path(folder: Path, settings: str, arrays: Iterable[np.ndarray]) -> Path:
    """Named after a hash of the settings and data, so that no other run can take it up."""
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
