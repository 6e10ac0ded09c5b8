"""The page of a tuning: its trials, and which settings mattered."""

from fractions import Fraction
from typing import Any

from nidsline.lineage.steps import TuneStep
from nidsline.report.results import ExperimentResult, Results, TuningResult
from nidsline.report.tables import Cell, ReportTable, filled, tags
from nidsline.report.wording import percent, plural, setting
from nidsline.terminal import marked


def content(tuning: TuningResult, results: Results) -> dict[str, Any]:
    found = tuning.found
    about = (
        f"{plural(len(found['trials']), 'trial')} of {marked(tuning.experiment, stale=tuning.stale)}, "
        f"scored by {found['objective']} on {plural(found['validation_rows'], 'validation row')}."
    )
    return {
        "about": about,
        "tables": filled((_settings(tuning), _trials(tuning)), about, found["simulated"]),
        "tuned": [each for each in results.finished if _chose(tuning, each)],
    }


def related(experiment: ExperimentResult, results: Results) -> dict[str, str]:
    """The pages of the tuning that chose its settings, and of its own, by what to call them."""
    return {
        f"The trials of {each.experiment}": each.page
        for each in results.tunings
        if each.experiment == experiment.name or _chose(each, experiment)
    }


def _chose(tuning: TuningResult, experiment: ExperimentResult) -> bool:
    training = experiment.lineage.training
    return training.tuned_from == tuning.experiment and TuneStep(**tuning.found["step"]).chose(training)


def _settings(tuning: TuningResult) -> ReportTable:
    found, header = tuning.found, ["Setting", "Tried", "Its own", "Best", "Importance (%)"]
    table = ReportTable("settings", "Which settings mattered", header, words=4)
    space, importance = found["step"]["settings"]["space"], found["importance"]
    for key in sorted(space, key=lambda key: -importance.get(key, -1)):
        values = (_value(each, key) for each in (found["trials"][0]["settings"], found["best"]))
        share = Cell(percent(importance.get(key)), bar=importance.get(key, 0), faint=key not in importance)
        table.add(key, _tried(space[key]), *values, share)
    return table


def _trials(tuning: TuningResult) -> ReportTable:
    found, keys = tuning.found, list(tuning.found["step"]["settings"]["space"])
    table = ReportTable("trials", "Trials", ["Trial", "Score (%)", "Share of a full fit", *keys])
    for trial in sorted(found["trials"], key=lambda each: (-each["budget"], -(each["score"] or 0))):
        number, failed = trial["number"], trial["state"] == "failed"
        states = tags(best=number == found["best_trial"], its_own=not number, failed=failed)
        table.add(
            Cell(number, tags=states, notes=(trial["error"],) if failed else ()),
            Cell(percent(trial["score"]), faint=trial["state"] != "complete"),
            str(Fraction(trial["budget"])),
            *(_value(trial["settings"], key) for key in keys),
        )
    return table


def _tried(values: dict[str, Any] | list[Any]) -> str:
    if isinstance(values, list):
        return ", ".join(map(setting, values))
    return marked(f"{values['low']:g} to {values['high']:g}", log=values["log"])


def _value(settings: dict[str, Any], key: str) -> str:
    return setting(settings[key]) if key in settings else "default"
