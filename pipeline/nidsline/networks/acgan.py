"""The auxiliary classifier GAN (Odena et al., 2017), on rows of numbers in [0, 1] and one-hot blocks.

`improved=False` is the original, which makes poor flow records. `improved=True` departs from it:

- The generator offsets its class's mean record, within that class's range.
- It draws categories by Gumbel softmax, and is also penalised for missing each class's mean and spread.
- The discriminator sees standardised, noisy rows, has a real-or-fake head per class, and learns the classes
  from real rows alone.
- The learning rate starts higher and falls to zero.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

NOISE = 100
EMBEDDING = 32
HIDDEN = 128
TEMPERATURE = 0.5


class Generator(nn.Module):
    """Labels (rows,) to records (rows, features). `real` is one tensor of records per class."""

    statistics: Tensor  # (4, classes, features): minimum, maximum, the mean's place between them, its log

    def __init__(self, real: Sequence[Tensor], blocks: Sequence[tuple[int, int]], improved: bool) -> None:
        super().__init__()
        self.blocks, self.improved = blocks, improved
        low, mean, high = torch.stack([torch.stack([x.amin(0), x.mean(0), x.amax(0)]) for x in real], dim=1)
        place = ((mean - low) / (high - low)).nan_to_num(0, 0, 0)
        self.register_buffer("statistics", torch.stack([low, high, place, (mean + 1e-6).log()]))
        self.embedding = nn.Embedding(len(real), EMBEDDING)
        self.body = nn.Sequential()
        for inputs, outputs in pairwise((NOISE + EMBEDDING, HIDDEN, HIDDEN, HIDDEN)):
            self.body.extend([nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.LeakyReLU(0.2)])
        self.out = nn.Linear(HIDDEN, real[0].shape[1])

    def forward(self, labels: Tensor) -> Tensor:
        noise = torch.randn(len(labels), NOISE, device=labels.device)
        raw = self.out(self.body(torch.cat([noise, self.embedding(labels)], dim=1))).float()
        if not self.improved:
            return raw.sigmoid()
        low, high, place, log_mean = self.statistics.index_select(1, labels)
        # Most features of a flow sit exactly on a bound, which a sigmoid never reaches.
        rows = low.lerp(high, F.hardtanh(place.add(raw, alpha=0.5), 0, 1))
        for start, stop in self.blocks:
            logits = log_mean[:, start:stop].add(raw[:, start:stop], alpha=2)
            rows[:, start:stop] = F.gumbel_softmax(logits, TEMPERATURE, hard=True)
        return rows


class Discriminator(nn.Module):
    """Records and their labels to a logit of being real (rows,) and class logits (rows, classes)."""

    def __init__(self, features: int, classes: int, improved: bool) -> None:
        super().__init__()
        self.improved = improved
        self.body = nn.Sequential(
            nn.Linear(features, HIDDEN), nn.LeakyReLU(0.2), nn.Linear(HIDDEN, HIDDEN), nn.LeakyReLU(0.2)
        )
        self.widths = [classes if improved else 1, classes]
        self.heads = nn.Linear(HIDDEN, sum(self.widths))

    def forward(self, rows: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        source, label = self.heads(self.body(rows)).float().split(self.widths, dim=1)
        if self.improved:
            source = source.gather(1, labels[:, None])
        return source.squeeze(1), label
