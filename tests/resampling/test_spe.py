import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nidsline.resampling import SPE, spe
from nidsline.resampling.spe import self_paced_draw


@given(
    st.lists(st.floats(0, 1, width=32), min_size=1, max_size=60), st.integers(0, 70), st.floats(0.01, 1e16)
)
def test_a_draw_has_its_size_and_no_repeats(hardness, size, alpha):
    drawn = self_paced_draw(np.array(hardness, np.float32), size, alpha, 5, np.random.default_rng(0))
    assert len(set(drawn)) == len(drawn) == min(size, len(hardness))


@pytest.mark.parametrize("alpha", [0.05, 1.0, 1e16])
def test_a_bin_is_drawn_by_its_weight_whatever_its_size(alpha):
    levels = np.array([0.1, 0.5, 0.9])
    hardness = np.repeat(levels, [400_000, 100_000, 50_000])
    drawn = hardness[self_paced_draw(hardness, 5000, alpha, 5, np.random.default_rng(0))]
    weights = 1 / (levels + alpha)
    np.testing.assert_allclose((drawn[:, None] == levels).mean(axis=0), weights / weights.sum(), atol=0.025)


def test_hardness_is_the_trees_mean_miss(flows, monkeypatch):
    monkeypatch.setattr(spe, "SCORE_ROWS", 100)
    x, y, _ = flows([500, 200, 50], apart=0.5)
    sampler = SPE(sampling_strategy={0: 100, 1: 70}, rounds=6, random_state=0)
    kept_x, kept_y = sampler.fit_resample(x, y)
    probability = np.mean([tree.predict_proba(x) for tree in sampler.estimators_], axis=0)
    np.testing.assert_allclose(sampler.hardness_, 1 - probability[np.arange(len(y)), y], atol=1e-6)
    assert np.bincount(kept_y).tolist() == [100, 70, 50]
    assert np.array_equal(kept_x, x[sampler.sample_indices_])


def test_keeps_more_rows_at_the_boundary_than_chance():
    x = np.random.default_rng(0).uniform(-1, 1, (5000, 2))
    margin = 1.3 - x.sum(axis=1)
    sampler = SPE(rounds=20, random_state=0)
    sampler.fit_resample(x, margin < 0)
    kept = np.isin(np.arange(len(x)), sampler.sample_indices_)
    assert kept[(margin > 0) & (margin < 0.1)].mean() > 4 * kept[margin > 0].mean()


def test_a_capped_tree_still_sees_a_small_class_whole(flows):
    x, y, _ = flows([8000, 5])
    sampler = SPE(sampling_strategy={0: 6000}, rounds=2, tree_rows=2000, random_state=0)
    assert len(sampler.fit_resample(x, y)[1]) == 6005
    tree = sampler.estimators_[0].tree_
    np.testing.assert_allclose(tree.value[0, 0] * tree.n_node_samples[0], [2000, 5], rtol=0.01)


def test_added_rows_make_their_real_neighbours_hard():
    x = np.r_[np.linspace(0, 1, 1000), 5, 6][:, None]
    y = (x[:, 0] > 2).astype(int)
    sampler = SPE(sampling_strategy={0: 50}, rounds=10, random_state=0)
    kept_x, _ = sampler.fit_resample(x, y, added=(np.linspace(0.9, 1, 300)[:, None], np.ones(300, int)))
    assert len(kept_x) == 52
    assert sampler.hardness_[900:1000].mean() > 0.5 > 10 * sampler.hardness_[:800].mean()
