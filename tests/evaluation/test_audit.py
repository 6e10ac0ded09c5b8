import polars as pl
import pytest

from nidsline.data import leaks
from nidsline.data.summary import SplitSummary
from nidsline.evaluation import audit


def audited(train, test, labels):
    features = [name for name in train.columns if name != "attack"]
    predictions = test.select(truth="attack", label=pl.Series(labels))
    split = {"features": features, "untested": ["U2R"], "identifiers_as_features": []}
    hashes = (audit.hashes([rows.with_columns(label="attack")], features) for rows in (test, train))
    return audit.audit(predictions, *hashes, leaks.sample([train], features), SplitSummary(**split))


def test_a_worked_example():
    train = pl.DataFrame({"a": [1.0, 2.0], "attack": ["Benign", "DoS"]})
    test = pl.DataFrame(
        {"a": [1.0, 1.0, 1.0, 5.0, 6.0], "attack": ["Benign", "Benign", "DoS", "Benign", "DoS"]}
    )
    found = audited(train, test, ["Benign", "Benign", "Benign", "DoS", "DoS"])
    assert (found["twin_share"], found["accuracy_without_twins"], found["accuracy_ceiling"]) == (
        0.6,
        0.5,
        0.8,
    )
    assert found["strongest_features"] == {}  # two training rows cannot tell
    assert found["small_classes"] == {"U2R": 0, "Benign": 2, "DoS": 2}
    assert found["false_alarms_per_million"] == pytest.approx(1e6 / 3)


def test_a_class_with_many_rows_and_few_distinct_ones_to_train_on_is_named():
    train = pl.DataFrame({"a": [1.0] * 50 + [2.0, 3.0], "attack": ["DoS"] * 50 + ["Benign"] * 2})
    test = pl.DataFrame({"a": [4.0, 5.0, 6.0], "attack": ["DoS", "DoS", "Benign"]})
    found = audited(train, test, ["Benign"] * 3)
    assert found["distinct_rows"] == {"train": {"Benign": 2, "DoS": 1}, "test": {"Benign": 1, "DoS": 2}}
    [finding] = (each for each in found["findings"] if each["title"] == "Distinct rows")
    assert finding["warning"]
    assert finding["text"].endswith(": DoS (1 against 2).")


def test_planted_leaks_are_found_and_an_innocent_feature_is_not():
    rows = pl.select(row=pl.int_range(2000).shuffle(0)).with_columns(bad=pl.col("row") % 5 == 0)
    rows = rows.select(
        innocent=pl.col("row").cast(pl.Float32),
        unique_text=pl.col("row").cast(pl.String),
        number=(pl.col("row") + 5000 * pl.col("bad")).cast(pl.Float32),
        word=(pl.col("row") % 10).cast(pl.String),
        attack=pl.when("bad").then(pl.lit("DoS")).otherwise(pl.lit("Benign")),
    )
    found = audited(rows[:1500], rows[1500:], ["Benign"] * 500)
    assert set(found["leaking_features"]) == {"number", "word"}
    assert any(finding["warning"] and "word" in finding["text"] for finding in found["findings"])
