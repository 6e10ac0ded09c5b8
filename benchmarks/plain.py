"""The textbook loops: float32, a DataLoader and torch's default Adam.

`python plain.py KIND NAME` runs a stage of the project in the current folder with them.
"""

import sys
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from nidsline.resampling.game import BETAS, Game
from nidsline.training import loop
from nidsline.training.batches import Batches


def _loader(data: Batches, size: int, shuffle: bool) -> DataLoader:
    tensors = data.take(torch.from_numpy(data.positions).to(data.device))
    return DataLoader(TensorDataset(*(tensor.cpu() for tensor in tensors)), size, shuffle)


def train(
    network: nn.Module, loss: nn.Module, training: Batches, validation: Batches, plan: loop.Plan, *_: object
) -> list[dict[str, float]]:
    """For the papers' recipes, which have no schedule, clipping or early stopping."""
    device, history = training.device, []
    network.to(device), loss.to(device)
    optimiser = torch.optim.Adam(network.parameters(), plan.learning_rate)
    batches, held = (
        _loader(training, plan.batch_size, True),
        _loader(validation, loop.VALIDATION_BATCH, False),
    )
    for epoch in range(1, plan.epochs + 1):
        network.train(), loss.train()
        total = 0.0
        for x, y in batches:
            optimiser.zero_grad()
            error = loss(network(x.to(device)), y.to(device))
            error.backward()
            optimiser.step()
            total += error.item() * len(x)
        network.eval(), loss.eval()
        with torch.no_grad():
            held_total = sum(loss(network(x.to(device)), y.to(device)).item() * len(x) for x, y in held)
        losses = {
            "train_loss": total / len(training),
            "validation_loss": held_total / max(len(validation), 1),
        }
        history.append({"epoch": epoch, **losses})
    return history


def play(game: Game, steps: Iterable[int], last: int, cuda_graph: bool = False) -> None:
    critic, maker = (
        torch.optim.Adam(net.parameters(), 2e-4, BETAS) for net in (game.discriminator, game.generator)
    )
    starts, sizes = game.starts[game.labels].cpu(), game.sizes[game.labels].cpu()
    draw = partial(torch.randn, device=game.real.device)
    picks = ((starts + torch.randint_like(starts, 2**31) % sizes).tolist() for _ in steps)
    for done, (real,) in enumerate(DataLoader(TensorDataset(game.real.cpu()), batch_sampler=picks)):
        if game.improved:
            critic.param_groups[0]["lr"] = maker.param_groups[0]["lr"] = 1e-3 * (1 - done / last)
        fake = game.generator(game.labels)
        critic.zero_grad()
        game.discriminator_loss(real.to(fake.device), fake.detach(), draw).backward()
        critic.step()
        maker.zero_grad()
        game.generator_loss(fake, draw).backward()
        maker.step()


if __name__ == "__main__":
    from nidsline.project.folder import Project

    import_module("torch._dynamo")  # Adam would, and that is no part of the training time
    loop.train, Game.play = train, play
    import_module(f"nidsline.stages.{sys.argv[1]}").run(Project(Path.cwd()), sys.argv[2])
