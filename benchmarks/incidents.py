"""`nids incidents` on a simulated network, beside pandas and beside `nids score`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Row, in_turns, measure, new_project, peer

FLOWS, SOURCES = 5_000_000, 1_000_000
MOST_GIGABYTES = 2
# In a process of its own, so that its memory is not counted as the commands'.
SIMULATE = """
import sys, numpy as np
from pathlib import Path
from nidsline.data.network import DAY, WEB_SERVER, Traffic, addresses, write_log
traffic, rows = Traffic(np.random.default_rng(1)), int(sys.argv[2])
if sys.argv[1] == "sources.log":
    times = traffic.random.uniform(0, DAY / 24, rows)
    flows = [traffic.flows(times, addresses("100", np.arange(rows) * 3), WEB_SERVER, 443)]
else:
    flows = [*traffic.ordinary(rows), *traffic.attacks()]
write_log(flows, Path(sys.argv[1]))
"""


def rows(root: Path) -> Iterator[Row]:
    new_project(root)
    sizes = {"small.log": 20_000, "tenth.log": FLOWS // 10, "large.log": FLOWS, "sources.log": SOURCES}
    for name, size in sizes.items():
        measure("python", "-c", SIMULATE, name, size, cwd=root)
    measure("nids", "data", "add", "office", "small.log", cwd=root)
    measure("nids", "train", "trees", "--dataset", "office", cwd=root)

    def nids(*arguments: str) -> partial:
        return partial(measure, "nids", *arguments, cwd=root)

    work, large = "`nids incidents`", f"{FLOWS:,} flows"
    pandas = partial(peer, "pandas_incidents.py", cwd=root)
    yield Row(work, "20,000 flows", *in_turns(nids("incidents", "small.log"), partial(pandas, "small.log")))
    tenth, ours = nids("incidents", "tenth.log")(), nids("incidents", "large.log")()  # one run of each
    with_model = nids("incidents", "large.log", "--model", "trees")()
    score = nids("score", "trees", "large.log", "--output", "scores.csv")()
    growth = ours.seconds / tenth.seconds
    remark = f"{growth:.1f} times a tenth's time"
    yield Row(work, large, ours, pandas("large.log"), 2, remark, growth <= 11)
    yield Row(f"{work} with `boosted`", large, with_model, score, 0.5, "beside `nids score`")
    many = nids("incidents", "sources.log")()
    yield Row(work, f"{SOURCES:,} sources", many, holds=many.gigabytes <= MOST_GIGABYTES)
