"""Classification losses. Each takes logits (batch, classes) and class indices (batch,)."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class FocalLoss(nn.Module):
    """FL(p_t) = -alpha_t (1 - p_t)^gamma log(p_t): equation 16 of CBF-IDS.

    `alpha` has one weight per class. At gamma 0 this is the alpha-balanced cross-entropy of equation 15.
    """

    alpha: Tensor

    def __init__(self, alpha: Tensor, gamma: float) -> None:
        super().__init__()
        self.register_buffer("alpha", alpha.float())
        self.gamma = gamma

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        log_p_t = -functional.cross_entropy(logits, targets, reduction="none")
        # The floor keeps the gradient finite at p_t = 1 when gamma is under 1.
        modulating_factor = (-log_p_t.expm1()).clamp_min(1e-12) ** self.gamma
        return -(self.alpha[targets] * modulating_factor * log_p_t).mean()


class EqualizationLoss(nn.Module):
    """EQLv2: a sigmoid per class, weighted to even out the class's positive and negative gradients.

    Equations 9 to 12 of ADFCNN-BiLSTM, summed over classes where equation 9 averages.
    """

    positive_gradient: Tensor
    negative_gradient: Tensor

    def __init__(self, classes: int, gamma: float = 12.0, mu: float = 0.8, alpha: float = 4.0) -> None:
        super().__init__()
        self.gamma, self.mu, self.alpha = gamma, mu, alpha
        # Sums over a whole run outgrow float32's precision.
        self.register_buffer("positive_gradient", torch.zeros(classes, dtype=torch.float64))
        self.register_buffer("negative_gradient", torch.zeros(classes, dtype=torch.float64))

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        t = torch.zeros_like(logits).scatter_(1, targets[:, None], 1.0)
        r = self.positive_gradient / (self.negative_gradient + 1e-10)
        started = (self.positive_gradient + self.negative_gradient).any()
        w_neg = torch.where(started, torch.sigmoid(self.gamma * (r - self.mu)), 1.0).to(logits.dtype)
        w_pos = 1 + self.alpha * (1 - w_neg)
        w = t * w_pos + (1 - t) * w_neg
        if self.training:
            gradient = w * (logits.detach().sigmoid() - t).abs()
            self.positive_gradient += (gradient * t).sum(dim=0)
            self.negative_gradient += (gradient * (1 - t)).sum(dim=0)
        return functional.binary_cross_entropy_with_logits(logits, t, w, reduction="sum") / len(logits)
