"""HRC's forecasters and attack classifiers: Dang, Fazio and Voznak, Future Internet 16(8):264, 2024."""

import math

from torch import Tensor, nn

from nidsline.networks.layers import Head, Perceptron, StepConv, StepPool

FILTERS = 60
UNITS = 128


class Forecaster(nn.Sequential):
    """The detector of section 3.1: from (batch, look_back, columns) to (batch, horizon, columns).

    `kind` is conv-lstm, or one of its two rivals in Table 3: lstm and cnn1d.
    """

    def __init__(self, kind: str, columns: int, look_back: int, horizon: int) -> None:
        layers: list[nn.Module] = [] if kind == "lstm" else [StepConv(columns, FILTERS, 5), nn.ReLU()]
        if kind == "cnn1d":
            layers += [StepPool(4), nn.Flatten()]
            width = math.ceil(look_back / 4) * FILTERS
        else:
            layers.append(LastStep(nn.LSTM(FILTERS if layers else columns, UNITS, 2, batch_first=True)))
            width = UNITS
        super().__init__(*layers, Head(width, horizon * columns), nn.Unflatten(1, (horizon, columns)))


def attack_classifier(kind: str, features: int, classes: int) -> nn.Module:
    """The classifier of section 3.3 (cnn1d), or one of its rivals in Table 3: dnn, gru and lstm."""
    if kind == "dnn":
        return Perceptron(features, classes, widths=(128, 64))
    as_steps = nn.Unflatten(1, (features, 1))
    if kind == "cnn1d":
        padded = features < 3  # the paper does not pad, but the kernel must fit
        dense = Perceptron(max(1, (features - 1) // 2) * 16, classes, widths=(16,))
        return nn.Sequential(
            as_steps, StepConv(1, 16, 3, padded), StepPool(2), nn.ReLU(), nn.Flatten(), dense
        )
    recurrent = {"gru": nn.GRU, "lstm": nn.LSTM}[kind](1, UNITS, batch_first=True)
    return nn.Sequential(as_steps, LastStep(recurrent), Head(UNITS, classes))


class LastStep(nn.Module):
    """A recurrent layer's output after the last step."""

    def __init__(self, recurrent: nn.Module) -> None:
        super().__init__()
        self.recurrent = recurrent

    def forward(self, steps: Tensor) -> Tensor:
        return self.recurrent(steps)[0][:, -1]
