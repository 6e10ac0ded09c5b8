import pytest
import torch
from torch import nn
from torch.testing import assert_close

from nidsline.networks.adfcnn_bilstm import AdfcnnBiLstm
from nidsline.networks.cbf_ids import CbfIds
from nidsline.networks.hrc import Forecaster, attack_classifier
from nidsline.networks.layers import BiLstm, GridCnn, Head, ToGrid, grid_shape
from nidsline.networks.spe_acgan import CnnWdLstm, GoogLeNet, Inception, WeightDroppedLstm
from nidsline.networks.two_stage import StageOne, TwoStage


def size(network):
    return sum(parameter.numel() for parameter in network.parameters())


@pytest.mark.parametrize(
    ("features", "preferred", "expected"),
    [
        (121, (11, 11), (11, 11)),
        (122, (11, 11), (12, 12)),
        (70, (13, 6), (13, 6)),
        (1, None, (5, 5)),
        (36, None, (6, 6)),
    ],
)
def test_grid_shape(features, preferred, expected):
    assert grid_shape(features, preferred) == expected


def test_a_grid_fills_by_rows_and_pads_with_zeros():
    assert ToGrid((2, 3))(torch.tensor([[1.0, 2, 3, 4]])).tolist() == [[[[1, 2, 3], [4, 0, 0]]]]


def test_a_bilstm_sums_up_with_each_directions_last_output():
    layer, x = BiLstm(3, 4, layers=2), torch.randn(2, 5, 3)
    outputs, _ = layer.lstm(x)
    assert_close(layer(x), torch.cat([outputs[:, -1, :4], outputs[:, 0, 4:]], dim=1))


def test_the_head_ignores_mixed_precision():
    head, x = Head(8, 3), torch.randn(2, 8)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = head(x)
    assert torch.equal(mixed, head(x))


@pytest.mark.parametrize("grid", [(5, 5), (13, 6)])
def test_the_seven_structures_of_cbf_ids_differ(grid):
    networks = [
        CbfIds(grid, 4, count, bilstm) for count in range(4) for bilstm in (False, True) if count or bilstm
    ]
    assert all(network(torch.randn(2, 25)).shape == (2, 4) for network in networks)
    assert len({size(network) for network in networks}) == 7


def unseen(network, features):
    x = torch.randn(64, features, requires_grad=True)
    network.eval()(x).square().sum().backward()
    return int((x.grad == 0).all(dim=0).sum())


@pytest.mark.parametrize("grid", [(5, 5), (6, 6), (11, 11), (13, 6), (14, 14)])
def test_every_feature_reaches_every_networks_output(grid):
    torch.manual_seed(0)
    features = grid[0] * grid[1]
    networks = [
        *(CbfIds(grid, 4, count, bilstm) for count in (1, 2, 3) for bilstm in (False, True)),
        *(attack_classifier(kind, features, 4) for kind in ("cnn1d", "dnn", "gru", "lstm")),
        GridCnn(grid, 4, (32, 64, 128)),
        GoogLeNet(grid, 4),
        CnnWdLstm(features, 4),
        AdfcnnBiLstm(4),
        TwoStage(features, 4),
    ]
    assert [unseen(network, features) for network in networks] == [0] * len(networks)


def test_pooling_without_edges_loses_a_column_of_the_cic_grid():
    assert unseen(CbfIds((13, 6), 4, pool_edges=False), 78) == 13


def test_cbf_ids_convolves_in_the_papers_order():
    network, x = CbfIds((11, 11), 5), torch.randn(3, 121)
    image = x.view(3, 1, 11, 11)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            image = layer(image).relu()
    expected = nn.BatchNorm2d(256)(nn.MaxPool2d(2)(image)).flatten(2).mT
    assert_close(network.steps(network.grid(x)), expected, atol=1e-4, rtol=1e-4)


def test_an_inception_block_joins_its_four_branches():
    block, image = Inception(8, 16), torch.randn(3, 8, 5, 5)
    assert_close(block(image), torch.cat([branch(image).relu() for branch in block.branches], dim=1))


@pytest.mark.parametrize(
    ("forecaster", "classifier", "published"),
    [
        ("conv-lstm", "cnn1d", 264_144),
        ("conv-lstm", "dnn", 272_896),
        ("conv-lstm", "gru", 327_200),
        ("conv-lstm", "lstm", 344_608),
        ("lstm", "lstm", 316_372),
        ("cnn1d", "cnn1d", 15_076),
        ("cnn1d", "gru", 78_132),
    ],
)
def test_hrc_has_the_sizes_of_table_3(forecaster, classifier, published):
    both = nn.ModuleList([Forecaster(forecaster, 12, 100, 20), attack_classifier(classifier, 10, 4)])
    lstms = [layer for layer in both.modules() if isinstance(layer, nn.LSTM)]
    second_biases = sum(4 * lstm.hidden_size * lstm.num_layers for lstm in lstms)  # Keras has one a gate
    assert size(both) - second_biases == published


@pytest.mark.parametrize("kind", ["conv-lstm", "lstm", "cnn1d"])
@pytest.mark.parametrize("look_back", [2, 9])
def test_a_forecaster_reads_the_latest_record(kind, look_back):
    torch.manual_seed(0)
    past = torch.randn(2, look_back, 12, requires_grad=True)
    future = Forecaster(kind, 12, look_back, horizon=5)(past)
    future.sum().backward()
    assert future.shape == (2, 5, 12)
    assert past.grad[:, -1].all()


def test_weight_drop_masks_the_hidden_to_hidden_matrix_in_training_only():
    torch.manual_seed(0)
    layer, x = WeightDroppedLstm(3, 16, 0.5), torch.randn(4, 6, 3)
    layer(x).sum().backward()
    assert (layer.lstm.weight_hh_l0.grad == 0).float().mean() == pytest.approx(0.5, abs=0.1)
    assert layer.lstm.weight_ih_l0.grad.all()
    assert_close(layer.eval()(x), layer.lstm(x)[0])


def test_the_autoencoder_trains_stage_ones_bilstm():
    stage, x = StageOne(7), torch.randn(4, 7)
    (stage.autoencoder()(x) - x).square().sum().backward()
    assert all(parameter.grad is not None for parameter in stage.bilstm.parameters())
