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

    def pandas(name: str, way: str) -> partial:
        return partial(peer, "pandas_incidents.py", name, way, cwd=root)

    work, large = "`nids incidents`", f"{FLOWS:,} flows"
    small, theirs = in_turns(nids("incidents", "small.log"), pandas("small.log", "rolling"))
    yield Row(work, "20,000 flows", small, theirs, None, "pandas, by `groupby().rolling()`")
    tenth, ours = nids("incidents", "tenth.log")(), nids("incidents", "large.log")()  # one run of each
    with_model = nids("incidents", "large.log", "--model", "trees")()
    score = nids("score", "trees", "large.log", "--output", "scores.csv")()
    summed = pandas("large.log", "cumsum")()
    yield Row(work, large, ours, pandas("large.log", "rolling")(), 5, "pandas, by `groupby().rolling()`")
    yield Row(work, large, ours, summed, None, "pandas and NumPy, by sorting and cumulative sums")
    yield Row(work, large, ours, score, 0.5, "the peer is `nids score`, `boosted`")
    yield Row(f"{work} with that model", large, with_model, score, 0.5, "the same")
    growth = ours.seconds / tenth.seconds
    remark = f"ten times as many take {growth:.1f} times as long; the limit is 11"
    yield Row(work, f"{FLOWS // 10:,} flows", tenth, remark=remark, holds=growth <= 11)
    many = nids("incidents", "sources.log")()
    remark = f"at most {MOST_GIGABYTES} GB"
    yield Row(work, f"{SOURCES:,} sources", many, remark=remark, holds=many.gigabytes <= MOST_GIGABYTES)
