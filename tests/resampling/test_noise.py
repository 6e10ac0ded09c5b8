import pytest
import torch

from nidsline.resampling.noise import POOL, Noise


@pytest.mark.parametrize("shape", [(252, 100), (2, POOL)])
def test_each_draw_is_standard_normal_and_unlike_the_last(shape):
    torch.manual_seed(0)
    draw = Noise(torch.empty(0))
    one, other = draw(*shape), draw(*shape)
    assert one.shape == shape
    assert (one.mean(), one.std(), (one * other).mean()) == pytest.approx((0, 1, 0), abs=0.03)
