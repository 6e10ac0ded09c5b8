"""HRC's forecasters and attack classifiers: Dang, Fazio and Voznak, Future Internet 16(8):264, 2024.

The paper gives few layer sizes. These have the parameter counts of its Table 3.
"""

import math

from torch import Tensor, nn

from nidsline.networks.layers import Head, Perceptron, StepConv, StepPool

FILTERS = 60
KERNEL = 5
UNITS = 128
RECURRENT = {"gru": nn.GRU, "lstm": nn.LSTM}


class Forecaster(nn.Sequential):
    """The detector of section 3.1: from (batch, look_back, columns) to (batch, horizon, columns).

    `kind` is conv-lstm, or one of its two rivals in Table 3: lstm and cnn1d.
    """

    def __init__(self, kind: str, columns: int, look_back: int, horizon: int) -> None:
        layers: list[nn.Module]
        if kind == "cnn1d":
            convolution = LastConv(columns, 64, min(KERNEL, look_back))
            layers = [convolution, nn.ReLU(), Perceptron(64, horizon * columns, widths=(32,))]
        else:
            layers = [] if kind == "lstm" else [StepConv(columns, FILTERS, KERNEL), nn.ReLU()]
            lstm = nn.LSTM(FILTERS if layers else columns, UNITS, 2, batch_first=True)
            layers += [LastStep(lstm), Head(UNITS, horizon * columns)]
        super().__init__(*layers, nn.Unflatten(1, (horizon, columns)))


def attack_classifier(kind: str, features: int, classes: int) -> nn.Module:
    """The classifier of section 3.3 (cnn1d), or one of its rivals in Table 3: dnn, gru and lstm."""
    if kind == "dnn":
        return Perceptron(features, classes, widths=(128, 64))
    if kind == "cnn1d":
        padded = features < 3  # the paper does not pad, but the kernel must fit
        as_steps = nn.Unflatten(1, (features, 1))
        dense = Perceptron(max(1, (features - 1) // 2) * 16, classes, widths=(16,))
        return nn.Sequential(
            as_steps, StepConv(1, 16, 3, padded), StepPool(2), nn.ReLU(), nn.Flatten(), dense
        )
    as_one_step, recurrent = (
        nn.Unflatten(1, (1, features)),
        RECURRENT[kind](features, UNITS, batch_first=True),
    )
    return nn.Sequential(as_one_step, LastStep(recurrent), Perceptron(UNITS, classes, widths=(64, 32)))


def legacy_cnn1d_forecaster(columns: int, look_back: int, horizon: int) -> nn.Module:
    """For loading released models, in which it is a dense layer over the whole pooled window."""
    dense = Head(math.ceil(look_back / 4) * FILTERS, horizon * columns)
    pooled = StepConv(columns, FILTERS, KERNEL), nn.ReLU(), StepPool(4), nn.Flatten()
    return nn.Sequential(*pooled, dense, nn.Unflatten(1, (horizon, columns)))


def legacy_recurrent_classifier(kind: str, features: int, classes: int) -> nn.Module:
    """For loading released models, in which gru and lstm read one feature at each step."""
    recurrent = RECURRENT[kind](1, UNITS, batch_first=True)
    return nn.Sequential(nn.Unflatten(1, (features, 1)), LastStep(recurrent), Head(UNITS, classes))


class LastStep(nn.Module):
    """A recurrent layer's output after the last step."""

    def __init__(self, recurrent: nn.Module) -> None:
        super().__init__()
        self.recurrent = recurrent

    def forward(self, steps: Tensor) -> Tensor:
        return self.recurrent(steps)[0][:, -1]


class LastConv(nn.Linear):
    """An unpadded 1-D convolution's output at its last position."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__(inputs * kernel, outputs)
        self.kernel = kernel

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input[:, -self.kernel :].flatten(1))
