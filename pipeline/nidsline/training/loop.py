"""The training loop of every network: classifiers, autoencoders and forecasters."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from nidsline.errors import UserError
from nidsline.training.batches import Batches
from nidsline.training.checkpoint import History, State, checkpoint_path
from nidsline.training.device import autocast
from nidsline.training.progress import Progress
from nidsline.training.weights import snapshot

WARM_UP = 0.15  # the share of one cycle in which the learning rate rises
VALIDATION_BATCH = 256


@dataclass(frozen=True)
class Plan:
    """How to train. The defaults are plain Adam in float32."""

    name: str = "network"
    epochs: int = 1
    batch_size: int = 256
    learning_rate: float = 1e-3
    one_cycle: bool = False
    weight_decay: float = 0.0
    clip: float | None = None
    patience: int | None = None  # None runs every epoch and keeps the last weights
    bfloat16: bool = False
    seed: int = 0
    identity: str = ""  # whatever else tells this run's checkpoint from another's

    def rate(self, step: int, steps: int) -> float:
        """The learning rate: constant, or a linear rise and a cosine fall."""
        if not self.one_cycle:
            return self.learning_rate
        done = (step + 0.5) / steps
        if done < WARM_UP:
            return self.learning_rate * done / WARM_UP
        return self.learning_rate * (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2


def train(
    network: nn.Module,
    loss: nn.Module,
    training: Batches,
    validation: Batches,
    plan: Plan,
    checkpoints: Path | None = None,
) -> History:
    """Fit `network` in place, on the device of the data, and return each epoch's losses."""
    place(network, training.device)
    loss.to(training.device)
    optimiser = torch.optim.AdamW(
        network.parameters(), plan.learning_rate, weight_decay=plan.weight_decay, fused=True
    )
    state = State(network, loss, optimiser)
    path = None
    if checkpoints is not None:
        arrays = [array for data in (training, validation) for array in (data.positions, *data.arrays)]
        path = checkpoint_path(checkpoints, f"{plan}{network}{loss}", arrays)
        state.restore(path)

    steps = len(training.edges(plan.batch_size)) - 1
    progress = Progress(plan.name, plan.epochs, steps, len(state.history))
    while not _finished(state.history, plan):
        epoch = len(state.history) + 1
        losses = {"train_loss": _learn(state, training, plan, epoch, steps, progress)}
        if len(validation):
            losses["validation_loss"] = _validate(state, validation, plan)
        if not all(map(math.isfinite, losses.values())):
            raise UserError(f"The loss of {plan.name} is not finite in epoch {epoch}. Lower learning_rate.")
        state.history.append({"epoch": epoch, **losses})
        if plan.patience and len(validation) and _epochs_since_best(state.history) == 0:
            state.best = snapshot(network.state_dict())
        if path is not None:
            state.save(path)
        progress.epoch(epoch, losses, last=_finished(state.history, plan))

    if state.best:
        network.load_state_dict(state.best)
    network.eval()
    return state.history


def place(network: nn.Module, device: torch.device) -> None:
    """Move a network to a device, in the layout that its convolutions are fastest in."""
    if device.type == "cuda":
        torch.backends.cudnn.deterministic = True
    network.to(device)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)


def _learn(state: State, data: Batches, plan: Plan, epoch: int, steps: int, progress: Progress) -> float:
    torch.manual_seed(int(np.random.SeedSequence([plan.seed, epoch]).generate_state(1)[0]))
    state.network.train()
    state.loss.train()
    parameters = list(state.network.parameters())
    total = torch.zeros((), dtype=torch.float64, device=data.device)  # read once, so no step waits for a GPU
    batches = data.in_batches(plan.batch_size, shuffle=True)
    for step, (inputs, targets) in enumerate(batches, start=(epoch - 1) * steps):
        with autocast(data.device, plan.bfloat16):
            outputs = state.network(inputs)
        loss = state.loss(outputs.float(), targets)
        state.optimiser.zero_grad()
        loss.backward()
        if plan.clip is not None:
            nn.utils.clip_grad_norm_(parameters, plan.clip, foreach=True)
        state.optimiser.param_groups[0]["lr"] = plan.rate(step, plan.epochs * steps)
        state.optimiser.step()
        total += loss.detach() * len(inputs)
        progress.step(epoch)
    return total.item() / len(data)


@torch.no_grad()
def _validate(state: State, data: Batches, plan: Plan) -> float:
    state.network.eval()
    state.loss.eval()
    total = torch.zeros((), dtype=torch.float64, device=data.device)
    for inputs, targets in data.in_batches(VALIDATION_BATCH):
        with autocast(data.device, plan.bfloat16):
            outputs = state.network(inputs)
        total += state.loss(outputs.float(), targets) * len(inputs)
    return total.item() / len(data)


def _epochs_since_best(history: History) -> int:
    losses = [epoch["validation_loss"] for epoch in history if "validation_loss" in epoch]
    return len(losses) - 1 - int(np.argmin(losses)) if losses else 0


def _finished(history: History, plan: Plan) -> bool:
    return len(history) >= plan.epochs or _epochs_since_best(history) >= (plan.patience or math.inf)
