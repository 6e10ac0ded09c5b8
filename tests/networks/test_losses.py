import math

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from nidsline.networks.losses import EqualizationLoss, FocalLoss


@pytest.fixture
def batch():
    torch.manual_seed(0)
    return torch.randn(9, 3) * 2, torch.randint(3, (9,))


def test_focal_loss_at_gamma_zero_is_cross_entropy(batch):
    assert_close(FocalLoss(torch.ones(3), 0)(*batch), functional.cross_entropy(*batch))
    alpha = torch.tensor([0.2, 1.0, 5.0])
    assert_close(FocalLoss(alpha, 0)(*batch), functional.cross_entropy(*batch, alpha, reduction="sum") / 9)


def test_focal_loss_by_hand():
    loss = FocalLoss(torch.full((2,), 0.25), 2)(torch.tensor([[0.2, 0.8]]).log(), torch.tensor([1]))
    assert loss.item() == pytest.approx(-0.25 * 0.2**2 * math.log(0.8), rel=1e-5)


@pytest.mark.parametrize("gamma", [0, 0.5, 2])
def test_focal_gradients_stay_finite_on_certain_rows(gamma):
    logits = torch.tensor([[200.0, 0], [0, 200.0]], requires_grad=True)
    FocalLoss(torch.ones(2), gamma)(logits, torch.tensor([0, 0])).backward()
    assert logits.grad.isfinite().all()


def test_eqlv2_matches_a_worked_example_over_several_steps():
    torch.manual_seed(0)
    loss = EqualizationLoss(3)
    positive, negative = [0.0] * 3, [0.0] * 3
    for step in range(5):
        logits, targets = torch.randn(6, 3, requires_grad=True), [0, 0, 0, 1, 1, 2 if step > 1 else 0]
        expected, gradient = 0.0, torch.zeros(6, 3)
        for j in range(3):
            w_neg = 1 / (1 + math.exp(-12 * (positive[j] / (negative[j] + 1e-10) - 0.8))) if step else 1
            w_pos = 1 + 4 * (1 - w_neg)
            for i, target in enumerate(targets):
                p = 1 / (1 + math.exp(-logits[i, j].item()))
                if target == j:
                    expected -= w_pos * math.log(p)
                    positive[j] += w_pos * (1 - p)
                    gradient[i, j] = w_pos * (p - 1)
                else:
                    expected -= w_neg * math.log(1 - p)
                    negative[j] += w_neg * p
                    gradient[i, j] = w_neg * p
        value = loss(logits, torch.tensor(targets))
        value.backward()
        assert value.item() == pytest.approx(expected / 6, rel=1e-5)
        assert_close(logits.grad, gradient / 6)


def test_eqlv2_accumulates_in_training_only(batch):
    loss = EqualizationLoss(3)
    assert loss(*batch) != loss(*batch)
    loss.eval()
    assert loss(*batch) == loss(*batch)
