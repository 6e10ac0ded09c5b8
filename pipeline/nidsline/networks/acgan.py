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

NOISE = 100
EMBEDDING = 32
HIDDEN = 128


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
        raw = self.out(self.body(torch.cat([noise, self.embedding(labels)], dim=1))).float()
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
        return source[:, 0].float(), self.label(hidden).float()
