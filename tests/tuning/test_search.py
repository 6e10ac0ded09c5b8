"""The search itself, on scores that cost nothing."""

import numpy as np
import pytest

from nidsline.detectors.settings import MODELS, OwnClassifierSettings, settings_type
from nidsline.errors import UserError
from nidsline.evaluation import metrics
from nidsline.project.settings import Range, Tuning, typed
from nidsline.tuning.objectives import capped_f1
from nidsline.tuning.search import search
from nidsline.tuning.space import space_of, values_of, with_values

SPACE = {"x": Range(low=0.0, high=1.0), "idle": Range(low=1, high=99, log=True), "kind": [[1, 2], None]}


def searched(score=lambda x, budget: budget - abs(x - 0.3), own=0.9, **settings):
    costs = []

    def evaluate(trials, budget):
        for trial in trials:
            costs.append(budget)
            if (found := score(trial.settings["x"], budget)) is None:
                trial.error = "It diverged."
            else:
                trial.scores[budget] = found

    return search(SPACE, {"x": own}, Tuning(**settings), evaluate), sum(costs)


def test_pruning_finds_the_optimum_for_a_third_of_the_fits_and_says_what_mattered():
    outcome, cost = searched()
    assert len(outcome.trials) == 30 and cost < 10 and searched(prune=False)[1] == 30
    assert outcome.best.settings["x"] == pytest.approx(0.3, abs=0.03)
    assert max(outcome.importance, key=outcome.importance.get) == "x"


def test_the_seed_decides_the_trials():
    assert searched(seed=1) == searched(seed=1) != searched(seed=2)


@pytest.mark.parametrize("trials", [1, 2, 7])
@pytest.mark.parametrize("prune", [True, False])
def test_its_own_settings_win_a_tie(trials, prune):
    outcome, _ = searched(lambda x, budget: 0.5, trials=trials, prune=prune)
    assert (len(outcome.trials), outcome.best.number, outcome.best.budget) == (trials, 0, 1)


def test_the_best_trial_has_a_full_fit_and_the_highest_score_though_short_fits_flatter():
    outcome, _ = searched(lambda x, budget: x - budget / 10, own=0.0)
    assert outcome.best.budget == 1 and outcome.best.score == max(each.score for each in outcome.trials)


def test_failed_trials_are_passed_over_unless_all_fail():
    outcome, _ = searched(lambda x, budget: None if x > 0.5 else x, own=0.1)
    assert any(each.error for each in outcome.trials) and 0.4 < outcome.best.score <= 0.5
    with pytest.raises(UserError, match=r"Every trial .* diverged"):
        searched(lambda x, budget: None)


@pytest.mark.parametrize("model", MODELS)
def test_each_model_takes_its_default_space(model):
    settings = settings_type(model)(model=model)
    space = space_of(Tuning(), settings, model)
    assert space and with_values(settings, values_of(settings, space)) == settings


@pytest.mark.parametrize(
    ("space", "complaint"),
    [
        ({"dept": [2]}, "Did you mean 'depth'"),
        ({"seed": [1, 2]}, "can be tuned"),
        ({"depth": {"low": 0, "high": 3}}, "depth: .* not 0"),
        ({"depth": {"low": 3, "high": 2}}, "low under high"),
        ({"depth": []}, "a list of choices"),
        ({"depth.x": [1]}, "holds no options"),
    ],
)
def test_a_wrong_space_is_explained(space, complaint):
    with pytest.raises(UserError, match=complaint):
        space_of(typed(Tuning, {"space": space}, "tunings.a"), settings_type("boosted")(), "a")


def test_a_fractional_setting_is_not_searched_in_whole_numbers():
    tuning = Tuning(space={"balance": Range(low=0, high=1)})
    assert isinstance(space_of(tuning, settings_type("boosted")(), "a")["balance"].high, float)


def test_a_classifier_of_ones_own_needs_a_space():
    with pytest.raises(UserError, match="no default search space"):
        space_of(Tuning(), OwnClassifierSettings(model="sklearn.svm:SVC"), "a")


def test_one_rare_row_hardly_moves_capped_f1():
    large = np.array([[900, 10, 0], [5, 80, 0], [0, 0, 0]])
    assert capped_f1(large) == pytest.approx(metrics.overall(large)["macro_f1"])
    hit, miss = large.copy(), large.copy()
    hit[2, 2] = miss[2, 0] = 1
    assert 0 < capped_f1(hit) - capped_f1(miss) < 0.02
