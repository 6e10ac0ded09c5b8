import numpy as np
import pytest
import torch
from torch import nn

from nidsline.training.inference import predict


@pytest.mark.parametrize(("features", "outputs"), [(30, 2), (119, 5), (128, 15)])
def test_a_rows_output_does_not_depend_on_its_place(features, outputs):
    torch.manual_seed(0)
    layer, row = nn.Linear(features, outputs), torch.randn(1, features)
    answers = predict(layer, row.repeat(300, 1).numpy())
    assert answers.shape == (300, outputs)
    assert (answers == answers[0]).all()
    np.testing.assert_allclose(answers[:1], layer(row).detach(), atol=1e-5)
