"""Resample encoded training records: which real rows stay, and which valid synthetic rows join them."""

import sys
from dataclasses import dataclass

import numpy as np

from nidsline.resampling.draws import at_most, generator
from nidsline.resampling.enn import ENN
from nidsline.resampling.memory import require_memory
from nidsline.resampling.onehot import Blocks, choose_categories
from nidsline.resampling.rule import SizeRule, additions, class_counts, cuts
from nidsline.resampling.settings import Sampling
from nidsline.resampling.smote import SMOTE
from nidsline.resampling.smote_enn import PEAK_COPIES
from nidsline.resampling.spe import SPE

BENIGN = 0

Rows = tuple[np.ndarray, np.ndarray]  # features and labels


@dataclass(frozen=True)
class Resampled:
    """The new training set: the input's rows `kept`, then the synthetic rows."""

    kept: np.ndarray
    """Sorted indices of the real rows that stay."""
    synthetic_x: np.ndarray
    synthetic_y: np.ndarray
    maker: str
    """What made the synthetic rows: "smote", "acgan", or "" if there are none."""


def resample(x: np.ndarray, y: np.ndarray, settings: Sampling, blocks: Blocks) -> Resampled:
    """Run `settings.sampler` on scaled float32 rows `x`, which may be a memory map, and class numbers `y`.

    Class 0 is benign. `blocks` are the [start, stop) columns of the one-hot blocks. A synthetic row lies
    within the real rows' range in every column, and has one category in each block.
    """
    counts = class_counts(y)
    if len(counts) < 2:
        return Resampled(np.arange(len(y)), np.array(x[:0]), np.array(y[:0]), "")
    if settings.sampler == "smote-enn":
        return _smote_enn(x, y, counts, settings, blocks)

    rule = SizeRule(
        settings.grow_below, settings.grow_by, settings.halve_above, settings.thin_above, settings.scale_rule
    )
    targets = rule.targets(counts, BENIGN)
    grow = additions(counts, targets) if settings.sampler in ("smote", "acgan", "spe-acgan") else {}
    keep = cuts(counts, targets) if settings.sampler in ("rus", "spe", "spe-acgan") else {}

    new, maker = (np.array(x[:0]), np.array(y[:0])), ""
    if grow:
        require_memory(sum(grow.values()), x.shape[1], 4, "Lower grow_by.")
        make, maker = (_smote, "smote") if settings.sampler == "smote" else (_acgan, "acgan")
        new = make(x, y, grow, settings, blocks)
    if not keep:
        kept = np.arange(len(y))
    elif settings.sampler == "rus":
        kept = _rus(y, counts | keep, settings)
    else:
        kept = _spe(x, y, keep, new, settings)
    return Resampled(kept, *new, maker)


def _rus(y: np.ndarray, keep: dict[int, int], settings: Sampling) -> np.ndarray:
    rng = generator(settings.seed)
    return np.sort(np.concatenate([at_most(np.flatnonzero(y == c), size, rng) for c, size in keep.items()]))


def _spe(x: np.ndarray, y: np.ndarray, keep: dict[int, int], new: Rows, settings: Sampling) -> np.ndarray:
    spe = SPE(
        sampling_strategy=keep,
        rounds=settings.spe_rounds,
        tree_rows=settings.spe_tree_rows,
        random_state=settings.seed,
    )
    spe.fit_resample(x, y, added=new)
    return spe.sample_indices_


def _acgan(x: np.ndarray, y: np.ndarray, grow: dict[int, int], settings: Sampling, blocks: Blocks) -> Rows:
    from nidsline.resampling.acgan import ACGAN  # the other samplers do without torch

    acgan = ACGAN(
        blocks=blocks,
        improved=settings.gan == "improved",
        steps=settings.gan_steps,
        device=settings.device,
        cuda_graph=settings.cuda_graph,
        random_state=settings.seed,
    )
    return acgan.synthesise(x, y, grow)


def _smote(x: np.ndarray, y: np.ndarray, grow: dict[int, int], settings: Sampling, blocks: Blocks) -> Rows:
    # SMOTE copies its input and looks only within a class. It gets the classes that grow, and one other
    # row, because imbalanced-learn refuses a single class.
    growing = np.isin(y, list(grow))
    rows = np.r_[np.flatnonzero(growing), np.flatnonzero(~growing)[:1]]
    real, counts = x[rows], class_counts(y[rows])
    smote = SMOTE(
        sampling_strategy={c: counts[c] + more for c, more in grow.items()}, random_state=settings.seed
    )
    new_x, new_y = (both[len(rows) :] for both in smote.fit_resample(real, y[rows]))
    new_x.clip(real.min(axis=0), real.max(axis=0), out=new_x)  # rounding can step past an end
    choose_categories(new_x, blocks)
    return new_x, new_y


def _smote_enn(
    x: np.ndarray, y: np.ndarray, counts: dict[int, int], settings: Sampling, blocks: Blocks
) -> Resampled:
    largest = max(counts.values())
    target = min(largest, settings.smote_cap or largest)
    grow = additions(counts, dict.fromkeys(counts, target))
    require_memory(len(y), x.shape[1], PEAK_COPIES, "Train on fewer rows, or choose another sampler.")
    require_memory(len(y) + sum(grow.values()), x.shape[1], PEAK_COPIES, f"Set smote_cap below {target:,}.")

    new_x, new_y = _smote(x, y, grow, settings, blocks) if grow else (x[:0], y[:0])
    print(f"ENN: finding the neighbours of {len(y) + len(new_y):,} rows", file=sys.stderr)
    # The synthetic rows have their categories by now, so ENN judges the rows that will be trained on.
    enn = ENN()
    left = enn.fit_resample(np.vstack([x, new_x]), np.concatenate([y, new_y]))[1]
    stays = np.zeros(len(y) + len(new_y), bool)
    stays[enn.sample_indices_] = True
    real, synthetic = stays[: len(y)], stays[len(y) :]
    real |= ~np.isin(y, left)  # a class that ENN would erase keeps its real rows
    maker = "smote" if synthetic.any() else ""
    return Resampled(np.flatnonzero(real), new_x[synthetic], new_y[synthetic], maker)
