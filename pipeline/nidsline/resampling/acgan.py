"""Oversampling with an auxiliary classifier GAN."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import torch
from imblearn.over_sampling.base import BaseOverSampler
from sklearn.utils._param_validation import Interval

from nidsline.errors import UserError
from nidsline.resampling.dense import DenseOnly
from nidsline.resampling.draws import Seed, at_most, generator
from nidsline.resampling.game import Game
from nidsline.resampling.memory import require_memory
from nidsline.resampling.onehot import Blocks, choose_categories
from nidsline.resampling.progress import counted
from nidsline.training.device import choose_device

CLASS_ROWS = 20_000  # the GAN learns from this many rows of a class at most
QUANTILES = 512
GENERATE_ROWS = 16_384


class ACGAN(DenseOnly, BaseOverSampler):
    """Train one conditional GAN on all classes, and add its rows after the real ones.

    Args:
        sampling_strategy: As in imbalanced-learn; a dict gives the rows that each class ends with.
        blocks: The [start, stop) columns of each one-hot block. A new row has one category in each.
        improved: `False` is the original ACGAN, which makes poor flow records.
        steps: Training steps. `None` takes one per ten rows, from 400 to 4,000.
        device: "auto", "cpu" or "cuda".
        cuda_graph: On a GPU, record the training step once and replay it.
    """

    _parameter_constraints: ClassVar[dict] = {
        **BaseOverSampler._parameter_constraints,
        "blocks": ["array-like"],
        "improved": ["boolean"],
        "steps": [Interval(Integral, 1, None, closed="left"), None],
        "device": [str],
        "cuda_graph": ["boolean"],
    }

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        blocks: Blocks = (),
        improved: bool = True,
        steps: int | None = None,
        device: str = "auto",
        cuda_graph: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.blocks = blocks
        self.improved = improved
        self.steps = steps
        self.device = device
        self.cuda_graph = cuda_graph
        self.random_state = random_state

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = len(y) + sum(self.sampling_strategy_.values())
        require_memory(rows, X.shape[1], 2, "Ask for fewer rows with sampling_strategy.")
        new_x, new_y = self.synthesise(X, y, self.sampling_strategy_)
        return np.vstack([X, new_x]), np.concatenate([y, new_y])

    def synthesise(self, x: np.ndarray, y: np.ndarray, additions: dict) -> tuple[np.ndarray, np.ndarray]:
        """Return only the new rows and their labels: `additions[label]` of each class."""
        if not all(0 <= start < stop <= x.shape[1] for start, stop in self.blocks):
            raise UserError(f"blocks must be [start, stop) ranges of the {x.shape[1]} columns.")
        classes = np.unique(y)
        wanted = np.repeat(np.arange(len(classes)), [additions.get(label, 0) for label in classes])
        new = np.empty((len(wanted), x.shape[1]), x.dtype)
        if not len(wanted):
            return new, classes[wanted]

        rng, device = generator(self.random_state), choose_device(self.device)
        real = [x[at_most(np.flatnonzero(y == label), CLASS_ROWS, rng)] for label in classes]
        scale = _UnitScale(real, self.improved, rng)
        steps = self.steps or int(np.clip(len(y) // 10, 400, 4_000))
        with torch.random.fork_rng(range(torch.cuda.device_count()) if device.type == "cuda" else []):
            torch.manual_seed(rng.integers(2**31))
            tensors = [torch.from_numpy(scale.encode(rows)).to(device) for rows in real]
            game = Game(tensors, self.blocks, self.improved)
            game.play(counted("ACGAN steps", steps), steps, self.cuda_graph and device.type == "cuda")
            for start in range(0, len(wanted), GENERATE_ROWS):
                with torch.no_grad():
                    labels = torch.from_numpy(wanted[start : start + GENERATE_ROWS]).to(device)
                    unit = game.generator(labels).cpu().numpy()
                unit[:, scale.zero] = -1  # a category that no real row has is never chosen
                choose_categories(unit, self.blocks)
                new[start : start + GENERATE_ROWS] = scale.decode(unit)
        return new, classes[wanted]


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
