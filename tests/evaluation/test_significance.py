import numpy as np
import pytest
from scipy.stats import norm, ttest_rel

from nidsline.evaluation import significance
from nidsline.evaluation.significance import LEVEL, Noise, holm, margin, of_runs, p_value

FIRST, SECOND = np.array([0.80, 0.82, 0.79, 0.84]), np.array([0.83, 0.83, 0.84, 0.86])


def test_seeds_alone_give_the_paired_t_test():
    noises, expected = [of_runs(FIRST, SECOND)], ttest_rel(SECOND, FIRST)
    assert p_value(np.mean(SECOND - FIRST), noises) == pytest.approx(expected.pvalue)
    assert 2 * margin(noises) == pytest.approx(np.ptp(expected.confidence_interval()))


def test_rows_alone_give_the_normal_test_by_the_wider_side():
    noise = significance.of_rows(0.03, [0.03 - 1.96 * 0.01, 0.035])
    assert p_value(0.03, [noise]) == pytest.approx(2 * norm.sf(3), rel=1e-3)
    assert p_value(0, [noise]) == 1


def test_more_splits_never_remove_the_noise_of_the_data():
    runs = np.random.default_rng(0).normal(0, 1, 10_000)
    assert of_runs(0 * runs, runs, test_size=0.2).variance == pytest.approx(0.25, rel=0.05)


def test_a_lone_run_varies_as_the_others_do():
    assert of_runs(FIRST, SECOND[:1]) == pytest.approx(Noise(FIRST.var(ddof=1) * 1.25, 3))
    assert of_runs(FIRST[:1], SECOND[:1]) is None


def test_holms_correction():
    assert holm([0.04, 0.01, 0.6, 0.03, 0.7]) == pytest.approx([0.12, 0.05, 1, 0.12, 1])


def false_findings(trials, test_size, seed=0):
    """The share of studies with one, among four equally good methods that each threshold a feature."""
    random, found = np.random.default_rng(seed), 0
    for _ in range(trials):
        truth = np.arange(500) % 2 == 1
        x, runs = random.normal(truth, 1, (4, 500)), []
        for _ in range(10):
            test, train = np.split(random.permutation(500), [100])
            called = x[:, test] > x[:, train].mean(axis=1, keepdims=True)
            runs.append((called == truth[test]).mean(axis=1))
        first, *others = np.transpose(runs)
        ps = [p_value(np.mean(each - first), [of_runs(first, each, test_size)]) for each in others]
        found += min(holm(ps)) < LEVEL
    return found / trials


def test_overlapping_splits_need_their_correction_to_keep_false_findings_rare():
    assert false_findings(300, test_size=0.2) < LEVEL + 0.02 < 0.2 < false_findings(300, test_size=0)
