"""New files as batches: checked, copied into the project, and read again for each challenger."""

import hashlib
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from nidsline import formats
from nidsline.accounting import Rows
from nidsline.data import parts
from nidsline.data.clean import clean
from nidsline.data.validate import validate
from nidsline.detectors.settings import settings_type
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.files import finished_folder, write_json
from nidsline.project import lineage
from nidsline.project.datasets import is_simulated
from nidsline.project.lineage import Step
from nidsline.project.registry import Registry
from nidsline.project.settings import Dataset
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find
from nidsline.reading.table import tables
from nidsline.retraining.inbox import BEING_WRITTEN, Arrival
from nidsline.retraining.rows import Shape
from nidsline.splitting.settings import Splitting
from nidsline.splitting.split import MAX_CLASSES


@dataclass(frozen=True)
class Batches:
    """An experiment's batches, read in the way that its data was. `steps` is the current model's lineage."""

    registry: Registry
    steps: Sequence[Step]

    @cached_property
    def shape(self) -> Shape:
        split, cleaned = lineage.latest(self.steps, "split"), lineage.latest(self.steps, "clean", "merge")
        return Shape(
            formats.restore(split),
            split["features"],
            Splitting(**{key: value for key, value in split["settings"].items() if key != "dataset"}),
            [*cleaned["labels"], *cleaned["families"]],
            cleaned["stage"] == "merge",
            settings_type(self.steps[-1]["settings"]["model"]).sequential,
        )

    def hints(self, name: str, label_all: str | None) -> Hints:
        """A label that was given to a whole file of the dataset says nothing of a new file of that name."""
        cleaned = lineage.latest(self.steps, "clean")
        hints = Dataset(**cleaned["settings"]).hints(self.registry.project.root)
        return replace(
            hints, label_all={name: label_all} if label_all else {}, expected=formats.restore(cleaned)
        )

    def step(self, number: int) -> Step:
        return lineage.read(self.registry.batches[number])[-1]

    def rows(self, number: int) -> pl.DataFrame:
        step = self.step(number)
        path = self.registry.batches[number] / step["file"]
        if file_digest(path) != step["sha256"]:
            raise UserError(f"{path} has changed since it arrived. Restore it with `dvc checkout --force`.")
        rows = self._read(path, step["file"], step["settings"].get("label_all")).filter(
            pl.col("line") > step["after_line"]
        )
        return rows.with_columns(file=pl.lit(f"{step['name']}/") + pl.col("file"))

    def receive(self, arrival: Arrival, label_all: str | None) -> Step:
        """Make the file the next batch. A `UserError` says why it cannot be, and leaves nothing behind."""
        project, shelf = self.registry.project, self.registry.batches
        place = shelf.place(max(shelf.numbers(), default=0) + 1)
        name, path = f"{self.registry.experiment}/{place.name}", place.relative_to(project.root).as_posix()
        with finished_folder(place) as folder:
            (copy := folder / arrival.name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(arrival.path, copy)
            if file_digest(copy) != arrival.sha256:
                raise UserError(BEING_WRITTEN)
            step = lineage.begin(project, "clean", name, {"label_all": label_all}, [])[1]
            step |= self._checked(copy, arrival.name, label_all)
            step |= {
                "stage": "batch",
                "simulated": is_simulated(arrival.path),
                "source": f"{arrival.name} in the inbox",
                "file": arrival.name,
                "sha256": arrival.sha256,
                "bytes": copy.stat().st_size,
                "inputs": {f"{path}/{arrival.name}": arrival.sha256},
                "output": {path: lineage.content_digest(folder)},
                "versions": lineage.versions(),
            }
            write_json(folder / lineage.FILE, [step])
        return step

    def _read(self, path: Path, name: str, label_all: str | None) -> pl.DataFrame:
        return self.shape.rows(tables(find(path, name), self.hints(name, label_all), []))

    def _checked(self, path: Path, name: str, label_all: str | None) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            summary = clean(find(path, name), Path(scratch), self.hints(name, label_all))
            self._check_labelled(summary["rows"])
            if len(summary["labels"]) > MAX_CLASSES:
                raise UserError(f"it has {len(summary['labels']):,} labels. Check for shifted columns.")
            damaged = parts.scan(Path(scratch, "rejected")).select(pl.col("line").max()).collect().item()
            if failures := validate(Path(scratch), summary)["failures"]:
                raise UserError(failures[0])
        lines, after = self._read(path, name, label_all)["line"].to_numpy(), self._received_lines(path, name)
        if (damaged or 0) > lines.max() and not _ends_a_line(path):
            raise UserError("its last record is cut short. It is taken once it is whole.")
        counts, old = summary["rows"], int((lines <= after).sum())
        set_aside = Counter(counts["set_aside"]) + Counter({"in an earlier batch": old})
        rows = Rows(counts["kept"] - old, set_aside, Counter(counts["rejected"]))
        return summary | {"rows": rows.record(), "after_line": after, "last_line": int(lines.max())}

    def _check_labelled(self, rows: dict[str, Any]) -> None:
        """Where labels come from --label-all, the rows that have one without it are the attacks alone."""
        needed = lineage.latest(self.steps, "clean")["settings"]["label_all"] or not rows["kept"]
        if needed and (unlabelled := rows["set_aside"].get("unlabelled")):
            raise UserError(
                f"{unlabelled:,} rows have no label. If they are harmless, retrain with --label-all Benign."
            )

    def _received_lines(self, path: Path, name: str) -> int:
        """How far earlier batches went, if this is one of their files that has grown since."""
        earlier = (step for step in map(self.step, self.registry.batches.numbers()) if step["file"] == name)
        return max(
            (s["last_line"] for s in earlier if _start_digest(path, s["bytes"]) == s["sha256"]), default=0
        )


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, 2)
        return file.read() == b"\n"


def _start_digest(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(min(size - file.tell(), 1 << 20)):
            digest.update(piece)
    return digest.hexdigest()
