import numpy as np
import polars as pl

from nidsline import formats
from nidsline.detectors.settings import BoostedSettings
from nidsline.features.selection import FeatureSet
from nidsline.model import fitting, storage
from nidsline.model.preparation import prepare


def test_trees_learn_a_ratio_and_keep_it_when_stored(tmp_path):
    random = np.random.default_rng(0)
    packets = np.exp(random.uniform(3, 15, 1500))
    size = np.exp(random.normal(5, 0.3, 1500))
    rows = pl.DataFrame({"tot_pkts": packets, "tot_bytes": packets * size}).cast(pl.Float32)
    rows = rows.with_columns(file=pl.lit(""), label=pl.Series(np.where(size > np.exp(5), "Botnet", "Benign")))
    rows = rows.with_columns(line=pl.int_range(pl.len()))
    data = prepare(rows[:600], rows[600:900], FeatureSet(formats.named("ctu-13"), rows.columns[:2]), "log")
    accuracy = {}
    for count in (0, 8):
        model, _ = fitting.fit("test", data, BoostedSettings(rounds=20, ratio_features=count))
        storage.save(model, tmp_path / str(count))
        probabilities = storage.load(tmp_path / str(count)).detector.predict_proba(
            data.features.encoder.transform(rows[900:])
        )
        accuracy[count] = np.mean((probabilities[:, 1] > 0.5) == (rows["label"][900:] == "Botnet").to_numpy())
    assert accuracy[8] > 0.98 > 0.9 > accuracy[0]
