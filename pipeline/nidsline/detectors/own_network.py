"""A user's own network, from a file under the current directory."""

import sys
from dataclasses import replace
from pathlib import Path
from traceback import extract_tb
from types import ModuleType

import numpy as np
import torch
from torch import nn

from nidsline.detectors.base import Examples
from nidsline.detectors.network import NetworkDetector
from nidsline.detectors.settings import OwnNetworkSettings
from nidsline.errors import UserError
from nidsline.terminal import say
from nidsline.training.checkpoint import History

PROBE_ROWS = 3


class OwnNetwork(NetworkDetector[OwnNetworkSettings]):
    reentrant = False  # its `forward` may keep things on `self`

    def build(self) -> nn.Module:
        model, features, classes = self.settings.model, len(self.task.features), len(self.task.classes)
        source, name = self.settings.source, model.partition(":")[2]
        if not (self.task.code or source.is_file()):
            raise UserError(f"There is no {source} in {Path.cwd()}. Put the file that defines {name} there.")
        # As part of the task, it also keeps an edited network from taking up this one's checkpoint.
        self.task = replace(self.task, code=self.task.code or source.read_bytes())
        network_class = _find_class(source, self.task.code, name)
        try:
            network = network_class(features, classes, **self.settings.options).eval()
            with torch.no_grad():
                logits = network(torch.zeros(PROBE_ROWS, features))
        except Exception as error:
            raise UserError(
                f"{model} failed with {_located(error, source)}. It is built from (features, classes, "
                f"**options), and given a tensor of shape (batch, {features})."
            ) from error
        returned = tuple(logits.shape) if isinstance(logits, torch.Tensor) else type(logits).__name__
        if returned != (PROBE_ROWS, classes):
            raise UserError(
                f"{model} returned {returned} for {PROBE_ROWS} rows. "
                f"It must return logits of shape (batch, {classes})."
            )
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise UserError(f"{model} has no parameters to train. Assign its layers to attributes of self.")
        return network

    def learn(
        self, train: Examples, validation: Examples, device: torch.device, checkpoints: Path | None
    ) -> History:
        self._check_outputs(np.array(train.x[:: max(len(train.x) // 16, 1)][:16]))
        return super().learn(train, validation, device, checkpoints)

    @torch.no_grad()
    def _check_outputs(self, rows: np.ndarray) -> None:
        """Two mistakes that train without an error."""
        model, x = self.settings.model, torch.from_numpy(rows)
        with torch.random.fork_rng([]):
            logits, reversed_logits = self.network(x), self.network(x.flip(0)).flip(0)
        if not torch.allclose(logits, reversed_logits, rtol=1e-3, atol=1e-4, equal_nan=True):
            raise UserError(
                f"{model} gives a row other logits when the rows around it change. A recurrent layer takes "
                "a 2-D tensor for one sequence: give it (batch, steps, width), with batch_first=True."
            )
        if (logits >= 0).all() and torch.allclose(logits.sum(1), torch.ones(len(x))):
            say(f"{model} seems to end in a softmax, which the loss applies again. Return logits instead.")


def _located(error: Exception, source: Path) -> str:
    file = str(source.resolve())
    lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == file]
    return f"{error!r} at {source}:{lines[-1]}" if lines else repr(error)


def _find_class(source: Path, code: bytes, name: str) -> type[nn.Module]:
    """Run the file itself, never an import: a model folder must not be able to name installed code."""
    module = ModuleType(f"own_network_{source.stem}")
    module.__file__ = str(source.resolve())
    sys.modules[module.__name__] = module  # dataclasses look their module up here
    try:
        exec(compile(code, module.__file__, "exec"), vars(module))
    except Exception as error:
        cause = _located(error, source)
        raise UserError(f"{source} failed to load with {cause}. Correct the file.") from error
    found = getattr(module, name, None)
    if not (isinstance(found, type) and issubclass(found, nn.Module) and found.__module__ == module.__name__):
        raise UserError(
            f"{source} defines no torch.nn.Module called {name}. Define it there, or fix `model`."
        )
    return found
