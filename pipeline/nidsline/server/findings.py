"""All that the page shows of an upload, from one pass over it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from nidsline.formats.flows import has_flows
from nidsline.incidents.details import details
from nidsline.incidents.incident import Incident
from nidsline.incidents.search import Search
from nidsline.model.scoring import Scorer
from nidsline.model.trained import Model
from nidsline.project.folder import Project
from nidsline.reading.addresses import Network
from nidsline.reading.hints import Hints
from nidsline.reading.sources import Source
from nidsline.reading.table import open_tables
from nidsline.server.uploads import Progress
from nidsline.server.view import ScoreView

EXPLAINED = pl.Schema({"file": pl.String, "line": pl.Int64, "evidence": pl.String})
EXPLAINED_PER_HOST = 200  # in each run of records


@dataclass(frozen=True)
class Site:
    """What `nids serve` was told."""

    name: str | None = None  # the model's, as it was given
    project: Project | None = None
    local: Sequence[Network] = ()
    hints: Hints = field(default_factory=Hints)


def shows_hosts(model: Model, sources: list[Source], site: Site) -> bool:
    """By the files' headers."""
    hints = replace(site.hints, expected=model.features.format)
    return all(has_flows(each.format, each.columns) for each in open_tables(sources, hints, [], []))


def scored(scorer: Scorer, progress: Progress) -> Iterator[pl.DataFrame]:
    for frame in scorer:
        progress(scorer.records)
        yield frame


def find_scores(model: Model, sources: list[Source], site: Site, progress: Progress) -> dict[str, Any]:
    view, files = ScoreView(Scorer(model, sources, True, hints=site.hints)), Counter[str]()
    for frame in scored(view.scorer, progress):
        view.add(frame)
        files.update(_by_file(frame))
    scores = view.result()
    shared = {name: scores[name] for name in ("summary", "warnings", "records")}
    return shared | {"files": dict(files), "incidents": None, "scores": scores}


def find_incidents(
    model: Model | None, sources: list[Source], site: Site, progress: Progress
) -> dict[str, Any]:
    deployed = (lambda: model) if model else None
    search = _ViewedSearch(sources, deployed, site.project, site.local, site.hints, progress, True)
    incidents = [search.detailed(each) for each in search.ranked()]
    return {
        "summary": search.summary(),
        "warnings": search.warnings(),
        "records": search.records,
        "files": dict(search.files),
        "incidents": incidents,
        "scores": search.view.result() if model else None,
    }


class _ViewedSearch(Search):
    """Also keeps a view of the model's scores, and the evidence of its alerts."""

    def detailed(self, incident: Incident) -> dict[str, Any]:
        explained = self._explained.filter(pl.col("line").is_in([each["line"] for each in incident.examples]))
        return self.record(incident) | {"details": details(incident, self.zoned, explained)}

    def begin(self) -> None:
        self.files, self._explained = Counter[str](), EXPLAINED.to_frame()
        if self.scorer:
            self.view = ScoreView(self.scorer)

    def observe(self, records: pl.DataFrame, scores: pl.DataFrame | None) -> None:
        self.files.update(_by_file(records))
        if scores is not None:
            self.view.add(scores)
            early = pl.int_range(pl.len()).over("src_ip") < EXPLAINED_PER_HOST
            explained = scores.drop_nulls("evidence").filter(early).select(EXPLAINED.names())
            self._explained.vstack(explained, in_place=True)


def _by_file(records: pl.DataFrame) -> dict[str, int]:
    return dict(records.group_by("file", maintain_order=True).len().rows())
