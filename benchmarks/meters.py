"""What it costs to score one flow meter's flows with a model of the other's.

    NIDSLINE_DATA=DIR python benchmarks/meters.py

DIR has cicids2017/week_sample.csv.gz, layouts/ids2017_distrinet_91col.csv.gz and captures/.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from measure import measure, new_project, real_data

import nidsline
from nidsline.terminal import markdown_table

TRAINED_ON = {
    "original": "cicids2017/week_sample.csv.gz",
    "corrected": "layouts/ids2017_distrinet_91col.csv.gz",
}
ATTACKERS = {"goldeneye": "10.0.0.2", "slowloris": "154.49.2.126", "ssh-brute": "147.32.80.40"}
BENIGN = ("hue", "alexa", "skype")


def alerts(model: Path, capture: str) -> str:
    flows = nidsline.load(model).score(real_data() / f"captures/{capture}.pcap.gz")
    flows = flows.filter(pl.col("src_ip") == ATTACKERS[capture]) if capture in ATTACKERS else flows
    return f"{flows['alert'].mean():.1%}"


def across(model: Path, file: str) -> list[str]:
    """Detection and false alarms on the other meter's rows of the same week."""
    scores = nidsline.load(model).score(real_data() / file)
    labels = pl.read_csv(real_data() / file, infer_schema=False, encoding="utf8-lossy").rename(str.strip)[
        "Label"
    ]
    attempted, benign = labels.str.contains("Attempted"), labels == "BENIGN"
    return [f"{scores['alert'].filter(rows).mean():.1%}" for rows in (~benign & ~attempted, benign)]


with TemporaryDirectory() as scratch:
    project, rows = new_project(Path(scratch)), []
    for (name, file), other in zip(TRAINED_ON.items(), reversed(TRAINED_ON.values()), strict=True):
        measure("nids", "data", "add", name, real_data() / file, cwd=project.root)
        measure("nids", "train", name, "--dataset", name, cwd=project.root)
        model = project.model(name)
        rows.append([name, *across(model, other), *(alerts(model, each) for each in (*ATTACKERS, *BENIGN))])
    print(markdown_table(["Trained on", "Other meter: detected", "False alarms", *ATTACKERS, *BENIGN], rows))
