"""The answer that the report opens with: the best detector for each set of test rows."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass

from nidsline.formats import BENIGN
from nidsline.lineage.steps import SplitStep
from nidsline.report.experiment import about, scored
from nidsline.report.results import ExperimentResult, Results
from nidsline.report.tables import Cell, ReportTable, tags
from nidsline.report.wording import SCORES, assignments, percent, plural
from nidsline.splitting.settings import Splitting

SAME_TEST_ROWS = {"dataset", "scaling", "validation_size", "drop_duplicates"}  # whatever these are
MISSES_NAMED = 3


@dataclass(frozen=True)
class Leaderboard:
    """Experiments with the same test rows and classes, which alone can be ranked. The best comes first."""

    ranked: list[ExperimentResult]

    @property
    def best(self) -> ExperimentResult:
        return self.ranked[0]

    @property
    def split(self) -> SplitStep:
        return self.best.lineage.split

    @property
    def subset(self) -> str:
        """What sets these test rows apart from others of the dataset and protocol."""
        usual, ignored = Splitting.model_validate({}).model_dump(), {"protocol", *SAME_TEST_ROWS}
        settings = self.split.settings.items()
        return assignments({k: v for k, v in settings if k not in ignored and v != usual.get(k)})

    @property
    def misses(self) -> str:
        attacks = self.best.attacks
        missed = [attack for attack in attacks if attack["alerts"] < attack["rows"]]
        if not attacks:
            return "Unknown, as no test row is an attack."
        rows = plural(sum(attack["rows"] for attack in attacks), "attack row")
        if not missed:
            return f"None of the {rows}."
        named = (
            f"{a['attack']} ({a['rows'] - a['alerts']:,} of {a['rows']:,}"
            f"{'' if a['seen_in_training'] else ', unseen in training'})"
            for a in missed[:MISSES_NAMED]
        )
        total = sum(attack["rows"] - attack["alerts"] for attack in missed)
        lead = ", above all" if missed[MISSES_NAMED:] else ":"
        return f"{total:,} of {rows}{lead} {', '.join(named)}."

    @property
    def cost(self) -> str:
        benign = self.best.details["confusion"][0]
        if not sum(benign):
            return "Unknown, as no test row is benign."
        alarms, high = sum(benign[1:]), self.best.details["intervals"]["false_positive_rate"][1]
        return (
            f"{plural(alarms, 'false alarm')} on {plural(sum(benign), 'benign row')}. "
            f"That is {alarms / sum(benign) * 1e6:,.0f} per million, and could be {high * 1e6:,.0f}."
        )

    @property
    def weakest(self) -> str:
        classes = {n: c for n, c in self.best.metrics["classes"].items() if c["support"] and n != BENIGN}
        if len(classes) < 2:
            return ""
        name, scores = min(classes.items(), key=lambda item: item[1]["recall"])
        return f"{name}: a recall of {percent(scores['recall'])}% on {plural(scores['support'], 'row')}."

    @property
    def warnings(self) -> list[str]:
        findings = self.best.details.get("audit", {}).get("findings", ())
        return [finding["title"].lower() for finding in findings if finding["warning"]]

    @property
    def rivals(self) -> list[ExperimentResult]:
        """Those that score within the best one's interval."""
        low = self.best.details["intervals"]["macro_f1"][0]
        return [other for other in self.ranked[1:] if other.metrics["macro_f1"] >= low and not other.stale]

    def method(self, experiment: ExperimentResult) -> str:
        """With the settings in which it departs from most others of its method here."""
        own = experiment.lineage.training.settings
        kin = [each.lineage.training.settings for each in self.ranked if each.method == experiment.method]
        counts = {key: Counter(repr(each.get(key)) for each in kin) for key in own}
        rare = {key: own[key] for key in own if 2 * counts[key][repr(own[key])] <= len(kin)}
        shown = {"recipe": rare["recipe"]} if "recipe" in rare else rare
        return f"{experiment.method} ({assignments(shown)})" if shown else experiment.method

    @property
    def table(self) -> ReportTable:
        split = min(each.lineage.split.name for each in self.ranked)
        header = ["Experiment", "Method", *SCORES.values()]
        table = ReportTable(f"ranking-{split}", "Ranking", header, about(self.best), self.best.simulated, 2)
        for each in self.ranked:
            scores = (scored(each.metrics, each.details["intervals"], key) for key in SCORES)
            table.add(
                Cell(each.name, link=each.page, tags=tags(stale=each.stale)), self.method(each), *scores
            )
        return table


def leaderboards(results: Results) -> list[Leaderboard]:
    """Real data first. A stale experiment ranks below every fresh one."""
    groups = defaultdict(list)
    for experiment in results.finished:
        split = experiment.lineage.split
        settings = {key: value for key, value in split.settings.items() if key not in SAME_TEST_ROWS}
        rows = json.dumps([split.inputs, settings], sort_keys=True)
        groups[experiment.simulated, split.settings["dataset"], rows].append(experiment)
    return [
        Leaderboard(sorted(group, key=lambda each: (each.stale, -each.metrics["macro_f1"], each.name)))
        for _, group in sorted(groups.items(), key=lambda item: (*item[0][:2], -len(item[1])))
    ]
