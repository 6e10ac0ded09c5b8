import math

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from nidsline.networks.adfcnn_bilstm import (
    AdfcnnBiLstm,
    DeformableConv,
    EfficientChannelAttention,
    MultiHeadAttention,
    SpatialAttention,
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize("length", [1, 9])
def test_zero_offsets_equal_conv1d(channels, length):
    layer, x = DeformableConv(channels, 5, 3), torch.randn(2, length, channels)
    assert_close(layer(x), functional.conv1d(x.mT, layer.weight, layer.bias, padding=1).mT)


@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize("spread", [0, 1.5])
def test_offsets_and_their_gradients_match_a_plain_loop(channels, spread):
    layer = DeformableConv(channels, 5, 3).double()
    nn.init.normal_(layer.offsets.weight, std=spread)
    x = torch.randn(2, 6, channels, dtype=torch.float64, requires_grad=True)
    offsets = functional.conv1d(x.mT, layer.offsets.weight[:, :, 0], layer.offsets.bias, padding=1)
    expected = layer.bias.repeat(2, 6, 1)
    for row in range(2):
        for p_0 in range(6):
            for tap in range(3):
                position = p_0 + tap - 1 + offsets[row, tap, p_0]
                left = math.floor(position.item())
                for index, share in ((left, left + 1 - position), (left + 1, position - left)):
                    if 0 <= index < 6:
                        expected[row, p_0] += share * layer.weight[:, :, tap] @ x[row, index]
    actual, leaves = layer(x), [x, *layer.parameters()]
    assert_close(actual, expected)
    gradients = torch.autograd.grad(actual.square().sum(), leaves)
    assert_close(gradients, torch.autograd.grad(expected.square().sum(), leaves))
    assert all(gradient.any() for gradient in gradients)


def test_eca_scales_channels():
    layer, x = EfficientChannelAttention(), torch.randn(2, 6, 16)
    weights = functional.conv1d(x.mean(1, keepdim=True), layer.convolution.weight, padding=2).sigmoid()
    assert_close(layer(x), x * weights)


def test_spatial_attention_scales_positions():
    layer, x = SpatialAttention(), torch.randn(2, 9, 16)
    descriptor = torch.stack([x.mean(2), x.amax(2)], dim=1)
    assert_close(
        layer(x), x * functional.conv1d(descriptor, layer.convolution.weight, padding=3).sigmoid().mT
    )


def test_multi_head_attention_equals_torchs():
    ours, theirs, x = (
        MultiHeadAttention(16, 4),
        nn.MultiheadAttention(16, 4, batch_first=True),
        torch.randn(2, 5, 16),
    )
    theirs.in_proj_weight, theirs.in_proj_bias, theirs.out_proj = (
        ours.project.weight,
        ours.project.bias,
        ours.merge,
    )
    assert_close(ours(x), theirs(x, x, x)[0])


@pytest.mark.parametrize("part", ["deformable", "eca", "spatial_attention", "bilstm", "multi_head_attention"])
def test_each_part_can_be_left_out(part):
    ablated = AdfcnnBiLstm(5, **{part: False})
    ablated(torch.randn(2, 40)).sum().backward()
    assert all(parameter.grad is not None for parameter in ablated.parameters())
    assert len(list(ablated.parameters())) < len(list(AdfcnnBiLstm(5).parameters()))
