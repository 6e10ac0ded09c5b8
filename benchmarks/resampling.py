"""Time and score the samplers, each beside its peer in the same run.

    NIDSLINE_DATA=DIR python benchmarks/resampling.py [smote-enn] [noise] [spe] [acgan] [scale]

DIR holds `nsl-kdd/` and `unsw-nb15/`. imbalanced-ensemble pins an older scikit-learn, so `spe` runs it with
the interpreter that `--peer-python` names.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from imblearn import combine
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

from nidsline.data.clean import survey
from nidsline.features.encoder import Encoder
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find
from nidsline.resampling import ACGAN, SMOTEENN, SPE
from nidsline.resampling.arrays import class_counts
from nidsline.resampling.quality import SAMPLE_ROWS, quality
from nidsline.resampling.records import Resampled, resample
from nidsline.resampling.rule import undersampling_targets
from nidsline.resampling.settings import Sampling
from nidsline.splitting.subsets import in_class_order

SEEDS = 0, 1, 2
DATASETS = "nsl-kdd", "unsw-nb15"
# The training rows per class of the paper's CICIDS-17-18, benign first.
PAPER_COUNTS = [6_919_456, 161_032, 154_788, 229_804, 652_693, 377_763, 218_064, 116_311, 13_428, 8]
PAPER_COUNTS += [128_904, 127_144, 1_693, 86, 704]

PEER_SPE = """
import sys, time
import numpy as np
from imbens.ensemble import SelfPacedEnsembleClassifier

given = np.load(sys.argv[1])
x, y, sizes = given["x"], given["y"], dict(enumerate(given["sizes"].tolist()))
began = time.perf_counter()
spe = SelfPacedEnsembleClassifier(n_estimators=50, random_state=0).fit(x, y, n_target_samples=sizes)
seconds = time.perf_counter() - began
kept = spe.samplers_[-1].sample_indices_
np.savez(sys.argv[1], seconds=seconds, predicted=spe.predict(given["test_x"]), kept=kept)
"""


class Data(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray
    classes: list[str]
    blocks: list[tuple[int, int]]


def load(name: str) -> Data:
    """A stratified random 80/20 split by attack family, encoded as the `fast` recipe does."""
    files = sorted((Path(os.environ["NIDSLINE_DATA"]) / name).glob("*.gz"), reverse=True)
    frames: list[pl.DataFrame] = []
    summary = survey([source for file in files for source in find(file)], Hints(), frames.append)
    rows = pl.concat(frames)
    classes = in_class_order(rows["family"].unique())
    y = rows["family"].cast(pl.String).cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.int64)
    train, test = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0)
    encoder = Encoder.fit(rows[train].lazy(), summary.row_format().names("feature"), "log")
    x = encoder.transform(rows)
    return Data(x[train], y[train], x[test], y[test], classes, encoder.blocks)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    began = time.perf_counter()
    return work(*arguments), time.perf_counter() - began


def smote_enn() -> None:
    for name in DATASETS:
        both_smote_enns(name, *load(name)[:2])


def both_smote_enns(name: str, x: np.ndarray, y: np.ndarray) -> None:
    ours, peer = SMOTEENN(random_state=0), combine.SMOTEENN(random_state=0)
    began = time.process_time()
    (our_x, _), our_seconds = timed(ours.fit_resample, x, y)
    between = time.process_time()
    (peer_x, _), peer_seconds = timed(peer.fit_resample, x, y)
    cpu_ratio = (time.process_time() - between) / (between - began)
    decisions = len(y) + sum(peer.smote_.sampling_strategy_.values())
    differing = len(np.setxor1d(ours.enn_.sample_indices_, peer.enn_.sample_indices_))
    print(
        f"SMOTE-ENN, {name}, {decisions:,} x {x.shape[1]}: {our_seconds:.1f} s against {peer_seconds:.1f} s, "
        f"{peer_seconds / our_seconds:.2f}x the speed ({cpu_ratio:.2f}x by CPU time)\n"
        f"  {1 - differing / decisions:.4%} of decisions agree; same output: {np.array_equal(our_x, peer_x)}"
    )


def noise() -> None:
    rng = np.random.default_rng(0)
    for rows, features in (12_000, 20), (30_000, 20), (30_000, 122):
        x = rng.random((rows, features), np.float32)
        both_smote_enns("uniform noise", x, rng.choice(3, rows, p=[0.6, 0.3, 0.1]))


def spe(peer_python: str) -> None:
    for name in DATASETS:
        both_spes(name, peer_python)


def both_spes(name: str, peer_python: str) -> None:
    x, y, test_x, test_y, classes, _ = load(name)
    counts = class_counts(y)
    sizes = undersampling_targets(y, Sampling(sampler="spe"))
    ours = SPE(sampling_strategy=sizes, random_state=0)
    seconds = timed(ours.fit_resample, x, y)[1]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "exchange.npz"
        np.savez(file, x=x, y=y, test_x=test_x, sizes=list(sizes.values()))
        subprocess.run([peer_python, "-c", PEER_SPE, file], check=True)
        peer = dict(np.load(file))
    at_random = resample(x, y, Sampling(sampler="rus"), []).kept

    def f1(predicted: np.ndarray) -> str:
        return f"{100 * f1_score(test_y, predicted, average='macro'):.2f}"

    def forest_f1(kept: np.ndarray) -> str:
        return f1(RandomForestClassifier(n_jobs=-1, random_state=0).fit(x[kept], y[kept]).predict(test_x))

    # Hard rows are those of an undersampled class that a separate forest gets wrong out of bag.
    forest = RandomForestClassifier(50, oob_score=True, n_jobs=-1, random_state=1).fit(x, y)
    undersampled = [c for c in range(len(classes)) if sizes[c] < counts[c]]
    hard = np.flatnonzero((forest.oob_decision_function_.argmax(axis=1) != y) & np.isin(y, undersampled))
    voted = np.mean([tree.predict_proba(test_x) for tree in ours.estimators_], axis=0).argmax(axis=1)
    print(
        f"SPE, {name}, {len(y):,} rows to {sum(sizes.values()):,}: {seconds:.1f} s against "
        f"{peer['seconds']:.1f} s, {peer['seconds'] / seconds:.2f}x the speed\n"
        f"  macro-F1 of the trees: {f1(voted)} against {f1(peer['predicted'])}\n"
        f"  macro-F1 of a forest on the last draw: {forest_f1(ours.sample_indices_)} against "
        f"{forest_f1(peer['kept'])}, and {forest_f1(at_random)} on a random draw\n"
        f"  of {len(hard):,} hard rows it keeps {np.isin(hard, ours.sample_indices_).mean():.1%}, "
        f"and a random draw {np.isin(hard, at_random).mean():.1%}"
    )


def acgan() -> None:
    x, y, test_x, test_y, classes, blocks = load("nsl-kdd")
    new_rows = dict.fromkeys(range(len(classes)), SAMPLE_ROWS)
    for improved in True, False:
        ratios, seconds = [], []
        for seed in SEEDS:
            sampler = ACGAN(blocks=blocks, improved=improved, device="cpu", random_state=seed)
            (new_x, new_y), took = timed(sampler.synthesise, x, y, new_rows)
            made = Resampled(np.arange(len(y)), new_x, new_y, "acgan")
            scores = quality(x, y, made, test_x, test_y, classes, seed)
            ratios.append(scores["synthetic_recall"] / scores["real_recall"])
            seconds.append(took)
        print(
            f"ACGAN, nsl-kdd, {'improved' if improved else 'plain'}: {np.mean(ratios):.1%} of real rows' "
            f"macro recall ({', '.join(f'{ratio:.1%}' for ratio in ratios)}), {np.mean(seconds):.0f} s each"
        )


def scale() -> None:
    """Overlapping Gaussian classes. 4% of the attack rows look benign, so the trees grow deep."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(len(PAPER_COUNTS)), PAPER_COUNTS))
    centres = rng.normal(0, 0.7, (len(PAPER_COUNTS), 77)).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "x.float32"
        with file.open("wb") as out:
            for labels in np.array_split(y, 100):
                looks = np.where(rng.random(len(labels)) < 0.04, 0, labels)
                (centres[looks] + rng.standard_normal((len(labels), 77), np.float32)).tofile(out)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # its peak memory is the sampler's alone
            print(fresh.submit(resample_file, file, y).result())


def resample_file(file: Path, y: np.ndarray) -> str:
    x = np.memmap(file, np.float32, "r").reshape(len(y), -1)
    made, seconds = timed(resample, x, y, Sampling(sampler="spe-acgan", device="cpu"), [])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return (
        f"SPE-ACGAN, simulated, {len(y):,} x {x.shape[1]} to {len(made.kept):,} real and "
        f"{len(made.synthetic_y):,} synthetic rows: {seconds:.0f} s, {peak / 1e9:.1f} GB, input included"
    )


def main() -> None:
    parts: dict[str, Callable[[], None]] = {
        "smote-enn": smote_enn,
        "noise": noise,
        "spe": lambda: spe(options.peer_python),
        "acgan": acgan,
        "scale": scale,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; by default all")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with imbalanced-ensemble")
    options = parser.parse_args()
    chosen = options.parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    if set(chosen) - {"noise", "scale"} and "NIDSLINE_DATA" not in os.environ:
        parser.error("set NIDSLINE_DATA to the folder that holds nsl-kdd/ and unsw-nb15/")
    for part in chosen:
        parts[part]()


if __name__ == "__main__":
    main()
