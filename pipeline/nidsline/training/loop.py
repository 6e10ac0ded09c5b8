"""The training loop of every network: classifiers, autoencoders and forecasters."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from nidsline.errors import UserError
from nidsline.training.adam import Adam
from nidsline.training.batches import Batches
from nidsline.training.checkpoint import History, State, checkpoint_path
from nidsline.training.device import autocast, one_thread
from nidsline.training.graphs import Replayed
from nidsline.training.placement import place
from nidsline.training.progress import Progress
from nidsline.training.weights import snapshot

WARM_UP = 0.15  # the share of one cycle in which the learning rate rises
VALIDATION_BATCH = 256
SMALL_BATCH = 128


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
    cuda_graph: bool = False
    slight: bool = False  # a row takes so little work that threads only wait for each other at small batches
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
    state = State(network, loss, Adam(network.parameters(), plan.weight_decay, plan.clip))
    path = None
    if checkpoints is not None:
        arrays = [array for data in (training, validation) for array in (data.positions, *data.arrays)]
        path = checkpoint_path(checkpoints, f"{plan}{network}{loss}", arrays)
        state.restore(path)

    steps = len(training.edges(plan.batch_size)) - 1
    progress = Progress(plan.name, plan.epochs, steps, len(state.history))
    learn = _learner(state, training, plan, steps, progress)
    while not _finished(state.history, plan):
        epoch = len(state.history) + 1
        with one_thread() if plan.slight and plan.batch_size <= SMALL_BATCH else nullcontext():
            losses = {"train_loss": learn(epoch)}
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


def _learner(
    state: State, data: Batches, plan: Plan, steps: int, progress: Progress
) -> Callable[[int], float]:
    """A function that trains the epoch of a given number, and returns its mean loss."""
    total = torch.zeros((), dtype=torch.float64, device=data.device)  # read once, so no step waits for a GPU
    precision = autocast(data.device, plan.bfloat16)

    def step(positions: Tensor) -> None:
        inputs, targets = data.take(positions)
        with precision:
            outputs = state.network(inputs)
        loss = state.loss(outputs.float(), targets)
        state.optimiser.descend(loss)
        total.add_(loss.detach(), alpha=len(positions))

    advance = Replayed(step) if plan.cuda_graph and data.on_gpu else step

    def learn(epoch: int) -> float:
        torch.manual_seed(int(np.random.SeedSequence([plan.seed, epoch]).generate_state(1)[0]))
        state.network.train()
        state.loss.train()
        total.zero_()
        for done, positions in enumerate(data.dealt(plan.batch_size, shuffle=True), (epoch - 1) * steps):
            state.optimiser.rate.fill_(plan.rate(done, plan.epochs * steps))
            advance(positions)
            progress.step(epoch)
        return total.item() / len(data)

    return learn


@torch.no_grad()
def _validate(state: State, data: Batches, plan: Plan) -> float:
    state.network.eval()
    state.loss.eval()
    total = torch.zeros((), dtype=torch.float64, device=data.device)
    with autocast(data.device, plan.bfloat16):  # around the loop, so that the weights are converted once
        for inputs, targets in map(data.take, data.dealt(VALIDATION_BATCH)):
            total += state.loss(state.network(inputs).float(), targets) * len(inputs)
    return total.item() / len(data)


def _epochs_since_best(history: History) -> int:
    losses = [epoch["validation_loss"] for epoch in history if "validation_loss" in epoch]
    return len(losses) - 1 - int(np.argmin(losses)) if losses else 0


def _finished(history: History, plan: Plan) -> bool:
    return len(history) >= plan.epochs or _epochs_since_best(history) >= (plan.patience or math.inf)
