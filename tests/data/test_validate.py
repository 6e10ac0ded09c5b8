import polars as pl
import pytest

from nidsline.data import leaks, parts
from nidsline.data.catalog import CATALOG
from nidsline.data.validate import validate
from nidsline.errors import UserError
from support import cleaned, read, simulated


def validated(source, tmp_path):
    return validate(tmp_path / "clean", cleaned(source, tmp_path / "clean"))


def shifted(table):
    names = table.columns[3:-1]
    return table.with_columns(pl.col(b).alias(a) for a, b in zip(names, [*names[1:], names[0]], strict=True))


@pytest.mark.parametrize("name", CATALOG)
def test_each_simulation_passes_its_suite(name, tmp_path):
    simulated(tmp_path / "raw", name, 1200)
    assert validated(tmp_path / "raw", tmp_path)["failures"] == []


def test_known_oddities_pass_and_are_counted(tmp_path):
    result = validated(simulated(tmp_path / "raw", "cicids2017", 1200), tmp_path)
    assert [(o["column"], o["missing"], o["infinite"]) for o in result["oddities"]] == [
        ("flow_bytes_s", 3, 3)
    ]


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (shifted, "fwd_packet_length_min looks like another column's"),
        (lambda t: t.drop("Flow Duration"), "the feature flow_duration is missing"),
        (
            lambda t: t.with_columns(pl.lit("-4").alias("Tot Fwd Pkts")),
            "100% of total_fwd_packets is outside 0",
        ),
        (lambda t: t.with_columns(pl.lit(None).alias("Idle Std")), "100% of idle_std is empty"),
        (lambda t: t.with_columns(pl.lit("inf").alias("Idle Std")), "100% of idle_std is infinite"),
        (
            lambda t: pl.concat([t[:1], t.with_columns(pl.lit("x").alias("Idle Std"))]),
            "damaged (mostly: idle_std is not a number)",
        ),
        (lambda t: t.with_columns(pl.lit("3").alias("Label")), "the label column holds numbers"),
        (lambda t: t.with_columns(pl.lit("No Label").alias("Label")), "no labelled rows"),
    ],
)
def test_damage_fails_and_is_named(tmp_path, damage, named):
    table = pl.read_csv(simulated(tmp_path / "raw", "cicids2018", 300), infer_schema=False)[:-1]
    damage(table).write_csv(tmp_path / "bad.csv")
    failures = validated(tmp_path / "bad.csv", tmp_path)["failures"]
    assert any(failure.startswith("bad.csv: ") and named in failure for failure in failures), failures


def test_lost_rows_fail(tmp_path):
    summary = cleaned(simulated(tmp_path / "raw"), tmp_path / "clean")
    [part] = parts.paths(tmp_path / "clean/rows")
    pl.read_parquet(part)[2:].write_parquet(part)
    assert "2 rows are unaccounted for" in validate(tmp_path / "clean", summary)["failures"][0]


@pytest.mark.parametrize("second", [["fine", "worm", "fine", "scan"], [0, 3, 0, 7]])
def test_a_second_label_is_refused_but_a_telling_measurement_is_not(tmp_path, second):
    size = [at % 17 + 100 * (at % 2) for at in range(200)]
    pl.DataFrame({"size": size, "Kind": second * 50, "y": ["benign", "bad"] * 100}).write_csv(
        tmp_path / "a.csv"
    )
    frame, table = read(tmp_path / "a.csv", label="y")
    with pytest.raises(UserError, match="'Kind' gives the label away"):
        leaks.refuse_label_leakage([frame], table.format, keep=[])
    leaks.refuse_label_leakage([frame], table.format, keep=["kind"])


def test_the_real_files_pass(real_data, tmp_path):
    folders = [
        real_data / name for name in ("nsl-kdd", "unsw-nb15", "cicids2017", "cicids2018", "cicddos2019")
    ]
    others = [p for p in (real_data / "layouts").iterdir() if p.suffix != ".md" and "anonymous" not in p.name]
    for source in [*folders, *others, *(real_data / "sensors").glob("*labeled*")]:
        assert validated(source, tmp_path / source.name)["failures"] == []
