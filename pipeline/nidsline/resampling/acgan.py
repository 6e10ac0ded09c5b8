"""Oversampling with an auxiliary classifier GAN."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import torch
from imblearn.over_sampling.base import BaseOverSampler
from sklearn.utils import check_array, check_scalar

from nidsline.errors import UserError
from nidsline.resampling.arrays import (
    OneHotBlocks,
    Seed,
    at_most,
    choose_categories,
    generator,
    require_memory,
)
from nidsline.resampling.records import Resampled
from nidsline.resampling.rule import oversampling_targets
from nidsline.resampling.settings import Sampling
from nidsline.training.device import choose_device
from nidsline.training.gan import GanTrainer

CLASS_ROWS = 20_000  # the GAN learns from this many rows of a class at most
QUANTILES = 512
GENERATE_ROWS = 16_384


class DenseOnly:
    """Tells scikit-learn that a sampler takes no sparse matrix. List it before the other base class."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = False
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class ACGAN(DenseOnly, BaseOverSampler):
    """Train one conditional GAN on all classes, and add its rows after the real ones."""

    sampling_strategy: Any = "auto"  # as in imbalanced-learn; a dict gives the rows that each class ends with
    blocks: OneHotBlocks = ()  # a new row has one category in each
    improved: bool = True  # False is the original ACGAN, which makes poor flow records
    steps: int | None = None  # None takes one per ten rows, from 400 to 4,000
    device: str = "auto"  # or "cpu" or "cuda"
    cuda_graph: bool = False  # on a GPU, record the training step once and replay it
    random_state: Seed = None

    @classmethod
    def from_settings(cls, settings: Sampling, blocks: OneHotBlocks) -> Self:
        return cls(
            blocks=blocks,
            improved=settings.gan == "improved",
            steps=settings.gan_steps,
            device=settings.device,
            cuda_graph=settings.cuda_graph,
            random_state=settings.seed,
        )

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        require_memory(len(y) + sum(self.sampling_strategy_.values()), X.shape[1], 2)
        new_x, new_y = self.synthesise(X, y, self.sampling_strategy_)
        return np.vstack([X, new_x]), np.concatenate([y, new_y])

    def synthesise(self, x: np.ndarray, y: np.ndarray, new_rows: dict) -> tuple[np.ndarray, np.ndarray]:
        """Return only the new rows and their labels: `new_rows[label]` of each class."""
        x = check_array(x, accept_sparse=False)
        steps = int(np.clip(len(y) // 10, 400, 4_000)) if self.steps is None else self.steps
        check_scalar(steps, "steps", Integral, min_val=1)
        if not all(0 <= start < stop <= x.shape[1] for start, stop in self.blocks):
            raise UserError(f"blocks must be [start, stop) ranges of the {x.shape[1]} columns.")
        classes = np.unique(y)
        wanted = np.repeat(np.arange(len(classes)), [new_rows.get(label, 0) for label in classes])
        new = np.empty((len(wanted), x.shape[1]), x.dtype)
        if not len(wanted):
            return new, classes[wanted]

        rng, device = generator(self.random_state), choose_device(self.device)
        real = [x[at_most(np.flatnonzero(y == label), CLASS_ROWS, rng)] for label in classes]
        scale = _UnitScale(real, self.improved, rng)
        with torch.random.fork_rng(range(torch.cuda.device_count()) if device.type == "cuda" else []):
            torch.manual_seed(rng.integers(2**31))
            tensors = [torch.from_numpy(scale.encode(rows)).to(device) for rows in real]
            gan = GanTrainer(tensors, self.blocks, self.improved)
            gan.fit(steps, self.cuda_graph and device.type == "cuda")
            for start in range(0, len(wanted), GENERATE_ROWS):
                with torch.no_grad():
                    labels = torch.from_numpy(wanted[start : start + GENERATE_ROWS]).to(device)
                    unit = gan.generator(labels).cpu().numpy()
                unit[:, scale.zero] = -1  # a category that no real row has is never chosen
                choose_categories(unit, self.blocks)
                new[start : start + GENERATE_ROWS] = scale.decode(unit)
        return new, classes[wanted]


def resample(x: np.ndarray, y: np.ndarray, settings: Sampling, blocks: OneHotBlocks) -> Resampled:
    new_rows = {c: rows - (y == c).sum() for c, rows in oversampling_targets(x, y, settings).items()}
    new_x, new_y = ACGAN.from_settings(settings, blocks).synthesise(x, y, new_rows)  # it copies no real row
    return Resampled(np.arange(len(y)), new_x, new_y, "acgan")


class _UnitScale:
    """Each column to [0, 1] and back, by knots that are values of real rows and lie evenly on [0, 1].

    By rank, the knots are the column's distinct quantiles, so that a heavy tail squeezes nothing, however the
    input was scaled. Decoding takes the nearest knot: counts stay whole and flags stay 0 or 1.
    Otherwise the knots are the column's two ends, which is min-max scaling.
    """

    def __init__(self, real: list[np.ndarray], by_rank: bool, rng: np.random.Generator) -> None:
        self.by_rank = by_rank
        ends = np.vstack([end for rows in real for end in (rows.min(axis=0), rows.max(axis=0))])
        knots = np.stack([ends.min(axis=0), ends.max(axis=0)])
        self.zero = ~knots.any(axis=0)
        if by_rank:
            balanced = np.vstack([rows[rng.integers(len(rows), size=4 * QUANTILES)] for rows in real])
            knots = np.vstack([knots, np.sort(balanced, axis=0)[:: len(balanced) // QUANTILES]])
        self.knots = [np.unique(column) for column in knots.T]

    def encode(self, rows: np.ndarray) -> np.ndarray:
        columns = zip(rows.T, self.knots, strict=True)
        unit = [np.interp(column, knots, np.linspace(0, 1, len(knots))) for column, knots in columns]
        return np.stack(unit, axis=1, dtype=np.float32)

    def decode(self, unit: np.ndarray) -> np.ndarray:
        values = []
        for column, knots in zip(unit.T, self.knots, strict=True):
            place = column * (len(knots) - 1)
            values.append(np.interp(place.round() if self.by_rank else place, np.arange(len(knots)), knots))
        return np.stack(values, axis=1)
