import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from nidsline.detectors import create
from nidsline.detectors.base import Task
from nidsline.detectors.settings import CbfIdsSettings
from nidsline.networks.cbf_ids import CbfCnn, CbfIds
from nidsline.training.inference import predict
from nidsline.training.patches import accelerate

SIDES = st.integers(5, 14)


def plain_and_accelerated(convolutions, edges=True, dtype=torch.float64, sparse=True):
    """The convolutions and pooling of one network, without and with the accelerator."""
    torch.manual_seed(0)
    network = CbfIds((5, 5), 2)
    network.steps = CbfCnn((16,) * convolutions, edges).to(dtype)
    plain = network.steps.layers
    return plain, accelerate(network, sparse).steps.layers


def grids(rows, height, width, filled):
    return torch.randn(rows, 1, height, width).where(torch.rand(rows, 1, height, width) < filled, 0)


def answers(network, images):
    outputs = network(images)
    weights = torch.rand(outputs.shape, generator=torch.Generator().manual_seed(0))
    return outputs, *torch.autograd.grad((outputs * weights).sum(), list(network.parameters()))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 3), st.booleans(), st.tuples(st.integers(1, 40), SIDES, SIDES, st.floats(0, 1)))
@pytest.mark.parametrize(("sparse", "training"), [(True, True), (True, False), (False, True)])
def test_outputs_and_gradients_are_those_of_plain_layers(sparse, training, convolutions, edges, batch):
    plain, accelerated = plain_and_accelerated(convolutions, edges, sparse=sparse)
    images = grids(*batch).double()
    with torch.autocast("cpu", torch.bfloat16):  # which leaves float64 as it is
        assert_close(answers(accelerated.train(training), images), answers(plain, images))


def test_a_batch_may_have_more_distinct_patches_than_an_id_can_number():
    (plain, shared), images = plain_and_accelerated(2), grids(1_500, 11, 11, 0.45).double()
    assert len(images.unique()) > 2**16
    assert_close(answers(shared, images), answers(plain, images))


@pytest.mark.parametrize("sparse", [True, False])
def test_the_gradients_of_many_copies_add_up_in_mixed_precision(sparse):
    plain, accelerated = plain_and_accelerated(3, dtype=torch.float32, sparse=sparse)
    images = grids(512, 11, 11, 0.02)
    exact = answers(plain, images)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = answers(accelerated, images)
    for found, expected in zip(mixed, exact, strict=True):
        assert (found - expected).norm() < 0.05 * expected.norm()


@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_a_rows_score_does_not_depend_on_what_it_shares_with_its_batch(precision, three_threads):
    torch.manual_seed(0)
    network = accelerate(CbfIds((11, 11), 5), sparse=True)
    x = torch.cat([grids(100, 11, 11, filled) for filled in (0.02, 0.2, 1)]).flatten(1).numpy()
    scores, order = predict(network, x, precision), torch.randperm(len(x)).numpy()
    assert (predict(network, x[order], precision) == scores[order]).all()
    for row in range(0, len(x), 50):
        assert (predict(network, x[row : row + 1], precision) == scores[row]).all()


@pytest.mark.parametrize("training", [False, True])
def test_a_model_of_one_hot_columns_takes_less_work(training):
    def work(column):
        task = Task(tuple(map(column.format, range(100))), ("Benign", "Attack"))
        network = create(CbfIdsSettings(model="cbf-ids", bilstm=False), task).build().train(training)
        with FlopCounterMode(display=False) as counter:
            network(torch.eye(100))
        return counter.get_total_flops()

    assert work("service={}") < work("count {}") / 4


@pytest.mark.parametrize(
    ("device", "training", "mixed", "convolves"),
    [
        ("cpu", True, True, False),
        ("cpu", True, False, True),
        ("cpu", False, True, True),
        ("meta", True, True, True),  # stands in for a GPU
    ],
)
def test_a_full_grid_leaves_torchs_convolutions_only_to_train_in_bfloat16_on_a_cpu(
    device, training, mixed, convolves
):
    task = Task(tuple(map(str, range(78))), ("Benign", "Attack"), "cicflowmeter")
    network = create(CbfIdsSettings(model="cbf-ids", bilstm=False), task).build().to(device).train(training)
    assert network.state_dict().keys() == CbfIds((13, 6), 2, bilstm=False).state_dict().keys()
    with torch.autocast("cpu", torch.bfloat16, enabled=mixed), FlopCounterMode(display=False) as counter:
        network.steps(torch.rand(4, 1, 13, 6, device=device))
    assert (torch.ops.aten.convolution in counter.get_flop_counts()["Global"]) == convolves
