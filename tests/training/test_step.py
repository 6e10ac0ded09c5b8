from copy import deepcopy

import pytest
import torch
from torch import nn

from nidsline.training.device import to_device
from nidsline.training.step import adamw, optimise, set_learning_rate


@pytest.mark.parametrize(("weight_decay", "clip"), [(0.0, None), (0.1, 0.05)])
def test_it_equals_unfused_adamw_also_on_channels_last_frozen_and_unused_weights(weight_decay, clip):
    torch.manual_seed(0)
    plain = nn.ModuleList([nn.Conv2d(3, 4, 2), nn.Conv2d(4, 2, 2), nn.Linear(1, 1)])
    plain[1].bias.requires_grad_(False)
    ours, x = deepcopy(plain), torch.randn(5, 3, 4, 4)
    to_device(ours, torch.device("cpu"))
    optimiser = adamw(ours, cuda_graph=False, weight_decay=weight_decay)
    reference = torch.optim.AdamW(plain.parameters(), weight_decay=weight_decay)
    for rate in (0.01, 0.03, 0.02):
        set_learning_rate(optimiser, rate)
        optimise(optimiser, ours[1](ours[0](x)).square().mean(), clip)
        reference.param_groups[0]["lr"] = rate
        reference.zero_grad()
        plain[1](plain[0](x)).square().mean().backward()
        nn.utils.clip_grad_norm_(plain.parameters(), clip or float("inf"))
        reference.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
