import numpy as np

from nidsline.detectors.imbalance import class_weights, stratified_folds, stratified_sample

Y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [9000, 3000, 3]))


def test_full_balance_gives_each_class_the_same_mass():
    np.testing.assert_allclose(class_weights(Y, 3, balance=1) * np.bincount(Y), len(Y) / 3)


def test_a_sample_keeps_proportions_and_rare_classes():
    rows = stratified_sample(Y, 4001, seed=0)
    assert list(np.bincount(Y[rows])) == [3000, 1000, 3]
    assert len(set(rows)) == len(rows)


def test_folds_hold_each_row_out_once():
    folds = stratified_folds(Y, 3, seed=0)
    assert sorted(np.concatenate([unseen for _, unseen in folds])) == list(range(len(Y)))
    for seen, unseen in folds:
        assert not set(seen) & set(unseen)
        assert list(np.bincount(Y[unseen])) == [3000, 1000, 1]
