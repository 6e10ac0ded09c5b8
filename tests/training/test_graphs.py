"""What a CUDA graph needs of a step, checked on a CPU with a stand-in that records and replays operations."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from nidsline.networks.adfcnn_bilstm import AdfcnnBiLstm
from nidsline.networks.cbf_ids import CbfIds
from nidsline.networks.hrc import Forecaster
from nidsline.networks.losses import EqualizationLoss, FocalLoss
from nidsline.networks.spe_acgan import CnnWdLstm, GoogLeNet
from nidsline.networks.two_stage import TwoStage
from nidsline.training.batches import BatchSource, RowBatches, WindowBatches
from nidsline.training.gan import GanTrainer
from nidsline.training.loop import TrainingPlan, train

CPU = torch.device("cpu")
X = np.random.default_rng(0).random((58, 25), np.float32)
Y = np.arange(58) % 3
WAITS = {"_local_scalar_dense", "nonzero", "masked_select", "is_nonzero", "equal"}
NETWORKS = {
    "cbf-ids": lambda: (CbfIds((5, 5), 3), FocalLoss(torch.ones(3), 2.0)),
    "adfcnn-bilstm": lambda: (AdfcnnBiLstm(3), EqualizationLoss(3)),
    "two-stage": lambda: (TwoStage(25, 3), nn.CrossEntropyLoss()),
    "googlenet": lambda: (GoogLeNet((5, 5), 3), nn.CrossEntropyLoss()),
    "cnn-wdlstm": lambda: (CnnWdLstm(25, 3), nn.CrossEntropyLoss()),
    "hrc": lambda: (Forecaster("conv-lstm", 25, 5, 2), nn.L1Loss()),
}


class Tape(TorchDispatchMode):
    """Like a graph, it keeps the tensors and numbers that each operation was given, and runs no Python."""

    replays = 0

    def __init__(self):
        super().__init__()
        self.operations, self.has_run = [], True

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation.overloadpacket.__name__ not in WAITS
        result = operation(*args, **kwargs or {})
        self.operations.append((operation, (args, kwargs or {}), result, torch.is_grad_enabled()))
        return result

    def replay(self):
        Tape.replays += 1
        if self.has_run:  # unlike a capture, recording runs the step
            self.has_run = False
            return
        for operation, (args, kwargs), result, with_grad in self.operations:
            args, kwargs = tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs))
            with torch.set_grad_enabled(with_grad):
                again = operation(*args, **kwargs)
            for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.data.copy_(new)


@pytest.fixture
def taped(monkeypatch):
    @contextmanager
    def recording(tape):
        with tape:
            yield

    def stream():
        return SimpleNamespace(wait_stream=lambda other: None)

    stand_ins = {"CUDAGraph": Tape, "graph": recording, "stream": nullcontext}
    for name, stand_in in (stand_ins | {"Stream": stream, "current_stream": stream}).items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(BatchSource, "reader", lambda self, array: torch.tensor(array).__getitem__)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    monkeypatch.setattr(Tape, "replays", 0)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_replayed_step_trains_as_an_eager_one(name, taped):
    def fit(plan):
        torch.manual_seed(0)
        network, loss = NETWORKS[name]()
        data = (
            WindowBatches(X, X, [0], CPU, look_back=5, horizon=2) if name == "hrc" else RowBatches(X, Y, CPU)
        )
        data.on_gpu = True
        return train(network, loss, data, data, plan), network.state_dict()

    plan = TrainingPlan(epochs=2, batch_size=8, schedule="one-cycle", clip=1.0, weight_decay=0.01)
    torch.testing.assert_close(fit(replace(plan, cuda_graph=True)), fit(plan))
    assert Tape.replays == (9 if name == "hrc" else 11)  # all but the warm-up and each epoch's short batch


@pytest.mark.parametrize("improved", [True, False])
def test_a_replayed_gan_step_trains_as_an_eager_one(improved, taped, monkeypatch):
    monkeypatch.setattr("nidsline.training.device.has_bfloat16", lambda device: False)

    def fit(cuda_graph):
        torch.manual_seed(0)
        gan = GanTrainer(torch.tensor(X).chunk(2), [(20, 25)], improved)
        gan.fit(7, cuda_graph)
        return gan.generator.state_dict()

    torch.testing.assert_close(fit(True), fit(False))
    assert Tape.replays == 4
