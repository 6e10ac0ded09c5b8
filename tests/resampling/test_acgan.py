import numpy as np
import pytest
import torch

from nidsline.errors import UserError
from nidsline.resampling import ACGAN, SPE, SPEACGAN


def test_rows_take_their_own_class_shape(flows):
    x, y, blocks = flows([600, 300, 8], apart=4)
    new_x, new_y = ACGAN(blocks=blocks, steps=250, random_state=0).synthesise(x, y, {0: 500, 1: 500, 2: 500})
    for label in range(3):
        real, new = x[y == label], new_x[new_y == label]
        spread = real[:, :4].std(axis=0)
        assert (np.abs(np.median(new, axis=0) - np.median(real, axis=0))[:4] < spread).all()
        assert 0.5 < np.median(new[:, :4].std(axis=0) / spread) < 2
        np.testing.assert_allclose(new[:, 4:].mean(axis=0), real[:, 4:].mean(axis=0), atol=0.25)


def test_whole_numbers_stay_whole(flows):
    x, y, _ = flows([100, 20])
    new_x, _ = ACGAN(steps=3, random_state=0).fit_resample((10 * x).round(), y)
    assert (new_x == new_x.round()).all()


@pytest.mark.parametrize("improved", [True, False])
def test_a_block_has_one_category_that_real_rows_have(improved):
    y = np.repeat([0, 1], [200, 10])
    x = np.c_[np.arange(len(y)), np.eye(3)[np.arange(len(y)) % 2 + 1], np.zeros(len(y)), np.ones(len(y))]
    new_x, _ = ACGAN(blocks=[(1, 4), (4, 6)], improved=improved, steps=2, random_state=0).fit_resample(x, y)
    assert {tuple(row) for row in new_x[:, 1:]} == {(0, 1, 0, 0, 1), (0, 0, 1, 0, 1)}


def test_torchs_own_random_state_is_left_alone(flows):
    before = torch.get_rng_state()
    ACGAN(steps=2, random_state=0).fit_resample(*flows([30, 5])[:2])
    assert torch.equal(torch.get_rng_state(), before)


def test_blocks_outside_the_rows_are_refused(flows):
    with pytest.raises(UserError, match="blocks"):
        ACGAN(blocks=[(7, 12)]).fit_resample(*flows([30, 5])[:2])


def test_spe_acgan_meets_its_targets_with_the_real_rows_first(flows):
    x, y, _ = flows([300, 100, 5])
    sampler = SPEACGAN(
        sampling_strategy={0: 80, 2: 60}, spe=SPE(rounds=3), acgan=ACGAN(steps=2), random_state=0
    )
    new_x, new_y = sampler.fit_resample(x, y)
    assert np.bincount(new_y).tolist() == [80, 100, 60]
    assert np.array_equal(new_x[:185], x[sampler.kept_indices_])


def test_spe_acgan_names_a_benign_label_that_is_absent(flows):
    with pytest.raises(UserError, match="'normal'"):
        SPEACGAN(benign="normal").fit_resample(*flows([30, 5])[:2])
