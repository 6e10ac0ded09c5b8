"""A retraining from start to end. Each step leaves the project whole, so a killed run is simply run again."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.lineage.steps import FILE, BatchStep, CleanStep, DataStep, Lineage
from nidsline.project.git import keep_out_of_git
from nidsline.registry.registry import HELD_ROWS, REVIEW, Decision, Registry
from nidsline.retraining.inbox import Arrival, arrivals
from nidsline.retraining.policy import Policy
from nidsline.terminal import say

if TYPE_CHECKING:
    from nidsline.retraining.batches import Batches

# A batch's state, by the outcome of the last decision about it.
ACCEPTED = ("promoted", "kept")
WAITING = ("waiting", "reconsidered")
QUARANTINED = ("quarantined", "rolled back")


@dataclass(frozen=True)
class Retraining:
    registry: Registry
    inbox: Path
    policy: Policy

    def due(self) -> bool:
        """Whether there is work. If there is none, this reports the files that are passed over."""
        with self.registry.changing():
            new, passed_over = self._sort_inbox()
            if new or self._undecided() or self._has_new_feedback():
                return True
        _report(passed_over)
        return False

    def run(self, step: Callable[[Callable[[], Any]], Any] = lambda work: work()) -> Decision | None:
        """The decision, or None if there was nothing to decide. A flow passes a `step` that makes tasks."""
        with self.registry.changing():
            if self._has_new_feedback():
                step(self.apply_feedback)
            step(self.receive_files)
            if not (new := self._undecided()):
                return None
            from nidsline.retraining.challenger import ChallengerRun

            steps = self._steps()
            challenge = ChallengerRun(self._open_batches(), self._batches(*ACCEPTED), new, self.policy)
            arrived = [self._batch(number) for number in new]
            in_review = [batch for batch in arrived if batch.rows.excluded[HELD_ROWS]]
            facts = {
                "batches": new,
                "files": [batch.file for batch in arrived],
                "simulated": any(each.simulated for each in (*steps, *arrived)),
                "current": challenge.current.id,
                "policy": asdict(self.policy),
                "rows": challenge.parts(),
                "review": [f"{path}/{REVIEW}" for batch in in_review for path in batch.output],
                "held_earlier": self._with_held_rows(*ACCEPTED, *QUARANTINED),
                "drift": step(challenge.measure_drift),
            }
            if (compared := facts["rows"].get("judged", 0)) < self.policy.min_rows:
                reason = f"{compared:,} rows can be compared on, and {self.policy.min_rows:,} are needed"
                return self.registry.decide("waiting", reasons=[reason], **facts)
            step(challenge.train_challenger)
            facts |= step(challenge.decide_promotion)
            if facts["outcome"] == "promoted":
                facts |= step(challenge.keep_challenger)
            return self.registry.decide(**facts)

    def receive_files(self) -> None:
        new, passed_over = self._sort_inbox()
        _report(passed_over)
        batches = self._open_batches(new)
        for arrival in new:
            try:
                batch = batches.receive(arrival, self.policy)
            except UserError as error:
                _report({arrival.name: str(error)})
                facts = {"files": [arrival.name], "sha256": arrival.sha256, "reasons": [str(error)]}
                self.registry.decide("skipped", **facts, **self._labelling())
            else:
                _announce(batch)

    def apply_feedback(self) -> None:
        """Label the earlier batches again, where a new verdict has a say in them."""
        digest, numbers = self._feedback(), self._batches(*ACCEPTED, *WAITING, *QUARANTINED)
        changed = list(filter(self._open_batches().has_new_verdicts, numbers))
        self._relabel(changed)
        self.registry.decide(
            "feedback", sha256=digest, reasons=[f"it changed {len(changed)} of {len(numbers)} batches"]
        )

    def _has_new_feedback(self) -> bool:
        applied = [each["sha256"] for each in self.registry.decisions() if each["outcome"] == "feedback"]
        return bool(self.registry.batches.numbers()) and self._feedback() != [None, *applied][-1]

    def _feedback(self) -> str | None:
        path = self.registry.project.feedback(self.registry.experiment)
        return file_digest(path) if path.is_file() else None

    def reconsider(self) -> None:
        """Take up the quarantined batches, the held rows and the skipped files again."""
        with self.registry.changing():
            self.registry.decide("reconsidered", batches=self._batches(*QUARANTINED), reasons=["on request"])
            self._relabel(self._with_held_rows(*ACCEPTED, *WAITING))

    def _with_held_rows(self, *outcomes: str) -> list[int]:
        return [n for n in self._batches(*outcomes) if (self.registry.batches[n] / REVIEW).exists()]

    def _relabel(self, numbers: Sequence[int]) -> None:
        """A batch never changes, so a new one takes its place."""
        batches = self._open_batches()
        for number in numbers:
            old = self._batch(number)
            arrival = Arrival(old.file, self.registry.batches[number] / old.file, old.sha256)
            _announce(new := batches.receive(arrival, self.policy, number))
            self.registry.decide(
                "relabelled", batches=[number], files=[old.file], reasons=[f"as batch {new.name}"]
            )

    def _labelling(self) -> dict[str, str | None]:
        """A skipped file is read again when this changes."""
        table = self.policy.label_table
        suites = self.registry.project.suites(*(data.name for data in self._steps().all(DataStep)))
        checks = " ".join(map(file_digest, suites)) or None
        return {
            "label_all": self.policy.label_all,
            "label_table": table and file_digest(Path(table)),
            "suites": checks,
            "feedback": self._feedback(),
        }

    def _open_batches(self, arriving: Sequence[Arrival] = ()) -> Batches:
        from nidsline.retraining.batches import Batches  # slow to import, and most runs find nothing new

        return Batches(self.registry, self._steps(), arriving)

    def _batch(self, number: int) -> BatchStep:
        return Lineage.read(self.registry.batches[number]).latest(BatchStep)

    def _steps(self) -> Lineage:
        return Lineage.read(self.registry.deployed())

    def _batches(self, *outcomes: str) -> list[int]:
        """Those whose latest decision is one of `outcomes`."""
        latest = dict.fromkeys(self.registry.batches.numbers(), "waiting")
        latest |= {n: each["outcome"] for each in self.registry.decisions() for n in each.get("batches", ())}
        return [number for number, outcome in latest.items() if outcome in outcomes]

    def _undecided(self) -> list[int]:
        """The waiting batches, unless the same ones have been found too few under the same policy."""
        waiting = self._batches(*WAITING)
        last = next((each for each in reversed(self.registry.decisions()) if "batches" in each), {})
        return [] if (last.get("batches"), last.get("policy")) == (waiting, asdict(self.policy)) else waiting

    def _sort_inbox(self) -> tuple[list[Arrival], dict[str, str]]:
        """The new files, and why others that are not batches are passed over."""
        if self.registry.batches.folder.is_relative_to(self.inbox.resolve()):
            raise UserError(f"The inbox {self.inbox} holds the project's own files. Give another folder.")
        keep_out_of_git(self.registry.project, [self.inbox])
        refused: dict[str, str] = {}
        labelling = self._labelling()
        for decision in self.registry.decisions():
            if decision["outcome"] == "reconsidered":
                refused.clear()
            elif decision["outcome"] == "skipped" and all(decision.get(k) == v for k, v in labelling.items()):
                refused[decision["sha256"]] = decision["reasons"][0]
        for step in self._steps().all(CleanStep):
            refused |= dict.fromkeys(step.inputs.values(), f"it is in the dataset '{step.name}' already")
        batches = map(self._batch, self.registry.batches.numbers())
        received = {digest for batch in batches for digest in (batch.sha256, batch.content_sha256)}
        found, passed_over = arrivals(self.inbox)
        new: dict[str, Arrival] = {}
        for arrival in found:
            if arrival.sha256 in (*received, labelling["label_table"]) or arrival.path.name == FILE:
                continue
            if reason := refused.get(arrival.sha256) or refused.get(arrival.content):
                passed_over[arrival.name] = reason
            elif arrival.content not in received:
                new.setdefault(arrival.content, arrival)
        return list(new.values()), passed_over


def _announce(batch: BatchStep) -> None:
    say(f"{batch.file} is batch {batch.name}: {batch.rows}")


def _report(passed_over: dict[str, str]) -> None:
    for name, reason in passed_over.items():
        say(f"Skipped {name}: {reason.removeprefix(f'{name}: ')}")
