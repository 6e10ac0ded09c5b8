"""A user's own network, from a file under the current directory."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from nidsline import plugins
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
        network_class = self._find_class()
        remedy = f"It is built from (features, classes, **options), and given a tensor (batch, {features})."
        with plugins.explained(model, self.task.code, remedy):
            network = network_class(features, classes, **self.settings.options).eval()
            with torch.no_grad():
                logits = network(torch.zeros(PROBE_ROWS, features))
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

    def _find_class(self) -> type[nn.Module]:
        """In the file itself, never by an import: a model folder must not be able to name installed code."""
        source, name = plugins.source_of(self.settings.model), self.settings.model.partition(":")[2]
        if source not in self.task.code:
            self.read_code()
        if source not in self.task.code:
            raise UserError(f"There is no {source} in {Path.cwd()}. Put the file that defines {name} there.")
        module = plugins.run(source, self.task.code[source])
        found = getattr(module, name, None)
        if isinstance(found, type) and issubclass(found, nn.Module) and found.__module__ == module.__name__:
            return found
        raise UserError(
            f"{source} defines no torch.nn.Module called {name}. Define it there, or fix `model`."
        )
