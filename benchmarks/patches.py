"""CBF-IDS with patch sharing beside the plain module, both in bfloat16 and channels last, on one thread.

NIDSLINE_DATA=DIR python benchmarks/patches.py
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
import torch
from measure import real_data
from torch.nn import functional

from nidsline import process
from nidsline.data.clean import survey
from nidsline.features.encoder import Encoder
from nidsline.networks.cbf_ids import CbfIds
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find
from nidsline.training.device import autocast, to_device
from nidsline.training.inference import predict
from nidsline.training.patches import share_patches
from nidsline.training.step import adamw, optimise, set_learning_rate

CPU, CLASSES, ROUNDS, TRAINED_ROWS, SCORED_ROWS = torch.device("cpu"), 5, 7, 1_024, 4_096
DATASETS = {
    "NSL-KDD": ("nsl-kdd/KDDTrain+.txt.gz", (11, 11)),
    "UNSW-NB15": ("unsw-nb15/UNSW_NB15_testing-set.csv.gz", (14, 14)),
    "CIC-IDS2017": ("cicids2017/week_sample.csv.gz", (13, 6)),
}


def encoded(file: str) -> np.ndarray:
    frames: list[pl.DataFrame] = []
    summary = survey(find(real_data() / file), Hints(), frames.append)
    rows = pl.concat(frames)
    encoder = Encoder.fit(rows.lazy(), summary.row_format().names("feature"), "log")
    return encoder.transform(rows.sample(SCORED_ROWS, shuffle=True, seed=0))


def workloads(network: CbfIds, x: np.ndarray) -> list[Callable[[], object]]:
    to_device(network, CPU)
    optimiser = adamw(network, cuda_graph=False)
    set_learning_rate(optimiser, 1e-4)

    def train(size: int) -> None:
        network.train()
        for batch in torch.from_numpy(x[:TRAINED_ROWS]).split(size):
            with autocast(CPU, "auto"):
                logits = network(batch)
            optimise(optimiser, functional.cross_entropy(logits, torch.randint(CLASSES, (size,))))

    return [partial(train, 32), partial(train, 128), partial(predict, network, x, "auto")]


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def speed(plain: Callable[[], object], shared: Callable[[], object]) -> str:
    """The median and range of the ratio, after a round to warm up."""
    ratios = [cpu_seconds(plain) / cpu_seconds(shared) for _ in range(ROUNDS + 1)][1:]
    return f"{np.median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"


if __name__ == "__main__":
    process.tune()
    torch.set_num_threads(1)
    print("| Rows | Training at batch 32 | At batch 128 | Scoring |\n|---|---:|---:|---:|")
    for title, (file, grid) in DATASETS.items():
        x = encoded(file)
        plain, shared = CbfIds(grid, CLASSES), share_patches(CbfIds(grid, CLASSES))
        print(
            f"| {title} | {' | '.join(map(speed, workloads(plain, x), workloads(shared, x)))} |", flush=True
        )
