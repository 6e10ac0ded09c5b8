"""An experiment's deployed models, and the record of every decision about them.

A decision is written before the pointer moves, so the next run completes one that a kill cut short.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nidsline.errors import UserError
from nidsline.files import atomic_write, read_json, write_file, write_json
from nidsline.lineage.steps import Lineage
from nidsline.project.dvc import repository
from nidsline.project.dvc.cache import is_cached, track
from nidsline.project.folder import Project
from nidsline.project.transactions import transaction

REVIEW = "held-for-review.csv"  # in a batch's folder
HELD_ROWS = "held for review"
ON_REQUEST = ["on request"]

type Decision = dict[str, Any]


@dataclass(frozen=True)
class VersionStore:
    """Numbered folders that never change once written, each versioned by DVC on its own."""

    folder: Path

    def numbers(self) -> list[int]:
        """Including those that are versioned but have not been pulled."""
        return sorted({int(path.stem) for path in self.folder.glob("*") if path.stem.isdecimal()})

    def place(self, number: int) -> Path:
        return self.folder / str(number)

    def __getitem__(self, number: int) -> Path:
        if not self.place(number).is_dir():
            raise UserError(f"{self.place(number)} is missing. Restore it with `dvc checkout` or `dvc pull`.")
        return self.place(number)

    def unversioned(self) -> list[Path]:
        """An empty record is what DVC leaves when it is killed while writing one."""
        records = {path: path.with_suffix(".dvc") for path in map(self.place, self.numbers())}
        return [path for path, record in records.items() if not (record.exists() and record.stat().st_size)]


@dataclass(frozen=True)
class Registry:
    project: Project
    experiment: str

    @property
    def models(self) -> VersionStore:
        return VersionStore(self.project.root / "registry" / self.experiment)

    @property
    def batches(self) -> VersionStore:
        return VersionStore(self.project.root / "data/batches" / self.experiment)

    @property
    def pointer(self) -> Path:
        return self.models.folder / "current"

    @property
    def log(self) -> Path:
        return self.project.root / "reports/retraining" / self.experiment

    @property
    def lock(self) -> str:
        return f"a retraining of {self.experiment}"

    def current(self) -> int | None:
        if not self.pointer.exists():
            return None
        if not (text := self.pointer.read_text().strip()).isdecimal():
            raise UserError(f"{self.pointer} should hold a model's number. Restore it with `git checkout`.")
        return int(text)

    def deployed(self) -> Path:
        """The current model or, until one is promoted, the pipeline's."""
        return self.trained() if (number := self.current()) is None else self.models[number]

    def trained(self) -> Path:
        name = self.experiment
        if not self.project.model(name).is_dir():
            self.project.params().experiment(name)
            raise UserError(f"'{name}' has no model yet. Run `nids train {name}`, or `dvc pull`.")
        return self.project.model(name)

    def decisions(self) -> list[Decision]:
        return [read_json(path) for path in sorted(self.log.glob("[0-9]*.json"), key=lambda p: int(p.stem))]

    @contextmanager
    def changing(self, reads_pipeline: bool = True) -> Iterator[None]:
        """The methods below run only within this. A rollback need not wait for the pipeline."""
        project = transaction(self.project) if reads_pipeline else nullcontext()
        with project, self.project.lock(self.lock):
            self.project.params().experiment(self.experiment)
            self.deployed()
            self._complete()
            yield
            self._complete()

    def next_place(self) -> Path:
        """For a new model. The one that it replaces is kept first, as `dvc repro` may overwrite it."""
        if self.current() is None:
            self._point_to(self._keep(self.trained()))
        return self._free_place()

    def decide(self, outcome: str, **facts: Any) -> Decision:
        """Record a decision. One with a `version` deploys that model."""
        number = len(self.decisions()) + 1
        time = datetime.now(UTC).isoformat(timespec="seconds")
        decision = {"number": number, "time": time, "outcome": outcome, "previous": self.current(), **facts}
        write_json(self.log / f"{number:04}.json", decision)
        if "version" in decision:
            self._point_to(decision["version"])
        return decision

    def promote_trained(self) -> Decision:
        """Deploy the pipeline's model, with no comparison."""
        if Lineage.read(self.deployed()) == Lineage.read(self.trained()):
            raise UserError(f"models/{self.experiment} is deployed already. Train it anew first.")
        model = Lineage.read(self.trained()).training.model
        version = self._keep(self.trained())
        return self.decide("promoted", version=version, model=model, reasons=ON_REQUEST)

    def roll_back(self) -> Decision:
        """Undo the promotion in force. Its batches are quarantined, or the next run would repeat it."""
        current = self.current()
        promotions = [d for d in self.decisions() if d["outcome"] == "promoted" and d["version"] == current]
        if not promotions:
            raise UserError(f"'{self.experiment}' has no earlier model to go back to. See `nids decisions`.")
        earlier, batches = promotions[-1]["previous"], promotions[-1].get("batches", [])
        model = Lineage.read(self.models[earlier]).training.model
        return self.decide("rolled back", version=earlier, batches=batches, model=model, reasons=ON_REQUEST)

    def _free_place(self) -> Path:
        return self.models.place(max(self.models.numbers(), default=-1) + 1)

    def _keep(self, model: Path) -> int:
        with atomic_write(place := self._free_place()) as partial:
            shutil.copytree(model, partial)
        return int(place.name)

    def _point_to(self, number: int) -> None:
        write_file(self.pointer, f"{number}\n")

    def _complete(self) -> None:
        for last in self.decisions()[-1:]:
            if "version" in last and self.current() == last["previous"]:
                self._point_to(last["version"])
        if paths := self.batches.unversioned() + self.models.unversioned():
            self._drop_other_commits(paths)
        if paths := list(filter(Path.exists, paths)):
            track(self.project, paths)

    def _drop_other_commits(self, paths: list[Path]) -> None:
        """`git checkout` leaves a later commit's folders behind. DVC's cache has them."""
        made = self.decisions()
        ours = {self.batches.place(number) for each in made for number in each.get("batches", ())}
        versions = (each[key] for each in made for key in ("version", "previous") if key in each)
        ours |= set(map(self.models.place, versions))
        ours |= {self.models.place(self.current() or 0)} if self.pointer.exists() else set()
        if strays := [path for path in paths if path not in ours and not path.with_suffix(".dvc").exists()]:
            with repository(self.project) as repo:
                for path in strays:
                    if is_cached(repo, path):
                        shutil.rmtree(path)
