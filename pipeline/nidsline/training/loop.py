"""The training loop of every network: classifiers, autoencoders and forecasters."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from nidsline.errors import UserError
from nidsline.training.batches import BatchSource
from nidsline.training.checkpoint import History, TrainingState, checkpoint_path, snapshot
from nidsline.training.device import autocast, one_thread, to_device
from nidsline.training.progress import Progress
from nidsline.training.step import CudaGraphStep, adamw, optimise, set_learning_rate, trainable

WARM_UP = 0.15  # the share of one cycle in which the learning rate rises
VALIDATION_BATCH = 256
SMALL_BATCH = 128


@dataclass(frozen=True)
class TrainingPlan:
    """How to train, under the names of a model's settings. The defaults are plain Adam in float32."""

    name: str = "network"
    epochs: int = 1
    batch_size: int = 256
    learning_rate: float = 1e-3
    schedule: Literal["constant", "one-cycle"] = "constant"
    weight_decay: float = 0.0
    clip: float | None = None
    patience: int | None = None  # None runs every epoch and keeps the last weights
    precision: Literal["float32", "auto"] = "float32"  # auto is bfloat16 where the processor has it
    cuda_graph: bool = False
    single_threaded: bool = False  # at small batches, where threads only wait for each other
    seed: int = 0
    identity: str = ""  # whatever else tells this run's checkpoint from another's
    # In place of AdamW. It is given the parameters, and its step is not recorded as a graph.
    make_optimiser: Callable[[list[nn.Parameter]], torch.optim.Optimizer] | None = field(
        default=None, repr=False
    )

    def rate(self, step: int, steps: int) -> float:
        """The learning rate: constant, or a linear rise and a cosine fall."""
        if self.schedule == "constant":
            return self.learning_rate
        done = (step + 0.5) / steps
        if done < WARM_UP:
            return self.learning_rate * done / WARM_UP
        return self.learning_rate * (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2


def train(
    network: nn.Module,
    loss: nn.Module,
    training: BatchSource,
    validation: BatchSource,
    plan: TrainingPlan,
    checkpoints: Path | None = None,
) -> History:
    """Fit `network` in place, on the device of the data, and return each epoch's losses."""
    to_device(network, training.device)
    loss.to(training.device)
    cuda_graph = plan.cuda_graph and training.on_gpu and not plan.make_optimiser
    learned = nn.ModuleList([network, loss])  # a loss may have parameters too
    if plan.make_optimiser:
        state = TrainingState(network, loss, plan.make_optimiser(trainable(learned)))
    else:
        state = TrainingState(network, loss, adamw(learned, cuda_graph, weight_decay=plan.weight_decay))
    path = None
    if checkpoints is not None:
        arrays = [array for data in (training, validation) for array in (data.positions, *data.arrays)]
        path = checkpoint_path(checkpoints, f"{plan}{network}{loss}", arrays)
        state.restore(path)

    steps = len(training.batch_positions(plan.batch_size))
    progress = Progress(plan.name, (plan.epochs - len(state.history)) * steps)
    if state.history:
        progress.show(f"resuming after epoch {len(state.history)}")
    total = torch.zeros((), dtype=torch.float64, device=training.device)  # read once: no step waits for a GPU

    def step(positions: Tensor) -> None:
        inputs, targets = training.take(positions)
        with autocast(training.device, plan.precision):
            outputs = network(inputs)
        batch_loss = loss(outputs.float(), targets)
        optimise(state.optimiser, batch_loss, plan.clip)
        total.add_(batch_loss.detach(), alpha=len(positions))

    run_step = CudaGraphStep(step) if cuda_graph else step
    while not _finished(state.history, plan):
        epoch = len(state.history) + 1
        label = f"epoch {epoch}/{plan.epochs}"
        torch.manual_seed(int(np.random.SeedSequence([plan.seed, epoch]).generate_state(1)[0]))
        network.train()
        loss.train()
        total.zero_()
        batches = progress.track(training.batch_positions(plan.batch_size, shuffle=True), label)
        with one_thread() if plan.single_threaded and plan.batch_size <= SMALL_BATCH else nullcontext():
            for done, positions in enumerate(batches, (epoch - 1) * steps):
                set_learning_rate(state.optimiser, plan.rate(done, plan.epochs * steps))
                run_step(positions)

        losses = {"train_loss": total.item() / len(training)}
        if len(validation):
            losses["validation_loss"] = _validate(state, validation, plan)
        if not all(map(math.isfinite, losses.values())):
            raise UserError(f"The loss of {plan.name} is not finite in epoch {epoch}. Lower learning_rate.")
        state.history.append({"epoch": epoch, **losses})
        if plan.patience and len(validation) and _epochs_since_best(state.history) == 0:
            state.best = snapshot(network.state_dict())
        if path is not None:
            state.save(path)
        figures = "  ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in losses.items())
        progress.show(f"{label}  {figures}  {progress.timing(_finished(state.history, plan))}")

    if state.best:
        network.load_state_dict(state.best)
    network.eval()
    return state.history


@torch.no_grad()
def _validate(state: TrainingState, data: BatchSource, plan: TrainingPlan) -> float:
    state.network.eval()
    state.loss.eval()
    total = torch.zeros((), dtype=torch.float64, device=data.device)
    with autocast(data.device, plan.precision):  # around the loop, so that the weights are converted once
        for inputs, targets in map(data.take, data.batch_positions(VALIDATION_BATCH)):
            total += state.loss(state.network(inputs).float(), targets) * len(inputs)
    return total.item() / len(data)


def _epochs_since_best(history: History) -> int:
    losses = [epoch["validation_loss"] for epoch in history if "validation_loss" in epoch]
    return len(losses) - 1 - int(np.argmin(losses)) if losses else 0


def _finished(history: History, plan: TrainingPlan) -> bool:
    return len(history) >= plan.epochs or _epochs_since_best(history) >= (plan.patience or math.inf)
