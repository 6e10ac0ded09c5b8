"""The answer that the report opens with: the best detector for each set of test rows."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from nidsline.experiments.plans import free_name
from nidsline.formats import BENIGN
from nidsline.lineage.steps import SplitStep
from nidsline.report.experiment import LARGE_CLASSES_NOTE, about, headline, titles, validated
from nidsline.report.results import ExperimentResult, Json, Results
from nidsline.report.tables import Cell, ReportTable, tags
from nidsline.report.wording import SCORES, assignments, extent, percent, plural
from nidsline.splitting.settings import SAME_TEST_ROWS, Splitting

MISSES_NAMED = 3


@dataclass(frozen=True)
class Leaderboard:
    """Experiments with the same test rows and classes, which alone can be ranked.

    The best on validation rows comes first.
    """

    name: str  # that of its split, unless another has taken it
    ranked: list[ExperimentResult]

    @property
    def best(self) -> ExperimentResult:
        return self.ranked[0]

    @property
    def split(self) -> SplitStep:
        return self.best.lineage.split

    @property
    def tags(self) -> tuple[str, ...]:
        best = self.best
        return tags(simulated=best.simulated, excerpt="excerpt" in extent(best.lineage), stale=best.stale)

    @property
    def subset(self) -> str:
        """What sets these test rows apart from others of the dataset and protocol."""
        usual, ignored = Splitting.model_validate({}).model_dump(), {"protocol", *SAME_TEST_ROWS}
        settings = self.split.settings.items()
        return assignments({k: v for k, v in settings if k not in ignored and v != usual.get(k)})

    @property
    def worst_miss(self) -> Json | None:
        """The attack type with the most rows that raised no alert."""
        return next((attack for attack in self.best.attacks if attack["alerts"] < attack["rows"]), None)

    @property
    def benign(self) -> tuple[int, int]:
        """The false alarms, and the benign test rows."""
        verdicts = self.best.details["confusion"][0]
        return sum(verdicts[1:]), sum(verdicts)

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
        alarms, rows = self.benign
        if not rows:
            return "Unknown, as no test row is benign."
        high = self.best.details["intervals"]["false_positive_rate"][1]
        return (
            f"{plural(alarms, 'false alarm')} on {plural(rows, 'benign row')}. "
            f"That is {alarms / rows * 1e6:,.0f} per million, and could be {high * 1e6:,.0f}."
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
        """Those whose test score is within or above the best one's interval, laid around its mean."""
        best = self.best
        margin = best.metrics["macro_f1"] - best.details["intervals"]["macro_f1"][0]
        low = best.summary.scores["macro_f1"] - margin
        return [each for each in self.ranked[1:] if each.summary.scores["macro_f1"] >= low and not each.stale]

    @property
    def chosen_on_test_rows(self) -> bool:
        return len(self.ranked) > 1 and self.best.summary.validation.macro_f1 is None

    def method(self, experiment: ExperimentResult) -> str:
        """With the settings in which it departs from most others of its method here."""
        own, kin = experiment.lineage.training.settings, self._methods[experiment.method]
        rare = {
            key: own[key] for key in own if 2 * self._settings[experiment.method, key, repr(own[key])] <= kin
        }
        shown = {"recipe": rare["recipe"]} if "recipe" in rare else rare
        return f"{experiment.method} ({assignments(shown)})" if shown else experiment.method

    @cached_property
    def _methods(self) -> Counter[str]:
        return Counter(each.method for each in self.ranked)

    @cached_property
    def _settings(self) -> Counter[tuple[str, str, str]]:
        return Counter(
            (each.method, key, repr(value))
            for each in self.ranked
            for key, value in each.lineage.training.settings.items()
        )

    @cached_property
    def table(self) -> ReportTable:
        summaries = [each.summary for each in self.ranked]
        scores, repeated = titles(*summaries), any(each.runs for each in summaries)
        words = ["Experiment", "Method", *(["Runs"] if repeated else [])]
        header = [*words, "Validation macro-F1 (%)", *scores.values()]
        table = ReportTable(
            f"ranking-{self.name}", "Ranking", header, about(self.best), self.best.simulated, len(words)
        )
        for each in self.ranked:
            name = Cell(each.name, link=each.page, tags=tags(stale=each.stale))
            runs = [each.summary.runs or "1"] if repeated else []
            table.add(
                name, self.method(each), *runs, validated(each), *(headline(each, key) for key in scores)
            )
        table.notes.append("Ranked by validation macro-F1. The other columns are test scores.")
        if any(each.validation.macro_f1 is None for each in summaries):
            table.notes.append("Those without a validation score come last, by test macro-F1.")
        if repeated:
            table.pair = ("%", "interval or ±")
            table.notes.append(
                "± is the standard deviation of the runs. Folds and splits test on other rows too."
            )
        if scores.keys() != SCORES.keys():
            table.notes.append(LARGE_CLASSES_NOTE)
        return table


def leaderboards(results: Results) -> list[Leaderboard]:
    """Real data first, then fresh results. A stale experiment ranks below every fresh one."""
    groups = defaultdict(list)
    for experiment in results.finished:
        split = experiment.lineage.split
        settings = {key: value for key, value in split.settings.items() if key not in SAME_TEST_ROWS}
        rows = json.dumps([split.inputs, settings], sort_keys=True)
        groups[experiment.simulated, split.settings["dataset"], rows].append(experiment)
    rankings = (sorted(group, key=_rank) for group in groups.values())
    named: dict[str, Leaderboard] = {}
    for ranked in sorted(rankings, key=_precedence):
        stale = ranked[0].stale
        stem = min(each.lineage.split.name for each in ranked if each.stale == stale)
        name = free_name(f"{stem}-stale" if stale else stem, named)
        named[name] = Leaderboard(name, ranked)
    return list(named.values())


def _rank(experiment: ExperimentResult) -> tuple[bool, tuple[bool, float], str]:
    return experiment.stale, experiment.summary.rank, experiment.name


def _precedence(ranked: list[ExperimentResult]) -> tuple[bool, bool, str, bool, int, str]:
    """A random split flatters, so it speaks for its dataset only if no other does."""
    best, split = ranked[0], ranked[0].lineage.split
    shuffled = split.settings["protocol"] == "random"
    return best.simulated, best.stale, split.settings["dataset"], shuffled, -len(ranked), split.name
