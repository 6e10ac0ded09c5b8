"""The set-up for a GPU, with stand-ins for the card."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn

from nidsline.errors import UserError
from nidsline.networks.spe_acgan import WeightDroppedLstm
from nidsline.training import device
from nidsline.training.device import autocast, choose_device, to_device

CUDA = torch.device("cuda")
RECURRENT = {
    "lstm": lambda: nn.LSTM(4, 8, 2, bidirectional=True),
    "gru": lambda: nn.GRU(4, 8),
    "rnn": lambda: nn.RNN(4, 8),
    "weight-dropped": lambda: WeightDroppedLstm(4, 8, 0.0),
}


def test_a_card_is_used_only_if_a_kernel_runs_on_it(monkeypatch, capsys):
    def no_kernel(*size, device):
        raise torch.AcceleratorError("CUDA error: no kernel image is available\nMore advice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.zeros(size))
    assert choose_device("auto") == choose_device("cuda") == CUDA
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert choose_device("auto").type == "cpu" and "no kernel image" in capsys.readouterr().err
    with pytest.raises(UserError, match=r"no kernel image is available\). Install"):
        choose_device("cuda")


def test_float32_is_not_tf32():
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    cudnn.allow_tf32 = matmul.allow_tf32 = True
    assert {each.fp32_precision for each in (cudnn.conv, cudnn.rnn, matmul)} == {"tf32"}
    to_device(SimpleNamespace(to=lambda device: nn.Identity()), CUDA)
    assert "tf32" not in {each.fp32_precision for each in (cudnn.conv, cudnn.rnn, matmul)}


@pytest.mark.parametrize("name", RECURRENT)
def test_recurrent_layers_stay_in_float32_under_a_gpus_autocast(name, monkeypatch):
    on_any = torch.autocast
    monkeypatch.setattr(torch, "autocast", lambda kind, *args, **options: on_any("cpu", *args, **options))
    monkeypatch.setattr(device, "has_bfloat16", lambda device: True)
    dense, layer = nn.Linear(4, 4), RECURRENT[name]()
    with autocast(CUDA, "auto"):
        steps = dense(torch.randn(3, 5, 4))
        found = layer(steps)[0]
    assert steps.dtype == torch.bfloat16
    torch.testing.assert_close(found, layer(steps.float())[0], rtol=0, atol=0)
    found.sum().backward()
    assert dense.weight.grad.any()
