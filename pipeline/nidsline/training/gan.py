"""The ACGAN's training: a discriminator and a generator, each learning from the other."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from nidsline.networks.acgan import Discriminator, Generator
from nidsline.training.device import autocast
from nidsline.training.progress import Progress
from nidsline.training.step import CudaGraphStep, adamw, optimise, set_learning_rate

BATCH_ROWS = 256
FEWEST_PER_CLASS = 16  # in a batch, so that their spread means something
BETAS = (0.5, 0.999)
INPUT_NOISE = 0.2
MOMENT_WEIGHT = 5.0
SMALLEST_UNIT = 0.1  # standardising must not blow up a column that barely varies


class GanTrainer:
    """Both networks, and the real rows as one tensor per class."""

    def __init__(self, real: Sequence[Tensor], blocks: Sequence[tuple[int, int]], improved: bool) -> None:
        self.improved = improved
        self.real = torch.cat(list(real))
        classes, features, device = len(real), self.real.shape[1], self.real.device
        self.sizes = torch.tensor([len(rows) for rows in real], device=device)
        self.starts = self.sizes.cumsum(0) - self.sizes
        # Each batch holds the classes in equal runs, so a class of eight rows is seen as often as any.
        per_class = max(FEWEST_PER_CLASS, BATCH_ROWS // classes)
        self.labels = torch.arange(classes, device=device).repeat_interleave(per_class)

        self.means = torch.stack([rows.mean(0) for rows in real])  # (classes, features)
        self.spreads = torch.stack([_spread(rows) for rows in real])
        self.centre = self.means.mean(0)
        variance = self.means.var(0, correction=0) + self.spreads.square().mean(0)  # of a balanced batch
        self.unit = variance.sqrt().clamp(min=SMALLEST_UNIT)

        self.generator = Generator(real, blocks, improved).to(device)
        self.discriminator = Discriminator(features, classes, improved).to(device)

    def fit(self, steps: int, cuda_graph: bool = False) -> None:
        networks = self.discriminator, self.generator
        optimisers = [adamw(network, cuda_graph, betas=BETAS, weight_decay=0) for network in networks]
        starts, sizes = self.starts[self.labels], self.sizes[self.labels]

        def step(labels: Tensor) -> None:
            real = self.real.index_select(0, starts + torch.randint_like(labels, 2**31) % sizes)
            with autocast(real.device, "auto"):
                fake = self.generator(labels)
                loss = self.discriminator_loss(real, fake.detach())
            optimise(optimisers[0], loss)
            with autocast(real.device, "auto"):
                loss = self.generator_loss(fake)
            optimise(optimisers[1], loss)

        run_step = CudaGraphStep(step) if cuda_graph else step
        for done in Progress("ACGAN", steps).track(range(steps), f"{steps:,} steps"):
            for optimiser in optimisers:
                set_learning_rate(optimiser, 1e-3 * (1 - done / steps) if self.improved else 2e-4)
            run_step(self.labels)

    def discriminator_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        """The paper's -L_S - L_C: the negative log-likelihoods of the source and of the class."""
        labels, rows = self.labels.repeat(2), len(real)
        source, label = self._discriminate(torch.cat([real, fake]), labels)
        loss = F.softplus(-source[:rows]).mean() + F.softplus(source[rows:]).mean()
        if self.improved:
            # Taught the classes of fakes, it would reward any mark that the generator puts on them.
            return loss + F.cross_entropy(label[:rows], self.labels)
        return loss + 2 * F.cross_entropy(label, labels)

    def generator_loss(self, fake: Tensor) -> Tensor:
        source, label = self._discriminate(fake, self.labels)
        loss = F.softplus(-source).mean() + F.cross_entropy(label, self.labels)
        return loss + MOMENT_WEIGHT * self._moment_gap(fake) if self.improved else loss

    def _discriminate(self, rows: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        if self.improved:
            rows = ((rows - self.centre) / self.unit).add(torch.randn_like(rows), alpha=INPUT_NOISE)
        return self.discriminator(rows, labels)

    def _moment_gap(self, fake: Tensor) -> Tensor:
        by_class = fake.unflatten(0, (len(self.sizes), -1))  # (classes, rows per class, features)
        gaps = (by_class.mean(1) - self.means).abs() + (_spread(by_class) - self.spreads).abs()
        return (gaps / self.unit).mean()


def _spread(rows: Tensor) -> Tensor:
    # The constant keeps the root's gradient finite where a column does not vary.
    return ((rows - rows.mean(-2, keepdim=True)).square().mean(-2) + 1e-4).sqrt()
