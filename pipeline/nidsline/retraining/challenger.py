"""A challenger that has also learned from new batches, and its comparison with the deployed model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from nidsline import plugins
from nidsline.accounting import RowCounts, by_count
from nidsline.detectors.settings import restore_settings
from nidsline.errors import UserError
from nidsline.evaluation.drift import FEWEST_ROWS, SAMPLED_ROWS
from nidsline.files import remove
from nidsline.incidents.baseline import peaks_of
from nidsline.lineage.following import BATCH_ROWS
from nidsline.lineage.recording import content_digest, recording
from nidsline.lineage.steps import Lineage, RetrainStep
from nidsline.model import storage
from nidsline.model.fitting import fit
from nidsline.model.preparation import prepare
from nidsline.registry.folders import save_model
from nidsline.resampling.settings import Sampling
from nidsline.retraining import gate, rows
from nidsline.retraining.batches import Batches
from nidsline.retraining.policy import Policy
from nidsline.splitting.protocols import PARTS
from nidsline.splitting.split import read_split


class ChallengerRun:
    """The challenger has the current model's settings, so that the two differ only in their data."""

    def __init__(self, batches: Batches, accepted: Sequence[int], new: Sequence[int], policy: Policy) -> None:
        self.batches, self.numbers, self.policy = batches, [*accepted, *new], policy
        self.registry, self.project, self.steps = batches.registry, batches.registry.project, batches.steps
        self.current, self.trained, feedback = batches.model, self.steps.training, batches.feedback(max(new))
        self.split = [batches.preparation.relabelled(part, feedback) for part in self._fixed_split()]
        read = batches.rows(self.numbers)
        fresh = pl.concat((read[number] for number in new), how="diagonal")
        earlier = pl.concat([fresh.clear(), *(read[number] for number in accepted)], how="diagonal")
        self.assigned = rows.assign_parts(fresh, earlier, self.split, batches.preparation, policy.holdout)

    def parts(self) -> dict[str, int]:
        """How the new rows were assigned."""
        return dict(self.assigned.filter("new")["part"].value_counts().sort("part").rows())

    def measure_drift(self) -> dict[str, Any]:
        """`features` maps those that moved to their PSI, and is None if the rows are too few to tell."""
        new, encoder = self.assigned.filter("new"), self.current.features.encoder
        x = encoder.transform(new.sample(min(len(new), SAMPLED_ROWS), seed=0))
        moved = self.current.reference.drifted(x, encoder.outputs) if len(x) >= FEWEST_ROWS else None
        known = self.trained if isinstance(self.trained, RetrainStep) else self.steps.split
        attacks = by_count(Counter(dict(new["attack"].value_counts().rows())))
        unseen = {name: count for name, count in attacks.items() if name not in known.trained_attacks}
        return {"rows": len(new), "features": moved, "new_attacks": unseen}

    def train_challenger(self) -> None:
        preparation, name, sampling = self.batches.preparation, self.registry.experiment, self._sampling()
        stored = {key: value for key, value in self.trained.settings.items() if key != "recipe"}
        train, validation = rows.extended(self.split, self.assigned, preparation)
        self.step = RetrainStep(
            stage="retrain",
            name=name,
            settings=self.trained.settings,
            rows=self._rows(len(train)),
            sampling=sampling.model_dump() if sampling else None,
            trained_attacks=sorted(train["attack"].unique()),
        )
        settings, sampled_with = restore_settings(stored), sampling.plugins if sampling else []
        code = plugins.read([*settings.plugins, *sampled_with], self.project.root)
        code |= self.current.detector.task.code
        data = prepare(train, validation, preparation.features, preparation.splitting.scaling, sampling, code)
        data = replace(data, peaks=peaks_of([train, validation]))
        self.step.versions = plugins.versions(sampled_with, code)
        checkpoints = self.project.checkpoints(f"{name}.challenger")
        self.challenger, self.run = fit(name, data, settings, checkpoints, code)
        remove(checkpoints)

    def decide_promotion(self) -> dict[str, Any]:
        new = self._predictions(self.assigned.filter("held"), pl.col("part") == rows.COMPARED)
        in_review = self._predictions(self.assigned, pl.col("part") == rows.HELD_FOR_REVIEW)
        fixed = self.current.predictions(self.split[-1:]), self.challenger.predictions(self.split[-1:])
        taught = self.assigned.filter("new", part=pl.lit("train"))["attack"].unique().to_list()
        return gate.decide_promotion(new, fixed, taught, self.policy, in_review)

    def _predictions(self, stream: pl.DataFrame, wanted: pl.Expr) -> gate.Pair:
        """A forecaster is given the whole `stream`, which it needs unbroken."""
        chosen = stream.filter(wanted).select("file", "line", "held", "review")
        if not self.batches.preparation.sequential:
            stream = stream.filter(wanted | (pl.int_range(pl.len()) == 0))
        current, challenger = (
            model.predictions([stream]).join(chosen, on=["file", "line"], maintain_order="left")
            for model in (self.current, self.challenger)
        )
        return current, challenger

    def keep_challenger(self) -> dict[str, Any]:
        """Write it into the registry, not yet deployed. Returns its `version` and its id, as `model`."""
        to_split = Lineage(self.steps[: self.steps.index(self.steps.split) + 1])
        parents = [to_split, *(Lineage([self.batches.step(number)]) for number in self.numbers)]
        place = self.registry.next_place()
        with recording(self.project, place, self.step, parents, finish=storage.seal) as folder:
            save_model(self.challenger, self.run, self.step, folder)
            self.assigned.select("file", "line", "attack", "part").write_parquet(folder / BATCH_ROWS)
        return {"version": int(place.name), "model": self.challenger.id}

    def _rows(self, trained: int) -> RowCounts:
        """Of the split's and the batches' rows, those that are trained on, before any resampling."""
        counts = Counter(dict(zip(PARTS, map(len, self.split), strict=True)))
        for part, count in self.assigned["part"].value_counts().rows():
            counts[part.removeprefix("set aside: ")] += count
        counts["duplicate"] = counts.pop("train") - trained
        return RowCounts(kept=trained, excluded=counts)

    def _sampling(self) -> Sampling | None:
        resample = self.steps.find("resample")
        first = resample.settings if resample else None
        found = self.trained.sampling if isinstance(self.trained, RetrainStep) else first
        return Sampling(**{key: value for key, value in found.items() if key != "split"}) if found else None

    def _fixed_split(self) -> list[pl.DataFrame]:
        """The very rows that the current model was trained and tested on."""
        step, name = self.steps.split, self.registry.experiment
        if not (folder := self.project.split(step.name)).is_dir():
            raise UserError(f"{folder} is missing, and retraining starts from it. Run `dvc pull`.")
        if content_digest(folder) not in step.output.values():
            promote = "" if self.registry.current() is None else f", then `nids promote {name}`"
            raise UserError(
                f"The split '{step.name}' has changed since the current model was trained, which may have "
                f"seen its test rows. Run `nids train {name}`{promote}. The new files are kept until then."
            )
        return read_split(folder)
