import numpy as np

from nidsline.detectors.base import Examples
from nidsline.training import loop


def test_stage_two_trains_on_probabilities_for_unseen_rows(detector, traffic, monkeypatch):
    """On random labels, stage one can only be right about the rows that it has memorised."""
    random = np.random.default_rng(0)
    noise = Examples(random.normal(size=(100, 25)).astype(np.float32), random.integers(0, 2, 100))
    given = {}
    train = loop.train

    def watch(network, loss, training, validation, plan, checkpoints):
        given[plan.name] = training.arrays[-1], validation.arrays[-1]
        return train(network, loss, training, validation, plan, checkpoints)

    monkeypatch.setattr(loop, "train", watch)
    settings = {"epochs": 1, "finetune_epochs": 30, "batch_size": 50, "learning_rate": 0.03, "patience": None}
    detector("two-stage", features=25, classes=2, **settings).fit(noise, noise)
    out_of_fold, in_sample = (((p[:, 0] > 0.5) == noise.y).mean() for p in given["two-stage CNN"])
    assert in_sample > 0.9
    assert out_of_fold < 0.7
