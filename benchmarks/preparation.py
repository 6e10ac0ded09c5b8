"""Raw CSV to validated, split and encoded rows, beside pandas and scikit-learn."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import Cost, Row, in_turns, measure, new_project, peer, real_data, stages, total, write_repeated

STAGES = ("clean cic", "validate cic", "split cic", "encode cic")


def rows(root: Path) -> Iterator[Row]:
    def repro(program: str) -> Cost:
        """From nothing, and in a project of its own, as DVC remembers hashes."""
        with TemporaryDirectory(dir=root) as folder:
            _project(Path(folder))
            Path(folder, "raw/cic.csv").hardlink_to(raw)
            return measure(program, "repro", "encode@cic", cwd=Path(folder))

    def each_stage() -> Cost:
        costs = [stages(root, name) for name in STAGES]
        unvalidated.append(total(costs[:1] + costs[2:]))
        return total(costs)

    _project(root)
    raw, pandas = root / "raw/cic.csv", partial(peer, "pandas_prepare.py", "raw/cic.csv", cwd=root)
    for size, goals in ((60_000, (1, None)), (2_800_000, (3, 3))):
        write_repeated(real_data() / "cicids2017/week_sample.csv.gz", size, raw, header=True)
        unvalidated: list[Cost] = []
        ours, by_dvc, by_nids, theirs = in_turns(
            each_stage, partial(repro, "dvc"), partial(repro, "nids"), pandas
        )
        yield Row("Clean, split and encode", f"{size:,} rows", min(unvalidated), theirs)
        yield Row("With validation", f"{size:,} rows", ours, theirs, goals[0])
        yield Row("With versioning too, by `dvc repro`", f"{size:,} rows", by_dvc, theirs, goals[1])
        yield Row("The same and the report, by `nids repro`", f"{size:,} rows", by_nids, theirs)


def _project(root: Path) -> None:
    new_project(
        root, datasets={"cic": {"source": "raw"}}, splits={"cic": {"dataset": "cic", "protocol": "random"}}
    )
    (root / "raw").mkdir()
