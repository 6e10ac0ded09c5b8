from copy import deepcopy

import pytest
import torch
from torch import nn

from nidsline.training.adam import Adam
from nidsline.training.placement import CoarseDropout, place


@pytest.mark.parametrize(("weight_decay", "clip"), [(0.0, None), (0.1, 0.05)])
def test_it_equals_torchs_adamw_also_on_channels_last_frozen_and_unused_weights(weight_decay, clip):
    torch.manual_seed(0)
    plain = nn.ModuleList([nn.Conv2d(3, 4, 2), nn.Conv2d(4, 2, 2), nn.Linear(1, 1)])
    plain[1].bias.requires_grad_(False)
    ours, x = deepcopy(plain), torch.randn(5, 3, 4, 4)
    place(ours, torch.device("cpu"))
    adam = Adam(ours.parameters(), weight_decay, clip)
    reference = torch.optim.AdamW(plain.parameters(), weight_decay=weight_decay)
    for rate in (0.01, 0.03, 0.02):
        adam.rate.fill_(rate)
        adam.descend(ours[1](ours[0](x)).square().mean())
        reference.param_groups[0]["lr"] = rate
        reference.zero_grad()
        plain[1](plain[0](x)).square().mean().backward()
        nn.utils.clip_grad_norm_(plain.parameters(), clip or float("inf"))
        reference.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_the_quick_dropout_drops_its_share_independently_and_keeps_the_mean(share):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Dropout(share))
    place(network, torch.device("cpu"))
    x = torch.ones(1001, 999, requires_grad=True)
    y = network(x)
    y.sum().backward()
    dropped = (y == 0).flatten().float()
    assert isinstance(network[0], CoarseDropout)
    assert dropped.mean().item() == pytest.approx(share, abs=0.002)
    assert (dropped[1:] * dropped[:-1]).mean().item() == pytest.approx(share**2, abs=0.002)
    assert y.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(x.grad, y)
    assert network.eval()(x) is x
