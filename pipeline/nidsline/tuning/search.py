"""Optuna's TPE proposes the trials, and successive halving gives the better ones more of a full fit.

Trials are proposed in batches of a fixed size, and pruned only when all have been scored at a budget. So the
result depends neither on how many fits run at once nor on which ends first, and a rerun asks for the same
fits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import optuna

from nidsline.errors import UserError
from nidsline.project.settings import Range, Space, Tuning

BUDGETS = (1 / 16, 1 / 4, 1.0)  # as shares of a full fit
REDUCTION = 3  # one trial in this many goes on to the next budget
RANDOM_TRIALS = 10
FEWEST_TO_EXPLAIN = 4
DIGITS = 3


@dataclass
class Trial:
    number: int
    settings: dict[str, Any]
    scores: dict[float, float] = field(default_factory=dict)  # by budget
    error: str = ""

    @property
    def budget(self) -> float:
        return max(self.scores, default=0.0)

    @property
    def score(self) -> float | None:
        return None if self.error else self.scores[self.budget]

    def dump(self) -> dict[str, Any]:
        state = "failed" if self.error else "complete" if self.budget == 1 else "pruned"
        found = {"number": self.number, "settings": self.settings, "score": self.score}
        return found | {"state": state, "budget": self.budget} | ({"error": self.error} if self.error else {})


# Gives each trial its score at a budget, or its error.
type Evaluate = Callable[[Sequence[Trial], float], None]


@dataclass(frozen=True)
class Outcome:
    trials: list[Trial]
    importance: dict[str, float]

    @property
    def best(self) -> Trial:
        return _ranked(self.trials)[0]


def search(space: Space, own: dict[str, Any], tuning: Tuning, evaluate: Evaluate) -> Outcome:
    """Trial 0 has the experiment's `own` values, and is never pruned."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=tuning.seed, n_startup_trials=RANDOM_TRIALS, constant_liar=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    budgets, trials = BUDGETS if tuning.prune else BUDGETS[-1:], [first := Trial(0, own)]
    while left := tuning.trials - len(trials):
        asked = [study.ask() for _ in range(min(tuning.batch, left))]
        batch = [Trial(each.number + 1, suggest(each, space)) for each in asked]
        evaluate(batch, budgets[0])
        for each, trial in zip(asked, batch, strict=True):
            study.tell(each, trial.score, optuna.trial.TrialState.FAIL if trial.error else None)
        trials += batch
    kept = _ranked(trials[1:])
    if trials[1:] and not kept:
        raise UserError(f"Every trial of the search space failed, the first with: {trials[1].error}")
    for budget in budgets[1:]:
        kept = _ranked(kept)[: max(round(len(kept) / REDUCTION), 1)]
        evaluate([first, *kept] if budget == 1 else kept, budget)
    if not tuning.prune:
        evaluate([first], 1.0)
    if first.error:
        raise UserError(first.error)
    while (leader := _ranked(trials)[0]).budget < 1:  # it was pruned, yet no full fit has done better
        evaluate([leader], budgets[budgets.index(leader.budget) + 1])
    return Outcome(trials, _importance(study, space))


def suggest(trial: optuna.Trial, space: Space) -> dict[str, Any]:
    return {key: _suggest(trial, key, values) for key, values in sorted(space.items())}


def _suggest(trial: optuna.Trial, key: str, values: Range | list[Any]) -> Any:
    if not isinstance(values, Range):  # by position, as Optuna takes no list or mapping for a choice
        return values[trial.suggest_categorical(key, range(len(values)))]
    low, high = values.low, values.high
    if isinstance(low, int) and isinstance(high, int):
        return trial.suggest_int(key, low, high, log=values.log)
    rounded = float(f"{trial.suggest_float(key, low, high, log=values.log):.{DIGITS}g}")
    return float(min(max(rounded, low), high))


def _ranked(trials: Sequence[Trial]) -> list[Trial]:
    """Those that did not fail, the best first. A tie goes to the fuller fit, then to the earlier trial."""
    scored = (trial for trial in trials if not trial.error)
    return sorted(scored, key=lambda trial: (-trial.scores[trial.budget], -trial.budget, trial.number))


def _importance(study: optuna.Study, space: Space) -> dict[str, float]:
    """From the scores at the first budget, which is the one that all trials share."""
    scores = [trial.value for trial in study.trials if trial.value is not None]
    varied = sorted(key for key, values in space.items() if isinstance(values, Range) or len(values) > 1)
    if len(scores) < FEWEST_TO_EXPLAIN or len(set(scores)) < 2 or not varied:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=1 / REDUCTION)
    shares = optuna.importance.get_param_importances(study, evaluator=evaluator, params=varied)
    return {key: round(float(share), 4) for key, share in shares.items()}
