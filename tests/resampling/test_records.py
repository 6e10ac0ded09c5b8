import numpy as np
import pytest
from pydantic import ValidationError

from nidsline.errors import UserError
from nidsline.resampling import arrays
from nidsline.resampling.records import resample
from nidsline.resampling.settings import PAPER, SAMPLERS, SamplerEntry, Sampling
from nidsline.training import progress

RULE = {"scale_rule": False, "grow_below": 20, "grow_by": 30, "halve_above": 50, "thin_above": 100}
FIRST_ROWS = """
import numpy as np
from nidsline.resampling.records import Resampled

def resample(x, y, settings, blocks):
    return Resampled.subset(x, y, np.arange(3))
"""


def quick(sampler, **settings):
    return Sampling(sampler=sampler, spe_rounds=3, gan_steps=3, **settings)


@pytest.mark.parametrize("recipe", [{}, PAPER | RULE], ids=["fast", "paper"])
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_gives_valid_records_again_and_again(sampler, recipe, flows, tmp_path):
    x, y, blocks = flows([3000, 200, *range(1, 9)])
    np.save(tmp_path / "x.npy", x)
    made = resample(np.load(tmp_path / "x.npy", mmap_mode="r"), y, quick(sampler, **recipe), blocks)
    new = made.synthetic_x
    assert (new.dtype, made.synthetic_y.dtype, new.shape) == (x.dtype, y.dtype, (len(made.synthetic_y), 9))
    assert (np.diff(made.kept) > 0).all()
    assert {*y[made.kept], *made.synthetic_y} == set(y)
    assert ((x.min(axis=0) <= new) & (new <= x.max(axis=0))).all()
    for start, stop in blocks:
        assert (np.sort(new[:, start:stop], axis=1) == np.eye(stop - start)[-1]).all()

    again, other = (resample(x, y, quick(sampler, seed=seed, **recipe), blocks) for seed in (0, 1))
    assert np.array_equal(again.kept, made.kept) and np.array_equal(again.synthetic_x, new)
    assert not (np.array_equal(other.kept, made.kept) and np.array_equal(other.synthetic_x, new))


@pytest.mark.parametrize(
    ("sampler", "kept", "added", "origin"),
    [
        ("rus", [165, 60, 40, 30, 5], 0, ""),
        ("spe", [165, 60, 40, 30, 5], 0, ""),
        ("smote", [500, 200, 80, 30, 5], 30, "smote"),
        ("acgan", [500, 200, 80, 30, 5], 30, "acgan"),
        ("spe-acgan", [165, 60, 40, 30, 5], 30, "acgan"),
    ],
)
def test_each_sampler_takes_its_part_of_the_rule(sampler, kept, added, origin, flows):
    x, y, blocks = flows([500, 200, 80, 30, 5])
    made = resample(x, y, quick(sampler, **RULE), blocks)
    assert np.bincount(y[made.kept]).tolist() == kept
    assert (made.synthetic_y.tolist(), made.origin) == ([4] * added, origin)


@pytest.mark.parametrize("sizes", [[40], [30, 30], [1, 1]])
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_set_that_needs_nothing_is_left_whole(sampler, sizes, flows):
    x, y, blocks = flows(sizes, apart=20)
    made = resample(x, y, quick(sampler, **RULE | {"grow_by": 0}), blocks)
    assert (len(made.kept), len(made.synthetic_y), made.origin) == (len(y), 0, "")


def test_smote_enn_grows_to_its_cap_and_drops_a_stray_row():
    x = np.r_[np.arange(100.0), 1000 + np.arange(10.0), 50.4, 50.6, 50.5][:, None].astype(np.float32)
    y = np.repeat([0, 1, 0], [100, 10, 3])
    x[0] = 2000
    made = resample(x, y, quick("smote-enn", smote_cap=40), [])
    assert set(range(len(y))) - set(made.kept) == {0}
    assert made.synthetic_y.tolist() == [1] * 30


@pytest.mark.parametrize(
    ("settings", "gigabytes", "remedy"),
    [
        (quick("smote", grow_by=10**13), 16, "grow_by"),
        (quick("spe-acgan", grow_by=10**13), 16, "grow_by"),
        (quick("smote-enn"), 0.0003, "smote_cap"),
        (quick("smote-enn"), 0.0001, "fewer rows"),
    ],
)
def test_a_target_beyond_memory_names_its_remedy(settings, gigabytes, remedy, flows, monkeypatch, tmp_path):
    (tmp_path / "limit").write_text(f"{int(gigabytes * 1e9)}\n")
    monkeypatch.setattr(arrays, "CONTAINER_LIMITS", [tmp_path / "limit"])
    x, y, blocks = flows([1000, 5, 5])
    with pytest.raises(UserError, match=remedy):
        resample(x, y, settings, blocks)


def test_progress_goes_to_standard_error(flows, monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_SECONDS", -1)
    x, y, blocks = flows([500, 5])
    resample(x, y, quick("spe-acgan"), blocks)
    out, err = capsys.readouterr()
    assert not out and "ACGAN: 3 steps   67%" in err and "SPE: 3 rounds   67%" in err


@pytest.mark.parametrize("wrong", [{"epochs": 3}, {"spe_rounds": "3"}, {"seed": -1}, {"halve_above": 5}])
def test_wrong_settings_are_named(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        Sampling(sampler="spe", **wrong)


def test_a_new_sampler_needs_one_module_and_one_entry(flows, tmp_path, monkeypatch):
    with pytest.raises(ValidationError, match="must be one of rus, smote"):
        Sampling(sampler="first")
    (tmp_path / "first_rows.py").write_text(FIRST_ROWS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(SAMPLERS, "first", SamplerEntry("first_rows:resample"))
    x, y, blocks = flows([30, 5])
    assert resample(x, y, Sampling(sampler="first"), blocks).kept.tolist() == [0, 1, 2]
