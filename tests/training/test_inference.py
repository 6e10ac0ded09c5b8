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


@pytest.mark.parametrize("rows", [0, 1, 8, 9, 64, 65, 1_000])
def test_threads_answer_every_row_in_order_and_leave_the_thread_count_alone(rows, three_threads):
    layer, x = nn.Linear(3, 2), torch.randn(rows, 3)
    np.testing.assert_allclose(predict(layer, x.numpy(), batch_size=4), layer(x).detach(), atol=1e-5)
    assert torch.get_num_threads() == 3
