"""Weights, samples and folds that do not lose the rare classes."""

import numpy as np

RARE_ROWS = 200
COPIED_ROWS = 65_536


def class_weights(y: np.ndarray, classes: int, balance: float, sizes: np.ndarray | None = None) -> np.ndarray:
    """(largest class / class size) ** balance, scaled so that the average row weighs 1.

    If `y` is a sample of classes of these `sizes`, each class weighs in all what it would with every row.
    """
    sampled = np.bincount(y, minlength=classes)
    sizes = sampled if sizes is None else sizes
    weights = (sizes.max() / np.maximum(sizes, 1)) ** balance
    return weights * sizes.sum() / (weights @ sizes) * (np.maximum(sizes, 1) / np.maximum(sampled, 1))


def stratified_sample(y: np.ndarray, rows: int | None, seed: int) -> np.ndarray:
    """About `rows` sorted positions, classes in proportion, though none falls under RARE_ROWS."""
    if rows is None or len(y) <= rows:
        return np.arange(len(y))
    random = np.random.default_rng(seed)
    drawn = [
        random.permutation(members)[: max(RARE_ROWS, len(members) * rows // len(y))]
        for members in (np.flatnonzero(y == label) for label in np.unique(y))
    ]
    return np.sort(np.concatenate(drawn))


def stratified_folds(y: np.ndarray, folds: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The positions to fit on and to hold out, per fold. Each class is spread evenly over the folds."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    fold_of = np.empty(len(y), np.int64)
    fold_of[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % folds
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]


def in_chunks(fold: np.ndarray) -> list[np.ndarray]:
    """A fold's positions, few enough at a time that their rows can be copied out of a memory map."""
    return np.split(fold, range(COPIED_ROWS, len(fold), COPIED_ROWS))
