"""Check every network on a GPU against the CPU, and time its training beside the plain loop's.

    PYTHONPATH=pipeline python benchmarks/gpu.py [--device cuda] [--steps 300]

It needs only torch, NumPy and safetensors. The rows are random, and the batch sizes are the papers'.
It fails if a result differs or, on a GPU, if the better of eager and graph is under 3x the plain loop.
"""

import argparse
import io
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import plain
import torch
from torch import nn

from nidsline.errors import UserError
from nidsline.networks.adfcnn_bilstm import AdfcnnBiLstm
from nidsline.networks.cbf_ids import CbfIds
from nidsline.networks.hrc import Forecaster
from nidsline.networks.layers import GridBiLstm, GridCnn, Head, Perceptron
from nidsline.networks.losses import EqualizationLoss, FocalLoss
from nidsline.networks.spe_acgan import CnnWdLstm, GoogLeNet
from nidsline.networks.two_stage import TwoStage
from nidsline.training import loop
from nidsline.training.batches import BatchSource, RowBatches, WindowBatches
from nidsline.training.checkpoint import load_weights, save_weights
from nidsline.training.device import choose_device
from nidsline.training.gan import GanTrainer
from nidsline.training.inference import predict

CPU, CLASSES, NSL_KDD_ROWS = torch.device("cpu"), 5, 106_932
# Gaps from the CPU. Scoring's is a share of the outputs, of which bfloat16 keeps three digits. Training's is
# a share of all that the CPU's training changed, so a step that does nothing has a gap of 1.
TOLERANCES = {"scoring": 0.03, "training": 0.5}
ENTROPY = nn.CrossEntropyLoss
# By name: the network at a given dropout, its loss, its features and its batch size.
NETWORKS = {
    "cbf-ids": (
        lambda p: CbfIds((11, 11), CLASSES, dropout=p),
        lambda: FocalLoss(torch.ones(CLASSES), 2),
        121,
        32,
    ),
    "adfcnn-bilstm": (
        lambda p: AdfcnnBiLstm(CLASSES, dropout=p),
        lambda: EqualizationLoss(CLASSES),
        121,
        256,
    ),
    "hrc": (lambda p: Forecaster("conv-lstm", 12, 100, 20), nn.L1Loss, 12, 32),
    "two-stage": (lambda p: TwoStage(77, CLASSES), ENTROPY, 77, 50),
    "googlenet": (lambda p: GoogLeNet((9, 9), CLASSES, p), ENTROPY, 77, 128),
    "cnn-wdlstm": (lambda p: CnnWdLstm(77, CLASSES, p), ENTROPY, 77, 128),
    "cnn": (lambda p: GridCnn((9, 9), CLASSES, (32, 64)), ENTROPY, 77, 256),
    "bilstm": (lambda p: nn.Sequential(GridBiLstm((11, 11), 64, 2), Head(128, CLASSES)), ENTROPY, 121, 32),
    "dnn": (lambda p: Perceptron(121, CLASSES, (30,) * 5), ENTROPY, 121, 32),
}


def batches(name: str, steps: int, device: torch.device) -> BatchSource:
    *_, features, size = NETWORKS[name]
    x = np.random.default_rng(0).random((steps * size + (119 if name == "hrc" else 0), features), np.float32)
    if name == "hrc":
        return WindowBatches(x, x, [0], device, look_back=100, horizon=20)
    return RowBatches(x, x[:, :CLASSES].argmax(axis=1), device)


def gap(found: np.ndarray, expected: np.ndarray, origin: np.ndarray | float = 0) -> float:
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected - origin))


def network_gaps(name: str, device: torch.device, cuda_graph: bool) -> tuple[float, float]:
    """Train the same weights on the same batches on both devices, then score the GPU's model on both."""
    build, loss, _, size = NETWORKS[name]
    torch.manual_seed(0)
    start, plan, sample = build(0.0), loop.TrainingPlan(epochs=2, batch_size=size), batches(name, 1, CPU)
    x = sample.take(torch.from_numpy(sample.positions))[0].numpy()

    def trained(where: torch.device, plan: loop.TrainingPlan) -> nn.Module:
        loop.train(network := deepcopy(start), loss(), data := batches(name, 6, where), data, plan)
        return network

    network = trained(device, replace(plan, precision="auto", cuda_graph=cuda_graph))
    with TemporaryDirectory() as folder:
        save_weights(network, Path(folder, "weights"))
        load_weights(moved := deepcopy(start), Path(folder, "weights"))
    outputs = predict(moved, x)
    return gap(predict(network, x, precision="auto"), outputs), gap(
        outputs, predict(trained(CPU, plan), x), predict(start, x)
    )


def gan_gaps(_: str, device: torch.device, cuda_graph: bool) -> tuple[float, float]:
    """Devices draw other noise, so the training's gap is in the spread that the generator learns."""

    def trained(where: torch.device, steps: int, seed: int = 0) -> GanTrainer:
        gan = new_gan(where)
        torch.manual_seed(seed)
        gan.fit(steps, cuda_graph and where.type == "cuda")
        return gan

    def spread(gan: GanTrainer) -> np.ndarray:
        fake = gan.generator(gan.labels.repeat_interleave(20)).detach()
        return fake.unflatten(0, (CLASSES, -1)).std(1).mean(1).cpu().numpy()

    gan = trained(device, 200, seed=1)
    here = gan.discriminator(gan.real, gan.real[:, 0].long())[1].detach().cpu().numpy()
    moved = gan.discriminator.cpu()(gan.real.cpu(), gan.real[:, 0].long().cpu())[1].detach().numpy()
    return gap(here, moved), gap(spread(gan), spread(trained(CPU, 200)), spread(trained(CPU, 0)))


def new_gan(device: torch.device) -> GanTrainer:
    torch.manual_seed(0)
    return GanTrainer(
        [(torch.rand(2000, 77) ** (1 + label)).to(device) for label in range(CLASSES)], [], improved=True
    )


def rates(name: str, steps: int, device: torch.device) -> list[float]:
    """Rows a second: the plain loop, nidsline's, and nidsline's with a graph. Set-up and capture count."""

    def fit_gan(fit: Callable, cuda_graph: bool, steps: int) -> int:
        gan = new_gan(device)
        fit(gan, steps, cuda_graph and device.type == "cuda")
        return steps * len(gan.labels)

    def network(train: Callable, cuda_graph: bool, steps: int) -> int:
        build, loss, _, size = NETWORKS[name]
        plan = loop.TrainingPlan(batch_size=size, precision="auto", cuda_graph=cuda_graph)
        train(build(0.4), loss(), batches(name, steps, device), batches(name, 1, device), plan)
        return steps * size

    run, theirs, ours = (
        (fit_gan, plain.fit_gan, GanTrainer.fit) if name == "acgan" else (network, plain.train, loop.train)
    )
    found = []
    for work in (partial(run, theirs, False), partial(run, ours, False), partial(run, ours, True)):
        work(5)
        start, rows = time.perf_counter(), work(steps)
        torch.get_device_module(device).synchronize()
        found.append(rows / (time.perf_counter() - start))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=[*NETWORKS, "acgan"])
    parser.add_argument("--device", default="cuda", help="cpu tries the script itself")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--goal", type=float, default=3, help="the least speed on a GPU")
    options = parser.parse_args()
    device, failures = choose_device(options.device), []
    print(f"{torch.cuda.get_device_name() if device.type == 'cuda' else 'CPU'}, torch {torch.__version__}")
    print("rows a second      plain     eager     graph   speed  gaps: scoring  training")
    for name in options.names:
        with redirect_stderr(io.StringIO()):
            check = gan_gaps if name == "acgan" else network_gaps
            worst = np.max([check(name, device, cuda_graph) for cuda_graph in (False, True)], axis=0)
            theirs, *ours = rates(name, options.steps, device)
        figures = "".join(f"{rate:>10,.0f}" for rate in (theirs, *ours))
        epoch = f"   an NSL-KDD epoch: {NSL_KDD_ROWS / max(ours):.1f} s" if name == "cbf-ids" else ""
        print(
            f"{name:<14}{figures}{max(ours) / theirs:>7.1f}x{worst[0]:>15.3f}{worst[1]:>10.3f}{epoch}",
            flush=True,
        )
        failures += [
            f"The {what} of {name} differs from the CPU's."
            for (what, most), found in zip(TOLERANCES.items(), worst, strict=True)
            if not found <= most
        ]
        if device.type == "cuda" and max(ours) < options.goal * theirs:
            failures.append(f"{name} is under {options.goal}x.")
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(str(error))
