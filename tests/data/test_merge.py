import polars as pl
import pytest

from nidsline.data import parts
from nidsline.data.merge import merge
from nidsline.errors import UserError
from nidsline.splitting.settings import Splitting
from nidsline.splitting.split import split
from support import cleaned, simulated


def merged(tmp_path, test=None, **sources):
    parents = {name: (tmp_path / name, cleaned(source, tmp_path / name)) for name, source in sources.items()}
    return merge(parents, tmp_path / "merged", test)


def test_cicids_17_18_has_77_features_and_15_classes(tmp_path):
    old, new = (simulated(tmp_path / "raw" / name, name, 3000) for name in ("cicids2017", "cicids2018"))
    summary = merged(tmp_path, old=old, new=new)
    settings = Splitting(labels="attack", include=["Destination Port"])
    assert len(split(tmp_path / "merged", summary, settings, tmp_path / "split").features) == 77
    assert len(summary.labels) == 15
    file, line = (
        next(parts.read(tmp_path / "merged/rows")).filter(attack="Heartbleed").select("file", "line").row(0)
    )
    assert file == f"old/{old.name}" and old.read_bytes().splitlines()[line - 1].endswith(b"Heartbleed")


def test_a_flow_resaved_in_another_file_is_a_duplicate(tmp_path):
    original = simulated(tmp_path / "raw", "cicids2018", 1100)
    table = pl.read_csv(original, n_rows=1100, infer_schema=False)
    resaved = pl.col("Flow Duration") + ".0", pl.col("Flow Byts/s").replace({"Infinity": "", "NaN": "inf"})
    table.with_columns(resaved).drop("Timestamp").write_csv(tmp_path / "copy.csv")
    split(
        tmp_path / "merged",
        merged(tmp_path, a=original, b=tmp_path / "copy.csv"),
        Splitting(),
        tmp_path / "split",
    )
    sides = (
        pl.read_parquet(tmp_path / "split/rows.parquet")
        .group_by("line")
        .agg(pl.col("part").n_unique(), pl.len())
    )
    assert set(sides.select("part", "len").rows()) == {(1, 2)}


def test_different_sensors_merge_on_the_common_features_or_not_at_all(tmp_path):
    cic, unsw, kdd = (
        simulated(tmp_path / "raw" / name, name) for name in ("cicids2018", "unsw-nb15", "nsl-kdd")
    )
    summary = merged(tmp_path, "unsw", cic=cic, unsw=unsw)
    made = split(
        tmp_path / "merged", summary, Splitting(protocol="official", labels="binary"), tmp_path / "split"
    )
    assert (made.format, len(made.features)) == ("common", 6)
    rows = pl.read_parquet(tmp_path / "split/rows.parquet")
    assert ((rows["part"] == "test") == rows["file"].str.starts_with("unsw/")).all()
    with pytest.raises(UserError, match=r"lacks features.*seconds"):
        merged(tmp_path / "other", cic=cic, kdd=kdd)
