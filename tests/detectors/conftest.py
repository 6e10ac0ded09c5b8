import numpy as np
import pytest

from nidsline.detectors import create
from nidsline.detectors.base import Examples, Task
from nidsline.detectors.settings import settings_type

# Just enough work to learn well-separated classes. A model takes the settings that it has.
BRIEF = {
    "device": "cpu",
    "epochs": 4,
    "batch_size": 16,
    "rounds": 15,
    "trees": 5,
    "pretrain_epochs": 1,
    "finetune_epochs": 1,
    "folds": 2,
    "look_back": 8,
    "horizon": 4,
    "stride": 1,
    "classifier_epochs": 10,
}


@pytest.fixture(scope="session")
def traffic():
    """Makes read-only rows whose classes are well apart and come in bursts, benign every other time."""

    def make(rows, features=12, classes=3, seed=0, burst=40):
        turn = np.arange(rows) // burst
        y = np.where(turn % 2, 1 + turn // 2 % (classes - 1), 0)
        centres = np.random.default_rng(99).normal(size=(classes, features))
        x = (centres[y] + np.random.default_rng(seed).normal(0, 0.2, (rows, features))).astype(np.float32)
        x.flags.writeable = y.flags.writeable = False
        return Examples(x, y)

    return make


@pytest.fixture(scope="session")
def detector():
    """Makes an unfitted detector that trains in a moment."""

    def make(model, features=12, classes=3, **settings):
        kind = settings_type(model)
        brief = {name: value for name, value in BRIEF.items() if name in kind.model_fields}
        task = Task(
            tuple(f"feature {index}" for index in range(features)),
            ("Benign", *(f"Attack {index}" for index in range(1, classes))),
        )
        return create(kind(model=model, **brief | settings), task)

    return make
