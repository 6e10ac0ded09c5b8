"""New files as batches: checked, copied into the project, and read again for each challenger."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from nidsline.accounting import RowCounts
from nidsline.data import parts
from nidsline.data.clean import clean
from nidsline.data.validate import validate
from nidsline.datasets.sources import RECORDS, is_simulated, sources_of
from nidsline.detectors.settings import settings_type
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.features.ordering import flows_in, windows_for
from nidsline.features.selection import FeatureSet
from nidsline.features.windows import WindowSource
from nidsline.files import atomic_folder, write_json
from nidsline.formats import BENIGN
from nidsline.formats.flows import has_flows
from nidsline.incidents.feedback import Feedback
from nidsline.incidents.incident import Incident
from nidsline.incidents.search import Search
from nidsline.lineage import recording
from nidsline.lineage.steps import FILE, BatchStep, CleanStep, DataStep, Lineage
from nidsline.model.scoring import Scorer
from nidsline.model.trained import Model
from nidsline.project.settings import Dataset
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find
from nidsline.reading.table import Table, tables
from nidsline.registry.folders import load_folder
from nidsline.registry.registry import HELD_ROWS, REVIEW, Registry
from nidsline.retraining.inbox import BEING_WRITTEN, Arrival
from nidsline.retraining.incidents import SearchAcrossFiles, incident_rows, is_suspect
from nidsline.retraining.policy import Policy
from nidsline.retraining.review import INCIDENT, rows_to_hold
from nidsline.retraining.rows import RowPreparation
from nidsline.splitting.settings import Splitting
from nidsline.splitting.split import MAX_CLASSES
from nidsline.spreadsheets import escape_formulas

FEEDBACK = "feedback.csv"
PLACE = ["file", "line"]
HELD = {"file": pl.String, "line": pl.Int64, "review": pl.String}


@dataclass(frozen=True)
class Batches:
    """An experiment's batches, read in the way that its data was. `steps` is the current model's lineage."""

    registry: Registry
    steps: Lineage
    arriving: Sequence[Arrival] = ()  # the files that are about to be received

    @cached_property
    def preparation(self) -> RowPreparation:
        split, data = self.steps.split, self.steps.latest(DataStep)
        return RowPreparation(
            FeatureSet(split.row_format(), split.features),
            Splitting(**{key: value for key, value in split.settings.items() if key != "dataset"}),
            [*data.labels, *data.families],
            data.stage == "merge",
            settings_type(self.steps.training.settings["model"]).sequential,
        )

    @cached_property
    def model(self) -> Model:
        return load_folder(self.registry.project, self.registry.deployed())

    def step(self, number: int) -> BatchStep:
        return Lineage.read(self.registry.batches[number]).latest(BatchStep)

    def rows(self, numbers: Sequence[int]) -> dict[int, pl.DataFrame]:
        """Window features go on from batch to batch, and from the dataset if the model uses them."""
        arrived = {self.step(number).sha256: number for number in reversed(self.registry.batches.numbers())}
        numbers = sorted(numbers, key=lambda number: arrived[self.step(number).sha256])
        for number in numbers:
            if (
                recording.content_digest(folder := self.registry.batches[number])
                not in self.step(number).output.values()
            ):
                raise UserError(
                    f"{folder} has changed since it arrived. Restore it with `dvc checkout --force`."
                )
        windows = windows_for(lambda: chain(self._dataset_flows(), *map(self._flows, numbers)))
        for flows in self._dataset_flows():
            windows(flows)
        return {number: self._rows(number, windows) for number in numbers}

    def feedback(self, number: int) -> Feedback:
        """The verdicts that the batch was labelled by."""
        return Feedback(
            self.registry.batches[number] / FEEDBACK,
            Hints(timezone=self.step(number).settings.get("timezone")),
        )

    def has_new_verdicts(self, number: int) -> bool:
        before = self.feedback(number)
        now = Feedback(self.registry.project.feedback(self.registry.experiment), before.hints)
        return any(not before.labels(flows).equals(now.labels(flows)) for flows in self._flows(number))

    def _flows(self, number: int) -> Iterator[pl.DataFrame]:
        step, folder = self.step(number), self.registry.batches[number]
        hints = replace(self._hints(folder, step.settings), label_tables=())
        for flows in flows_in(tables(find(folder / step.file, step.file), hints, [])):
            yield flows.filter(pl.col("line") > step.after_line)

    def _dataset_flows(self) -> Iterable[pl.DataFrame]:
        if not self.preparation.features.context:
            return ()
        project, dataset, step = self.registry.project, self._dataset(), self.steps.latest(CleanStep)
        sources = [source for source in sources_of(project, dataset) if source.name in step.files]
        return flows_in(tables(sources, replace(dataset.hints(project.root), expected=step.row_format()), []))

    def _rows(self, number: int, windows: WindowSource) -> pl.DataFrame:
        """As they were labelled when they arrived. `review` says why a row is held, if it is."""
        step, folder = self.step(number), self.registry.batches[number]
        found = tables(find(folder / step.file, step.file), self._hints(folder, step.settings), [])
        rows = self.preparation.rows(found, windows, step.after_line)
        held = pl.DataFrame(schema=HELD)
        if (folder / REVIEW).exists():
            held = pl.read_csv((folder / REVIEW).read_bytes(), columns=list(HELD), schema_overrides=HELD)
        keyed = rows.with_columns(key=escape_formulas(rows.select("file"))["file"])
        rows = keyed.join(held.rename({"file": "key"}), ["key", "line"], "left", maintain_order="left").drop(
            "key"
        )
        return rows.with_columns(file=pl.lit(f"{step.name}/") + pl.col("file"))

    def receive(self, arrival: Arrival, policy: Policy, earlier: int | None = None) -> BatchStep:
        """Make the file the next batch. A `UserError` says why it cannot be, and leaves nothing behind.

        If it is the file of an `earlier` batch, it keeps that one's lines, and its labels where none is new.
        """
        project, store = self.registry.project, self.registry.batches
        place = store.place(max(store.numbers(), default=0) + 1)
        name, path = f"{self.registry.experiment}/{place.name}", place.relative_to(project.root).as_posix()
        if RECORDS.fullmatch(arrival.name) or arrival.name in (REVIEW, FEEDBACK):
            raise UserError("nidsline keeps a file of that name with each batch. Rename it.")
        with atomic_folder(place) as folder:
            (copy := folder / arrival.name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(arrival.path, copy)
            if file_digest(copy) != arrival.sha256:
                raise UserError(BEING_WRITTEN)
            settings = self._settings(folder, policy, earlier)
            after = self.step(earlier).after_line if earlier else self._received_lines(copy, arrival.name)
            step = BatchStep(stage="batch", name=name, settings=settings, file=arrival.name, after_line=after)
            recording.begin(step, [])
            self._check(step, folder)
            step.simulated = self.step(earlier).simulated if earlier else is_simulated(arrival.path)
            step.source, step.sha256, step.bytes = (
                f"{step.file} in the inbox",
                arrival.sha256,
                copy.stat().st_size,
            )
            step.content_sha256 = arrival.content
            step.inputs = {
                f"{path}/{f}": file_digest(folder / f) for f in (step.file, *settings["label_tables"])
            }
            recording.end(project, step, {place: folder})
            write_json(folder / FILE, [step.model_dump()])
        return step

    def _dataset(self) -> Dataset:
        return Dataset(**self.steps.latest(CleanStep).settings)

    def _settings(self, folder: Path, policy: Policy, earlier: int | None) -> dict[str, Any]:
        """How to read a new batch. Its label tables are copied into it, so that its labels never change."""
        project, name = self.registry.project, self.steps.latest(CleanStep).name
        dataset = self._dataset()
        if (now := project.params().datasets.get(name)) and now.source == dataset.source:
            dataset = now  # with any tables that were added after the model was trained
        hints = dataset.latest_hints(project.root)
        before_folder = self.registry.batches.place(earlier or 0)
        before = self._hints(before_folder, self.step(earlier).settings) if earlier else hints
        paths = [*map(Path, filter(None, [policy.label_table])), *hints.label_tables, *before.label_tables]
        contents = dict.fromkeys(path.read_bytes() for path in paths if path != before_folder / FEEDBACK)
        names = [f"label-table-{number}.csv" for number in range(1, len(contents) + 1)]
        for name, content in zip(names, contents, strict=True):
            (folder / name).write_bytes(content)
        if (verdicts := project.feedback(self.registry.experiment)).is_file():
            shutil.copyfile(verdicts, folder / FEEDBACK)
            names.insert(1 if policy.label_table else 0, FEEDBACK)
        return {
            "format": before.format,
            "label": before.label,
            "benign": list(before.benign),
            "timezone": before.timezone,
            "date_order": before.date_order,
            "label_all": policy.label_all or before.label_all,
            "label_tables": names,
            "reviewed": policy.reviewed or bool(earlier and self.step(earlier).settings.get("reviewed")),
        }

    def _hints(self, folder: Path, settings: dict[str, Any]) -> Hints:
        """A batch of release 0.3 has only `label_all`, and takes the rest from the dataset."""
        own = {key: value for key, value in settings.items() if key != "reviewed"}
        if "label_tables" in own:
            own["label_tables"] = [folder / name for name in own["label_tables"]]
        expected = self.steps.latest(CleanStep).row_format()
        return replace(self._dataset().latest_hints(self.registry.project.root), expected=expected, **own)

    def _read(self, folder: Path, name: str, settings: dict[str, Any]) -> pl.DataFrame:
        return self.preparation.rows(tables(find(folder / name, name), self._hints(folder, settings), []))

    def _check(self, step: BatchStep, folder: Path) -> None:
        """Validate the file, and enter what it holds in the step."""
        name, settings = step.file, step.settings
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            step.update(clean(find(folder / name, name), Path(scratch), self._hints(folder, settings)))
            self._check_labelled(step.rows)
            if len(step.labels) > MAX_CLASSES:
                raise UserError(f"it has {len(step.labels):,} labels. Check for shifted columns.")
            damaged = parts.scan(Path(scratch, "rejected")).select(pl.col("line").max()).collect().item()
            suites = self.registry.project.suites(*(data.name for data in self.steps.all(DataStep)))
            if failures := validate(Path(scratch), step, suites)["failures"]:
                raise UserError(failures[0])
        rows = self._read(folder, name, settings)
        step.last_line, new = (
            int(rows["line"].to_numpy().max()),
            rows.filter(pl.col("line") > step.after_line),
        )
        if (damaged or 0) > step.last_line and not _ends_a_line(folder / name):
            raise UserError("its last record is cut short. It is taken once it is whole.")
        held = self._hold(folder, name, settings, new.filter(attack=BENIGN))
        step.rows.kept = len(new) - held
        step.rows.excluded.update({"in an earlier batch": len(rows) - len(new), HELD_ROWS: held})

    def _hold(self, folder: Path, name: str, settings: dict[str, Any], benign: pl.DataFrame) -> int:
        """List the rows that only --label-all makes benign, and that raise alerts or are in an incident."""
        if settings["reviewed"] or not settings["label_all"]:
            return 0
        labelled = self._read(folder, name, settings | {"label_all": None})
        assumed = benign.select(PLACE).join(labelled, PLACE, "anti")
        if assumed.is_empty():
            return 0
        sources, hints = (
            find(folder / name, name),
            Hints(timezone=settings["timezone"], date_order=settings["date_order"]),
        )
        scored = pl.concat(Scorer(self.model, sources, hints=hints)).join(assumed, PLACE, "semi")
        held = rows_to_hold(scored, self._budget, self.model.threshold or 0.5)
        if self.model.baseline and {"timestamp", "src_ip", "dst_ip"} <= set(scored.columns):
            search = Search(sources, lambda: self.model, self.registry.project, hints=hints)
            found = incident_rows(search, self._wider_incidents)
            more = scored.join(found.filter("suspect"), PLACE, "semi").join(held, PLACE, "anti")
            held = pl.concat([held, more.with_columns(review=pl.lit(INCIDENT))])
            held = held.join(found.drop("suspect"), PLACE, "left").sort(PLACE)
        if len(held):
            escape_formulas(held.drop("error")).write_csv(folder / REVIEW)
        return len(held)

    @cached_property
    def _wider_incidents(self) -> list[Incident]:
        """The suspect ones in all the batches and arriving files together."""
        files = {}
        for number in self.registry.batches.numbers():
            step = self.step(number)
            files[step.sha256] = self.registry.batches[number] / step.file, step.file, step.after_line
        for each in self.arriving:
            files.setdefault(each.sha256, (each.path, each.name, self._received_lines(each.path, each.name)))
        hints = replace(self._hints(Path(), {}), label_tables=())

        def read() -> Iterator[tuple[Table, pl.DataFrame]]:
            for path, name, after_line in files.values():
                with suppress(UserError):  # a damaged file is reported when it is received
                    for table in tables(find(path, name), hints, []):
                        if has_flows(table.format, table.columns):
                            yield from ((table, run.filter(pl.col("line") > after_line)) for run in table)

        if len(files) < 2:
            return []
        search = SearchAcrossFiles((), lambda: self.model, self.registry.project, hints=hints, read=read)
        return list(filter(is_suspect, search.ranked()))

    @cached_property
    def _budget(self) -> float:
        """Of false alarms. A model without one is allowed what it raises on the benign test rows."""
        if budget := self.model.detector.settings.false_alarm_budget:
            return budget
        test = parts.read(self.registry.project.split(self.steps.split.name) / "test")
        labels = self.model.predictions(test).filter(truth=BENIGN)["label"]
        return (int((labels != BENIGN).sum()) + 1) / (len(labels) + 1) if len(labels) else 0.01

    def _check_labelled(self, rows: RowCounts) -> None:
        """Where labels come from --label-all, the rows that have one without it are the attacks alone."""
        dataset = self._dataset()
        needed = dataset.label_all or any(each.label_all for each in dataset.additions) or not rows.kept
        if needed and (unlabelled := rows.excluded["unlabelled"]):
            raise UserError(
                f"{unlabelled:,} rows have no label. If they are harmless, retrain with --label-all Benign."
            )

    def _received_lines(self, path: Path, name: str) -> int:
        """How far earlier batches went, if this is one of their files that has grown since."""
        earlier = (step for step in map(self.step, self.registry.batches.numbers()) if step.file == name)
        return max((s.last_line for s in earlier if _start_digest(path, s.bytes) == s.sha256), default=0)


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
