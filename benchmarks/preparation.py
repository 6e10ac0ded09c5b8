"""Raw CSV to encoded arrays, stage by stage: beside pandas and scikit-learn, and at the size of CICIDS-17-18.

python benchmarks/preparation.py peer [ROWS]    simulated rows or, given NIDSLINE_DATA, real ones repeated
python benchmarks/preparation.py scale [ROWS]   the simulated merge, at ROWS and at a tenth of them
"""

import gzip
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import Cost, measure, new_project

CLEAN = """
import sys, numpy as np, pandas as pd
table = pd.read_csv(sys.argv[1], encoding_errors="replace")
features = table.columns[:-1]
for name in features:
    table[name] = pd.to_numeric(table[name], errors="coerce")
"""
PANDAS = CLEAN + "table.to_parquet('clean.parquet')"
# The least that Polars can do: no line numbers, labels, checks or checksums.
POLARS = """
import sys, polars as pl
names = pl.read_csv(sys.argv[1], n_rows=0, encoding="utf8-lossy").columns
schema = dict.fromkeys(names, pl.Float32) | {names[-1]: pl.String}
rows = pl.scan_csv(sys.argv[1], schema=schema, encoding="utf8-lossy")
rows.sink_parquet("clean.parquet", compression="lz4", statistics=False)
"""
SCIKIT_LEARN = (
    CLEAN
    + """
from sklearn import impute, model_selection, pipeline, preprocessing
x, y = table[features].replace([np.inf, -np.inf], np.nan).astype("float32"), table.iloc[:, -1]
rest, test, y_rest, _ = model_selection.train_test_split(x, y, test_size=0.2, stratify=y, random_state=0)
train, validation = model_selection.train_test_split(rest, test_size=0.1, stratify=y_rest, random_state=0)
log = preprocessing.FunctionTransformer(lambda x: np.sign(x) * np.log1p(np.abs(x)))
encoder = pipeline.make_pipeline(impute.SimpleImputer(strategy="median"), log, preprocessing.StandardScaler())
np.save("train.npy", encoder.fit_transform(train))
np.save("validation.npy", encoder.transform(validation))
test.to_parquet("test.parquet")
"""
)


def stages(root: Path, *names: str, best_of: int = 1) -> dict[str, Cost]:
    costs = {name: measure("nids", "stage", *name.split(), cwd=root, best_of=best_of) for name in names}
    for name, cost in costs.items():
        print(f"  {name:<24}{cost}", flush=True)
    return costs


def repeat_real_rows(path: Path, rows: int) -> None:
    sample = Path(os.environ["NIDSLINE_DATA"], "cicids2017/week_sample.csv.gz")
    header, *lines = gzip.decompress(sample.read_bytes()).splitlines(keepends=True)
    with path.open("wb") as file:
        file.write(header)
        for start in range(0, rows, len(lines)):
            file.writelines(lines[: rows - start])


def peer(root: Path, rows: int = 2_800_000) -> None:
    new_project(
        root,
        simulated={"cicids2017": {"rows": rows}},
        datasets={"cic": {"source": "data/simulated/cicids2017"}},
        splits={"cic": {"dataset": "cic", "protocol": "random"}},
    )
    measure("nids", "stage", "simulate", "cicids2017", cwd=root)
    [raw] = root.glob("data/simulated/*/*.csv")
    if real := "NIDSLINE_DATA" in os.environ:
        repeat_real_rows(raw, rows)
    print(f"{rows:,} {'real rows, repeated' if real else 'simulated rows'}")
    ours = stages(root, "clean cic", "validate cic", "split cic", "encode cic", best_of=2)
    for name, script, costs in (
        ("bare Polars", POLARS, [ours["clean cic"]]),
        ("pandas", PANDAS, [ours["clean cic"]]),
        ("scikit-learn", SCIKIT_LEARN, ours.values()),
    ):
        theirs = measure(sys.executable, "-c", script, raw, cwd=root, best_of=2)
        speed, memory = theirs.seconds / sum(c.seconds for c in costs), max(c.gigabytes for c in costs)
        print(
            f"  {name:<24}{theirs}   nidsline: {speed:.1f}x as fast, in {memory / theirs.gigabytes:.0%} of it"
        )


def scale(root: Path, rows: int = 19_000_000) -> None:
    totals = []
    for size in (rows // 10, rows):
        years = {"cicids2017": round(0.15 * size), "cicids2018": round(0.85 * size)}
        new_project(
            folder := root / str(size),
            simulated={year: {"rows": count} for year, count in years.items()},
            datasets={year: {"source": f"data/simulated/{year}"} for year in years},
            merges={"both": {"first": "cicids2017", "second": "cicids2018"}},
            splits={"both": {"dataset": "both", "labels": "attack", "include": ["dst_port"]}},
        )
        for year in years:
            measure("nids", "stage", "simulate", year, cwd=folder)
        print(f"{size:,} simulated rows")
        each = [f"{stage} {year}" for year in years for stage in ("clean", "validate")]
        costs = stages(folder, *each, "merge both", "validate both", "split both", "encode both").values()
        totals.append(Cost(sum(c.seconds for c in costs), max(c.gigabytes for c in costs)))
        print(f"  {'all':<24}{totals[-1]}")
    print(f"Ten times the rows take {totals[1].seconds / totals[0].seconds:.1f}x as long")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        {"peer": peer, "scale": scale}[sys.argv[1]](Path(scratch), *map(int, sys.argv[2:]))
