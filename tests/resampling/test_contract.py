"""What every sampler class does, as imbalanced-learn's own do."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from imblearn.base import BaseSampler
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from nidsline.errors import UserError
from nidsline.resampling import ACGAN, SMOTE, SMOTEENN, SPE, SPEACGAN

NAMES = np.array(["Benign", "DoS", "Probe"])
SAMPLERS = [
    SMOTE(),
    SMOTEENN(),
    SPE(rounds=4),
    ACGAN(steps=3),
    SPEACGAN(spe=SPE(rounds=4), acgan=ACGAN(steps=3)),
]


@pytest.fixture(params=SAMPLERS, ids=lambda sampler: type(sampler).__name__)
def sampler(request):
    return clone(request.param).set_params(random_state=0)


def test_evens_out_the_classes_and_leaves_its_input(sampler, flows):
    x, y, _ = flows([400, 120, 20])
    x.flags.writeable = y.flags.writeable = False
    new_x, new_y = sampler.fit_resample(x, y)
    counts = np.bincount(new_y)
    assert isinstance(sampler, BaseSampler)
    assert (new_x.dtype, new_x.shape) == (x.dtype, (len(new_y), x.shape[1]))
    assert counts.max() < 5 * counts.min()


def test_the_seed_decides_the_result(sampler, flows):
    x, y, _ = flows([400, 120, 20])
    first, again, other = (clone(sampler).set_params(random_state=s).fit_resample(x, y)[0] for s in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_frames_with_named_classes_give_the_same_rows(sampler, flows):
    x, y, _ = flows([400, 120, 20])
    frame = pd.DataFrame(x, columns=list("abcdefghi"))
    new_frame, labels = clone(sampler).fit_resample(frame, pd.Series(NAMES[y], name="label"))
    new_x, new_y = sampler.fit_resample(x, y)
    assert (list(new_frame), labels.name) == (list(frame), "label")
    assert np.array_equal(new_frame, new_x)
    assert list(labels) == list(NAMES[new_y])


def test_works_in_a_pipeline(sampler, flows):
    x, y, _ = flows([400, 120, 20], apart=8)
    model = make_pipeline(sampler, DecisionTreeClassifier(random_state=0)).fit(x, NAMES[y])
    assert model.score(x, NAMES[y]) > 0.8


def test_classes_of_one_to_eight_rows_survive(sampler, flows):
    x, y, _ = flows([200, *range(1, 9)], apart=8)
    assert set(sampler.fit_resample(x, y)[1]) == set(y)


@pytest.mark.parametrize("kind", [SMOTE, SMOTEENN, ACGAN, SPEACGAN])
def test_a_target_beyond_memory_is_refused(kind, flows):
    with pytest.raises(UserError, match="sampling_strategy"):
        kind(sampling_strategy={1: 10**13}).fit_resample(*flows([50, 10])[:2])


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        (SPE(rounds=0), "rounds"),
        (SPE(tree_rows=0), "tree_rows"),
        (ACGAN(steps=0), "steps"),
        (SPEACGAN(acgan=ACGAN(steps=0)), "steps"),
        (SPEACGAN(spe=SMOTE()), "spe"),
        (SPEACGAN(sampling_strategy="minority"), "sampling_strategy"),
    ],
)
def test_a_wrong_parameter_is_named(wrong, named, flows):
    with pytest.raises(ValueError, match=named):
        wrong.fit_resample(*flows([50, 10])[:2])


@pytest.mark.parametrize("kind", [ACGAN, SPEACGAN])
def test_a_gan_refuses_sparse_rows(kind, flows):
    x, y, _ = flows([50, 10])
    with pytest.raises(TypeError, match="dense"):
        kind().fit_resample(sparse.csr_matrix(x), y)


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("settings", "numpy"), *((module, "torch") for module in ("records", "rus", "smote_enn", "spe"))],
)
def test_imports_stay_light(module, heavy):
    code = f"import sys, nidsline.resampling.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
