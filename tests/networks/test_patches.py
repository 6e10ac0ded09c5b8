import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from nidsline.networks.patches import PatchCnn

SIDES = st.integers(5, 14)


def layers(convolutions, edges=True):
    torch.manual_seed(0)
    blocks = [each for at in range(convolutions) for each in (nn.Conv2d(16 if at else 1, 16, 2), nn.ReLU())]
    return [*blocks, nn.MaxPool2d(2, ceil_mode=edges)]


def grids(rows, height, width, filled):
    return torch.randn(rows, 1, height, width).where(torch.rand(rows, 1, height, width) < filled, 0)


def answers(network, images):
    outputs = network(images)
    weights = torch.rand(outputs.shape, generator=torch.Generator().manual_seed(0))
    return outputs, *torch.autograd.grad((outputs * weights).sum(), list(network.parameters()))


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.integers(1, 3), st.booleans(), st.integers(1, 40), SIDES, SIDES, st.floats(0, 1))
def test_outputs_and_gradients_are_those_of_plain_layers(convolutions, edges, rows, height, width, filled):
    own = [layer.double() for layer in layers(convolutions, edges)]
    images = grids(rows, height, width, filled).double()
    assert_close(answers(PatchCnn(*own), images), answers(nn.Sequential(*own), images))


def test_a_batch_may_have_more_distinct_patches_than_an_id_can_number():
    own = [layer.double() for layer in layers(2)]
    images = grids(1_500, 11, 11, 0.45).double()
    assert len(images.unique()) > 2**16
    assert_close(answers(PatchCnn(*own), images), answers(nn.Sequential(*own), images))


def test_the_gradients_of_many_copies_add_up_in_mixed_precision():
    own, images = layers(3), grids(512, 11, 11, 0.02)
    exact = answers(nn.Sequential(*own), images)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = answers(PatchCnn(*own), images)
    for found, expected in zip(mixed, exact, strict=True):
        assert (found - expected).norm() < 0.05 * expected.norm()


@pytest.mark.parametrize(("filled", "most"), [(0.02, 0.25), (1, 1)])
def test_empty_grids_take_less_work_and_full_ones_no_more(filled, most):
    def work(network):
        with FlopCounterMode(display=False) as counter:
            network(images)
        return counter.get_total_flops()

    own, images = layers(3), grids(64, 11, 11, filled)
    assert work(PatchCnn(*own)) <= most * work(nn.Sequential(*own))
