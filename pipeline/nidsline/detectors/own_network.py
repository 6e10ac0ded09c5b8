"""A user's own network, from a file under the current directory."""

import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import torch
from torch import nn

from nidsline.detectors.network import NetworkDetector
from nidsline.detectors.settings import OwnNetworkSettings
from nidsline.errors import UserError
from nidsline.training.loop import Plan

PROBE_ROWS = 3


class OwnNetwork(NetworkDetector[OwnNetworkSettings]):
    def build(self) -> nn.Module:
        model, features, classes = self.settings.model, len(self.task.features), len(self.task.classes)
        source, name = self.settings.source, model.partition(":")[2]
        if not source.is_file():
            raise UserError(f"There is no {source} in {Path.cwd()}. Put the file that defines {name} there.")
        self._code = source.read_bytes()
        network_class = _find_class(source, self._code, name)
        try:
            network = network_class(features, classes, **self.settings.options).eval()
            with torch.no_grad():
                logits = network(torch.zeros(PROBE_ROWS, features))
        except Exception as error:
            raise UserError(
                f"{model} failed with {error!r}. It must be built from (features, classes, **options), "
                f"and take a tensor of shape (batch, {features})."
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

    def plan(self) -> Plan:
        """An edit to the file makes a different run, which must not take up this one's checkpoint."""
        plan = super().plan()
        return replace(plan, identity=f"{plan.identity}{self._code!r}")


def _find_class(source: Path, code: bytes, name: str) -> type[nn.Module]:
    """Run the file itself, never an import: a model folder must not be able to name installed code."""
    module = ModuleType(f"own_network_{source.stem}")
    module.__file__ = str(source.resolve())
    sys.modules[module.__name__] = module  # dataclasses look their module up here
    try:
        exec(compile(code, module.__file__, "exec"), vars(module))
    except Exception as error:
        raise UserError(f"{source} failed to load with {error!r}. Correct the file.") from error
    found = getattr(module, name, None)
    if not (isinstance(found, type) and issubclass(found, nn.Module) and found.__module__ == module.__name__):
        raise UserError(
            f"{source} defines no torch.nn.Module called {name}. Define it there, or fix `model`."
        )
    return found
