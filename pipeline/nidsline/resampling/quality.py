"""How good synthetic rows are: whether they teach a classifier, and whether they collapse or copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import NearestNeighbors

from nidsline.parallel import thread_map
from nidsline.resampling.arrays import at_most, generator
from nidsline.resampling.records import Resampled

SAMPLE_ROWS = 2_000  # per class, of the synthetic and of the held rows
REFERENCE_ROWS = 20_000  # per class, of the real rows searched for the nearest


def quality(
    x: np.ndarray,
    y: np.ndarray,
    resampled: Resampled,
    held_x: np.ndarray,
    held_y: np.ndarray,
    classes: Sequence[str],
    seed: int,
) -> dict[str, Any]:
    """Compare `resampled`'s synthetic rows with the training rows and with real rows held out of them.

    The result is ready for JSON. A figure that these rows cannot give is `None`.

        synthetic_recall    mean of the classes' `synthetic_recall`
        real_recall         mean of the classes' `real_recall`
        classes             by name, for each class that has synthetic rows:
          synthetic_rows, held_rows   how many there are
          synthetic_recall    recall on the held rows, of a forest that saw only this class's synthetic rows
          real_recall         the same, of a forest that saw as many real rows instead
          synthetic_distance  median distance from a synthetic row to the class's nearest training row
          held_distance       the same from a held row; far above `synthetic_distance` means copying
          synthetic_copies    share of synthetic rows that equal a training row of the class
          held_copies         the same share of held rows
          spread_ratio        spread of the synthetic rows over that of the real ones; near 0 means collapse

    Both forests learn a class that has no synthetic rows from the same real rows.
    """
    rng = generator(seed)
    synthetic = _by_class(resampled.synthetic_x, resampled.synthetic_y, SAMPLE_ROWS, rng)
    if not synthetic:
        return {"synthetic_recall": None, "real_recall": None, "classes": {}}
    real = _by_class(x, y, REFERENCE_ROWS, rng)
    held = {c: rows for c, rows in _by_class(held_x, held_y, SAMPLE_ROWS, rng).items() if c in synthetic}

    # A class that is short of real rows repeats them, so that both forests see the same class sizes.
    size = max(len(rows) for rows in synthetic.values())
    as_many = {
        c: rows[np.resize(rng.permutation(len(rows)), len(synthetic[c]) if c in synthetic else size)]
        for c, rows in real.items()
    }
    from_synthetic, from_real = thread_map(
        lambda rows: _recalls(rows, held, seed), [as_many | synthetic, as_many]
    )

    per_class = {}
    for c, rows in synthetic.items():
        synthetic_distance, synthetic_copies = _nearness(rows, real[c])
        held_distance, held_copies = _nearness(held[c], real[c]) if c in held else (None, None)
        per_class[classes[c]] = {
            "synthetic_rows": int((resampled.synthetic_y == c).sum()),
            "held_rows": int((held_y == c).sum()),
            "synthetic_recall": from_synthetic.get(c),
            "real_recall": from_real.get(c),
            "synthetic_distance": synthetic_distance,
            "held_distance": held_distance,
            "synthetic_copies": synthetic_copies,
            "held_copies": held_copies,
            "spread_ratio": _spread(rows) / _spread(real[c]) if _spread(real[c]) else None,
        }
    return {"synthetic_recall": _mean(from_synthetic), "real_recall": _mean(from_real), "classes": per_class}


def _by_class(x: np.ndarray, y: np.ndarray, size: int, rng: np.random.Generator) -> dict[int, np.ndarray]:
    return {int(c): x[at_most(np.flatnonzero(y == c), size, rng)] for c in np.unique(y)}


def _recalls(train: dict[int, np.ndarray], held: dict[int, np.ndarray], seed: int) -> dict[int, float]:
    if not held:
        return {}
    labels = np.repeat(list(train), [len(rows) for rows in train.values()])
    forest = RandomForestClassifier(random_state=seed).fit(np.vstack(list(train.values())), labels)
    return {c: float((forest.predict(rows) == c).mean()) for c, rows in held.items()}


def _nearness(rows: np.ndarray, real: np.ndarray) -> tuple[float, float]:
    """The median distance to the nearest real row, and the share of rows at distance zero."""
    nearest = NearestNeighbors(n_neighbors=1).fit(real).kneighbors(rows, return_distance=False)[:, 0]
    distances = np.linalg.norm(rows - real[nearest], axis=1)  # the search's own are not exactly 0 for a copy
    return float(np.median(distances)), float((distances == 0).mean())


def _spread(rows: np.ndarray) -> float:
    """The root mean square distance from the rows' mean."""
    return float(np.sqrt(rows.var(axis=0, dtype=np.float64).sum()))


def _mean(recalls: dict[int, float]) -> float | None:
    return sum(recalls.values()) / len(recalls) if recalls else None
