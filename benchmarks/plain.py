"""nidsline's own modules in the loop of torch's tutorials: float32, a DataLoader and the default Adam.

This is a baseline, not a tuned rival. What torch's tuning guide adds to it (autocast, channels-last layers,
a fused optimiser) is most of what nidsline's loop does, so the ratio shows what those settings are worth.
"""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from nidsline.training import loop
from nidsline.training.batches import BatchSource
from nidsline.training.gan import BETAS, GanTrainer


def _loader(data: BatchSource, size: int, shuffle: bool) -> DataLoader:
    tensors = data.take(torch.from_numpy(data.positions).to(data.device))
    return DataLoader(TensorDataset(*(tensor.cpu() for tensor in tensors)), size, shuffle)


def train(
    network: nn.Module,
    loss: nn.Module,
    training: BatchSource,
    validation: BatchSource,
    plan: loop.TrainingPlan,
    *_: object,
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


def fit_gan(gan: GanTrainer, steps: int, cuda_graph: bool = False) -> None:
    for_discriminator, for_generator = (
        torch.optim.Adam(net.parameters(), 2e-4, BETAS) for net in (gan.discriminator, gan.generator)
    )
    starts, sizes = gan.starts[gan.labels].cpu(), gan.sizes[gan.labels].cpu()
    picks = ((starts + torch.randint_like(starts, 2**31) % sizes).tolist() for _ in range(steps))
    for done, (real,) in enumerate(DataLoader(TensorDataset(gan.real.cpu()), batch_sampler=picks)):
        if gan.improved:
            for optimiser in for_discriminator, for_generator:
                optimiser.param_groups[0]["lr"] = 1e-3 * (1 - done / steps)
        fake = gan.generator(gan.labels)
        for_discriminator.zero_grad()
        gan.discriminator_loss(real.to(fake.device), fake.detach()).backward()
        for_discriminator.step()
        for_generator.zero_grad()
        gan.generator_loss(fake).backward()
        for_generator.step()
