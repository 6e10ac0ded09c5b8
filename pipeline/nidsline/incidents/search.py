"""Finding the incidents in files or on a pipe, with or without a model."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import polars as pl

from nidsline.data.clean import file_summary
from nidsline.datasets.sources import is_simulated
from nidsline.errors import UserError
from nidsline.features.ordering import LogWindows, in_time_order
from nidsline.features.windows import is_placed
from nidsline.formats.flows import flows_of, require_flows
from nidsline.incidents import store
from nidsline.incidents.alerts import alert_columns
from nidsline.incidents.feedback import Feedback, describe_rules
from nidsline.incidents.incident import Incident, busiest, iso
from nidsline.incidents.reasons import reason
from nidsline.incidents.signals import SEVERITIES
from nidsline.incidents.tracker import Tracker
from nidsline.lineage.steps import FILE
from nidsline.parallel import prefetch
from nidsline.project.folder import Project
from nidsline.reading.addresses import Network
from nidsline.reading.bundles import bundled
from nidsline.reading.hints import Hints
from nidsline.reading.sources import Source
from nidsline.reading.table import Table, tables
from nidsline.terminal import counted, listed, marked, say

if TYPE_CHECKING:
    from nidsline.model.scoring import Scorer
    from nidsline.model.trained import Model

OUT_OF_ORDER = "The records are far out of time order, so incidents may be missed. Give files instead."


@dataclass
class Search:
    sources: Sequence[Source]
    deployed: Callable[[], Model] | None = None
    project: Project | None = None  # which has the feedback, and remembers the incidents
    local: Sequence[Network] = ()
    hints: Hints = field(default_factory=Hints)
    progress: Callable[[int], None] = lambda records: None  # it may raise, to stop the search
    explain: bool = False  # whether the model's scores have evidence

    def __post_init__(self) -> None:
        self.model = self.deployed() if self.deployed else None
        self.simulated = any(map(is_simulated, {each.path.parent for each in self.sources if each.path}))
        experiment = self.model.name if self.model else None
        self.feedback = Feedback(self.project.feedback(experiment) if self.project else None, self.hints)
        self.zoned, self.severities = True, Counter[str]()
        self.scorer: Scorer | None = None

    @property
    def is_live(self) -> bool:
        return any(source.is_pipe for source in self.sources)

    def ranked(self) -> list[Incident]:
        """Of files. If they prove to be far out of order, they are read again and sorted."""
        for _ in self._track(prefetch(self._flows())):
            pass
        if self._windows.is_disordered:
            for _ in self._track(in_time_order(self._flows())):
                pass
        self._remember(incidents := self.tracker.ranked())
        self.severities = Counter(each.severity for each in incidents)
        return incidents

    def live(self) -> Iterator[list[Incident]]:
        """After each run of a pipe's records: the incidents that have opened or grown more serious."""
        written: dict[str, int] = {}
        warned = False
        for changed in self._track(self._flows()):
            if changed:
                current = self.tracker.ranked({each.host for each in changed})
                news = [each for each in current if int(each.level) > written.get(each.id, 0)]
                written |= {each.id: int(each.level) for each in news}
                self._remember([each for each in changed if each.id in written])
                yield news
            for closed in self.tracker.closed:
                written.pop(closed.id, None)
            self.tracker.closed.clear()
            if not warned and (warned := self._windows.is_disordered):
                say(OUT_OF_ORDER)
        self.severities = Counter(SEVERITIES[level] for level in written.values())

    def record(self, incident: Incident) -> dict[str, Any]:
        return {
            "id": incident.id,
            "severity": incident.severity,
            "score": incident.score,
            "kind": incident.kind,
            "host": incident.host,
            "peers": busiest(incident.peers),
            "ports": busiest(incident.ports),
            "first_seen": iso(incident.first, self.zoned),
            "last_seen": iso(incident.last, self.zoned),
            "flows": incident.flows,
            "reason": reason(incident),
            "model": self.model.id if self.model else None,
            "verdict": incident.verdict,
            "simulated": self.simulated or bool(self.model and self.model.simulated),
            "records": [{"file": flow["file"], "line": flow["line"]} for flow in incident.examples],
        }

    def summary(self) -> str:
        found = {
            name: self.severities[name] for name in reversed(SEVERITIES.values()) if self.severities[name]
        }
        count = f"{self.severities.total():,} incident{'' if self.severities.total() == 1 else 's'}"
        text = f"{marked(f'{self.records:,} records', simulated=self.simulated)}: {count}"
        text += f" ({counted(found)})." if found else "."
        if self.tracker.silenced:
            text += f" Feedback has silenced those of {listed(sorted(self.tracker.silenced), 3)}."
        model = self.model and marked(self.model.id, trained_on_simulated_data=self.model.simulated)
        return f"{model}: {text}" if model else text

    def warnings(self) -> list[str]:
        remarks = {
            "Passed over": listed(name for name in self._passed_over if not name.endswith(FILE)),
            "Unreadable records": counted(dict(self._errors.most_common()), 5),
            "Left out, for want of a time or an address": self._unplaced and f"{self._unplaced:,} records",
        }
        own = [f"{remark}: {found}." for remark, found in remarks.items() if found] + self._remarks[:5]
        if self.model and self.model.baseline is None:
            own.append(f"{self.model.id} has no baseline, so usual behaviour is listed too. Train it again.")
        return list(dict.fromkeys([*own, *(self.scorer.model_warnings() if self.scorer else ())]))

    def _remember(self, incidents: list[Incident]) -> None:
        if self.project and incidents:
            store.remember(self.project, {each.id: describe_rules(each, self.zoned) for each in incidents})

    def _track(self, runs: Iterable[pl.DataFrame]) -> Iterator[list[Incident]]:
        self.tracker, self._windows = Tracker(self.local, self.feedback), LogWindows()
        model = None
        for flows in runs:
            if self.model is not model and (model := self.model):
                self.tracker.use_baseline(model.baseline.peaks if model.baseline else None)
            yield self.tracker.add(flows.hstack(self._windows(flows)))

    def _flows(self) -> Iterator[pl.DataFrame]:
        self.records = self._unplaced = 0
        self._errors, self._passed_over, self._remarks = Counter[str](), list[str](), list[str]()
        for table, records, scores in self.runs():
            require_flows(table.name, table.format, table.columns)
            flows, damaged = flows_of(records, table.format), records["error"].drop_nulls()
            self.zoned &= not table.times.zone_unknown
            self.records += len(records)
            self._errors.update(dict(damaged.value_counts().rows()))
            self._unplaced += flows.select((~is_placed()).sum()).item() - len(damaged)
            self.progress(self.records)
            self.observe(records, scores)
            if self.scorer and scores is not None:
                self.model = self.scorer.model
                flows = flows.hstack(alert_columns(self.model, scores))
            yield flows
        if self._unplaced and self._unplaced + self._errors.total() == self.records:
            raise UserError("No record has a time that can be read, and both addresses. Check those columns.")

    def begin(self) -> None:
        """For a subclass: the records are about to be read, or read again."""

    def observe(self, records: pl.DataFrame, scores: pl.DataFrame | None) -> None:
        """For a subclass: each run of records, with the model's scores."""

    def runs(self) -> Iterator[tuple[Table, pl.DataFrame, pl.DataFrame | None]]:
        """Each run of records, with the model's scores."""
        if self.model:
            from nidsline.model import scoring

            self.scorer = scoring.Scorer(
                self.model, self.sources, self.explain, self.deployed, self.hints, True
            )
            self._passed_over, self._remarks = self.scorer.passed_over, self.scorer.remarks
        self.begin()
        if self.scorer:
            yield from self.scorer.runs()
            return
        table, sources = None, bundled(self.sources, self.hints) if self.sources[1:] else self.sources
        for table in tables(sources, self.hints, self._passed_over):
            yield from ((table, records, None) for records in table)
            self._remarks += file_summary(table).remarks(table.name)
        if table is None:
            raise UserError("No traffic files were found. Check the path.")
