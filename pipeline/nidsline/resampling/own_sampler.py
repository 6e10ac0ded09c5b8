"""Any sampler with imbalanced-learn's `fit_resample`, named by import path."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nidsline import plugins
from nidsline.errors import UserError
from nidsline.resampling.arrays import OneHotBlocks, choose_categories
from nidsline.resampling.records import Resampled
from nidsline.resampling.settings import Sampling
from nidsline.terminal import say_lists

CONTRACT = "Its fit_resample(x, y) must return finite rows of the same columns, and their classes."


def resample(
    x: np.ndarray,
    y: np.ndarray,
    settings: Sampling,
    blocks: OneHotBlocks,
    classes: Sequence[str],
    code: plugins.Code,
) -> Resampled:
    name, offered = settings.sampler, {"random_state": settings.seed, "blocks": blocks}
    sampler = plugins.build(name, settings.sampler_options, code, classes, **offered)
    with plugins.explained(name, code, f"Check sampler_options. {CONTRACT}"):
        new_x, new_y = sampler.fit_resample(np.array(x), np.array(y))
        new_x, new_y = np.asarray(new_x, x.dtype), np.asarray(new_y)
    shaped = new_y.ndim == 1 and new_x.shape == (len(new_y), x.shape[1])
    if not (shaped and len(new_y) and np.isfinite(new_x).all() and np.isin(new_y, y).all()):
        raise UserError(f"{name} returned rows {new_x.shape} and classes {new_y.shape}. {CONTRACT}")
    new_y = new_y.astype(y.dtype)

    # Of equal rows, those that the sampler says it chose are matched first.
    chosen = np.isin(np.arange(len(y)), getattr(sampler, "sample_indices_", ()))
    real = _numbered(x, y, np.argsort(~chosen, kind="stable"))
    pairs = _numbered(new_x, new_y, np.arange(len(new_y))).join(real, on=["hash", "copy"], suffix=" real")
    synthetic = np.setdiff1d(np.arange(len(new_y)), pairs["row"])
    made = new_x[synthetic].clip(x.min(axis=0), x.max(axis=0))
    choose_categories(made, blocks)

    erased = np.setdiff1d(y, new_y)
    names = [classes[at] if classes else str(at) for at in erased]
    say_lists({f"{name} would erase these classes, so they keep their rows": names})
    kept = np.union1d(pairs["row real"], np.flatnonzero(np.isin(y, erased)))
    return Resampled(kept, made, new_y[synthetic], name)


def _numbered(x: np.ndarray, y: np.ndarray, order: np.ndarray) -> pl.DataFrame:
    """Each row's hash, and which copy of it this is. So no real row is matched twice."""
    hashes = pl.from_numpy(x, orient="row").with_columns(label=y).hash_rows()
    rows = pl.DataFrame({"row": order, "hash": hashes.gather(order)})
    return rows.with_columns(copy=pl.int_range(pl.len()).over("hash"))
