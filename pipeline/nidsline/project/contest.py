"""One contest between the model in service and a challenger that has also learned from new batches."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl

from nidsline.accounting import Rows
from nidsline.data import parts
from nidsline.detectors.settings import settings_type
from nidsline.digests import combined, digests
from nidsline.errors import UserError
from nidsline.files import finished_folder, remove, write_json
from nidsline.model import storage
from nidsline.model.fitting import fit, prepare
from nidsline.project import lineage
from nidsline.project.batches import Batches
from nidsline.project.folder import PACKAGE
from nidsline.project.following import BATCH_ROWS
from nidsline.project.settings import code_of
from nidsline.resampling.settings import Sampling
from nidsline.retraining import gate, rows
from nidsline.retraining.drift import drift
from nidsline.retraining.policy import Policy
from nidsline.splitting.protocols import PARTS


class Contest:
    """The challenger has the current model's settings, so that the two differ only in their data."""

    def __init__(self, batches: Batches, accepted: Sequence[int], new: Sequence[int], policy: Policy) -> None:
        self.batches, self.numbers, self.policy = batches, [*accepted, *new], policy
        self.registry, self.project, self.steps = batches.registry, batches.registry.project, batches.steps
        self.split = self._frozen_split()
        self.current = batches.model
        fresh = pl.concat(map(batches.rows, new), how="diagonal")
        earlier = pl.concat([fresh.clear(), *map(batches.rows, accepted)], how="diagonal")
        self.dealt = rows.deal(fresh, earlier, self.split, batches.shape, policy.holdout)

    def parts(self) -> dict[str, int]:
        """How the new rows were dealt."""
        return dict(self.dealt.filter("new")["part"].value_counts().sort("part").rows())

    def measure_drift(self) -> dict[str, Any]:
        trained = lineage.latest(self.steps, "split", "retrain")["trained_attacks"]
        return drift(self.current, self.dealt.filter("new"), trained)

    def train_challenger(self) -> None:
        shape, name = self.batches.shape, self.registry.experiment
        stored = {key: value for key, value in self.steps[-1]["settings"].items() if key != "recipe"}
        self.settings = settings_type(stored["model"])(**stored)
        self.sampling = self._sampling()
        train, validation = rows.extended(self.split, self.dealt, shape)
        self.train_rows, self.trained_attacks = len(train), sorted(train["attack"].unique())
        data = prepare(
            train, validation, shape.format, shape.features, shape.splitting.scaling, self.sampling
        )
        checkpoints = self.project.checkpoints(f"{name}.challenger")
        self.challenger, self.run = fit(
            name, data, self.settings, checkpoints, self.current.detector.task.code
        )
        remove(checkpoints)

    def judge(self) -> dict[str, Any]:
        new = self._predictions(self.dealt.filter("held"), pl.col("part") == rows.JUDGED)
        in_review = self._predictions(self.dealt, pl.col("part") == rows.HELD_FOR_REVIEW)
        frozen = self.current.predictions(self.split[-1:]), self.challenger.predictions(self.split[-1:])
        taught = self.dealt.filter("new", part=pl.lit("train"))["attack"].unique().to_list()
        return gate.judge(new, frozen, taught, self.policy, in_review)

    def _predictions(self, stream: pl.DataFrame, wanted: pl.Expr) -> gate.Pair:
        """A forecaster is given the whole `stream`, which it needs unbroken."""
        chosen = stream.filter(wanted).select("file", "line", "held", "review")
        scored = (
            stream if self.batches.shape.sequential else stream.filter(wanted | (pl.int_range(pl.len()) == 0))
        )
        current, challenger = (
            model.predictions([scored]).join(chosen, on=["file", "line"], maintain_order="left")
            for model in (self.current, self.challenger)
        )
        return current, challenger

    def keep_challenger(self) -> dict[str, Any]:
        """Write it into the registry, not yet in service. Returns its `version` and its id, as `model`."""
        split = lineage.latest(self.steps, "split")
        parents = [self.steps[: self.steps.index(split) + 1], *([self.batches.step(n)] for n in self.numbers)]
        earlier, step = lineage.begin("train", self.registry.experiment, self.steps[-1]["settings"], parents)
        if code := self.challenger.detector.task.code:
            step["inputs"][code_of(self.settings)] = hashlib.sha256(code).hexdigest()
        step["code"]["retraining"] = combined(digests(PACKAGE / "retraining"))
        self.challenger.simulated = step["simulated"]
        with finished_folder(place := self.registry.next_place()) as folder:
            storage.save(self.challenger, folder)
            write_json(folder / "run.json", self.run)
            self.dealt.select("file", "line", "attack", "part").write_parquet(folder / BATCH_ROWS)
            step |= {
                "stage": "retrain",
                "model": self.challenger.id,
                "sampling": self.sampling and self.sampling.model_dump(),
                "rows": self._rows().record(),
                "trained_attacks": self.trained_attacks,
                "output": {place.relative_to(self.project.root).as_posix(): lineage.content_digest(folder)},
                "versions": lineage.versions(),
            }
            write_json(folder / lineage.FILE, [*earlier, step])
            storage.seal(folder)
        return {"version": int(place.name), "model": self.challenger.id}

    def _rows(self) -> Rows:
        """Of the split's and the batches' rows, those that are trained on, before any resampling."""
        counts = Counter(dict(zip(PARTS, map(len, self.split), strict=True)))
        counts.update(
            {part.removeprefix("set aside: "): n for part, n in self.dealt["part"].value_counts().rows()}
        )
        counts["duplicate"] = counts.pop("train") - self.train_rows
        return Rows(self.train_rows, counts)

    def _sampling(self) -> Sampling | None:
        found = self.steps[-1].get("sampling")
        found = next((step["settings"] for step in self.steps if step["stage"] == "resample"), found)
        return Sampling(**{key: value for key, value in found.items() if key != "split"}) if found else None

    def _frozen_split(self) -> list[pl.DataFrame]:
        """The very rows that the current model was trained and tested on."""
        step, name = lineage.latest(self.steps, "split"), self.registry.experiment
        folder = self.project.split(step["name"])
        if not folder.is_dir():
            raise UserError(f"{folder} is missing, and retraining starts from it. Run `dvc pull`.")
        if lineage.content_digest(folder) not in step["output"].values():
            promote = f", then `nids promote {name}`" * (self.registry.current() is not None)
            raise UserError(
                f"The split '{step['name']}' has changed since the current model was trained, which may have "
                f"seen its test rows. Run `nids train {name}`{promote}. The new files are kept until then."
            )
        return [parts.scan(folder / part).collect(engine="in-memory") for part in PARTS]
