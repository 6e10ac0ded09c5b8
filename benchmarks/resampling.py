"""`fit_resample` of SMOTE and SMOTE-ENN, beside imbalanced-learn's on the same float32 rows.

Each fit runs this file in a process of its own, which prints the seconds of the fit alone.
"""

import hashlib
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import TURNS, Cost, Row, measure, real_data

FILES = {"CIC-DDoS2019": "layouts/ddos2019_cleaned_78col/*.parquet", "UNSW-NB15": "unsw-nb15/*.gz"}
# The sampler, the dataset, how many of its rows, scikit-learn's fastest exact search of them, and the goal.
CASES = [
    ("SMOTE", "UNSW-NB15", 5_000, "brute", None),
    ("SMOTE", "UNSW-NB15", None, "brute", None),
    ("SMOTE-ENN", "UNSW-NB15", 5_000, "brute", None),
    ("SMOTE-ENN", "UNSW-NB15", 16_000, "brute", None),
    ("SMOTE-ENN", "CIC-DDoS2019", None, "kd_tree", 30),
]
SLOW_SECONDS = 10  # a peer that takes longer is timed once


def rows(root: Path) -> Iterator[Row]:
    for dataset in FILES:
        measure(sys.executable, __file__, "encode", dataset, cwd=root)
    for sampler, dataset, size, algorithm, goal in CASES:
        run = partial(timed_fit, root, sampler, dataset, size or "all")
        ours, theirs = [], []
        for _ in range(TURNS):
            ours.append(run("nidsline"))
            if not theirs or theirs[0].seconds < SLOW_SECONDS:
                theirs.append(run(algorithm))
        with np.load(root / "nidsline.npz") as one, np.load(root / f"{algorithm}.npz") as other:
            given, grown = one["sizes"]
            agreement = 1 - len(np.setxor1d(one["kept"], other["kept"])) / grown
            identical = one["digest"] == other["digest"]
        remark = "the same rows" if identical else f"{agreement:.2%} of the decisions agree"
        holds = identical or (algorithm == "kd_tree" and agreement > 0.95)  # its tree orders ties otherwise
        name = f"{given:,} rows of {dataset}, grown to {grown:,}"
        yield Row(sampler, name, min(ours), min(theirs), goal, f"`{algorithm}` search; {remark}", bool(holds))


def timed_fit(root: Path, *arguments: object) -> Cost:
    cost = measure(sys.executable, __file__, "fit", *arguments, cwd=root)
    return Cost(float(cost.output), cost.gigabytes)


def encode(dataset: str) -> None:
    """Encode the rows as the `fast` recipe does, with their attack families as classes."""
    import polars as pl

    from nidsline.data.clean import survey
    from nidsline.features.encoder import Encoder
    from nidsline.reading.hints import Hints
    from nidsline.reading.sources import find

    files = sorted(real_data().glob(FILES[dataset])) or sys.exit(f"{real_data()} has no {FILES[dataset]}.")
    frames: list[pl.DataFrame] = []
    summary = survey([source for file in files for source in find(file)], Hints(), frames.append)
    table = pl.concat(frames)
    x = Encoder.fit(table.lazy(), summary.row_format().names("feature"), "log").transform(table)
    np.savez(dataset, x=x, y=np.unique(table["family"].cast(pl.String).to_numpy(), return_inverse=True)[1])


def fit(name: str, dataset: str, size: str, search: str) -> None:
    from imblearn import combine, over_sampling
    from imblearn.under_sampling import EditedNearestNeighbours
    from sklearn.neighbors import NearestNeighbors

    with np.load(f"{dataset}.npz") as arrays:
        x, y = arrays["x"], arrays["y"]
    if size != "all":
        # Eight rows or more of each class, since the peer refuses a class of fewer than six.
        rng = np.random.default_rng(0)
        rare = [np.flatnonzero(y == label)[:8] for label in np.unique(y)]
        others = rng.permutation(np.setdiff1d(np.arange(len(y)), rare))
        chosen = np.sort(np.append(rare, others)[: int(size)])
        x, y = x[chosen], y[chosen]

    if search == "nidsline":
        from nidsline.resampling import SMOTE, SMOTEENN

        sampler = {"SMOTE": SMOTE, "SMOTE-ENN": SMOTEENN}[name](random_state=0)
    elif name == "SMOTE":
        sampler = over_sampling.SMOTE(random_state=0)  # brute force on every core, for so many columns
    else:
        neighbours = NearestNeighbors(n_neighbors=4, algorithm=search)
        enn = EditedNearestNeighbours(sampling_strategy="all", n_neighbors=neighbours, n_jobs=-1)
        sampler = combine.SMOTEENN(enn=enn, random_state=0)
    start = time.perf_counter()
    new_x, _ = sampler.fit_resample(x, y)
    print(time.perf_counter() - start)

    grown = len(y) + sum(getattr(sampler, "smote_", sampler).sampling_strategy_.values())
    kept = sampler.enn_.sample_indices_ if name == "SMOTE-ENN" else np.arange(grown)
    np.savez(search, sizes=[len(y), grown], kept=kept, digest=hashlib.sha256(new_x).hexdigest())


if __name__ == "__main__":
    {"encode": encode, "fit": fit}[sys.argv[1]](*sys.argv[2:])
