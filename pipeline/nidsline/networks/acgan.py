"""The auxiliary classifier GAN (Odena et al., 2017), on rows of numbers in [0, 1] and one-hot blocks.

`improved=False` is the original, which makes poor flow records. `improved=True` departs from it:

- The generator offsets its class's mean record, within that class's range.
- It draws categories by Gumbel softmax, and also pays for missing each class's mean and spread.
- The discriminator sees standardised, noisy rows, has a real-or-fake head per class, and learns the classes
  from real rows alone.
- The learning rate starts higher and falls to zero.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.lr_scheduler import LinearLR

NOISE = 100
EMBEDDING = 32
HIDDEN = 128
BATCH_ROWS = 256
FEWEST_PER_CLASS = 16  # in a batch, so that their spread means something
INPUT_NOISE = 0.2
MOMENT_WEIGHT = 5.0
SMALLEST_UNIT = 0.1  # standardising must not blow up a column that barely varies


class Generator(nn.Module):
    """Labels (rows,) to records (rows, features). `real` is one tensor of records per class."""

    outlines: Tensor  # (classes, 3, features): each class's least, mean and greatest values

    def __init__(self, real: Sequence[Tensor], blocks: Sequence[tuple[int, int]], improved: bool) -> None:
        super().__init__()
        self.blocks, self.improved = blocks, improved
        outlines = [torch.stack([rows.amin(0), rows.mean(0), rows.amax(0)]) for rows in real]
        self.register_buffer("outlines", torch.stack(outlines))
        self.embedding = nn.Embedding(len(real), EMBEDDING)
        self.body = nn.Sequential()
        for inputs, outputs in pairwise((NOISE + EMBEDDING, HIDDEN, HIDDEN, HIDDEN)):
            self.body.extend([nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.LeakyReLU(0.2)])
        self.out = nn.Linear(HIDDEN, real[0].shape[1])

    def forward(self, labels: Tensor) -> Tensor:
        noise = torch.randn(len(labels), NOISE, device=labels.device)
        raw = self.out(self.body(torch.cat([noise, self.embedding(labels)], dim=1)))
        if not self.improved:
            return raw.sigmoid()
        low, mean, high = self.outlines[labels].unbind(1)
        # Most features of a flow sit exactly on a bound, which a sigmoid never reaches.
        rows = (mean + (high - low) * raw / 2).clamp(low, high)
        for start, stop in self.blocks:
            logits = (mean[:, start:stop] + 1e-6).log() + 2 * raw[:, start:stop]
            rows[:, start:stop] = F.gumbel_softmax(logits, tau=0.5, hard=True)
        return rows


class Discriminator(nn.Module):
    """Records and their labels to a logit of being real (rows,) and class logits (rows, classes)."""

    def __init__(self, features: int, classes: int, improved: bool) -> None:
        super().__init__()
        self.improved = improved
        self.body = nn.Sequential(
            nn.Linear(features, HIDDEN), nn.LeakyReLU(0.2), nn.Linear(HIDDEN, HIDDEN), nn.LeakyReLU(0.2)
        )
        self.source = nn.Linear(HIDDEN, classes if improved else 1)
        self.label = nn.Linear(HIDDEN, classes)

    def forward(self, rows: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(rows)
        source = self.source(hidden)
        if self.improved:
            source = source.gather(1, labels[:, None])
        return source[:, 0], self.label(hidden)


class Game:
    """Both networks and `steps` steps of their training, on one tensor of real rows per class."""

    def __init__(
        self, real: Sequence[Tensor], blocks: Sequence[tuple[int, int]], improved: bool, steps: int
    ) -> None:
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
        rate, final_share = (1e-3, 0.0) if improved else (2e-4, 1.0)
        self.schedules: dict[nn.Module, LinearLR] = {
            network: LinearLR(
                torch.optim.Adam(network.parameters(), rate, (0.5, 0.999), fused=True),
                1.0,
                final_share,
                steps,
            )
            for network in (self.discriminator, self.generator)
        }

    def step(self) -> None:
        """Update the discriminator, then the generator, on one batch."""
        picks = torch.randint_like(self.labels, 2**31) % self.sizes[self.labels]
        real = self.real[self.starts[self.labels] + picks]
        fake = self.generator(self.labels)

        real_source, real_class = self._losses(real, called_real=True)
        fake_source, fake_class = self._losses(fake.detach(), called_real=False)
        # Taught the classes of fakes, it would reward any mark that the generator puts on them.
        loss = real_source + fake_source + real_class + (0 if self.improved else fake_class)
        self._descend(self.discriminator, loss)

        fake_source, fake_class = self._losses(fake, called_real=True)
        loss = fake_source + fake_class + (MOMENT_WEIGHT * self._moment_gap(fake) if self.improved else 0)
        self._descend(self.generator, loss)

    def _losses(self, rows: Tensor, called_real: bool) -> tuple[Tensor, Tensor]:
        """The paper's -L_S and -L_C: the negative log-likelihoods of the source and of the class."""
        if self.improved:
            rows = (rows - self.centre) / self.unit + INPUT_NOISE * torch.randn_like(rows)
        source, label = self.discriminator(rows, self.labels)
        return F.softplus(-source if called_real else source).mean(), F.cross_entropy(label, self.labels)

    def _moment_gap(self, fake: Tensor) -> Tensor:
        by_class = fake.unflatten(0, (len(self.sizes), -1))  # (classes, rows per class, features)
        gaps = (by_class.mean(1) - self.means).abs() + (_spread(by_class) - self.spreads).abs()
        return (gaps / self.unit).mean()

    def _descend(self, network: nn.Module, loss: Tensor) -> None:
        schedule = self.schedules[network]
        network.zero_grad()
        loss.backward(inputs=list(network.parameters()))
        schedule.optimizer.step()
        schedule.step()


def _spread(rows: Tensor) -> Tensor:
    # The constant keeps the root's gradient finite where a column does not vary.
    return ((rows - rows.mean(-2, keepdim=True)).square().mean(-2) + 1e-4).sqrt()
