import polars as pl
import pytest

from nidsline.errors import UserError
from nidsline.retraining.gate import decide_promotion
from nidsline.retraining.policy import Policy


def answers(**classes):
    """Both models' predictions, from `class=(rows, the current model's hits, the challenger's)`."""
    rows = [
        (name, *(name if row < hit else "DoS" if name == "Benign" else "Benign" for hit in hits))
        for name, (count, *hits) in classes.items()
        for row in range(count)
    ]
    truth, *sides = zip(*rows, strict=True)
    return tuple(
        pl.DataFrame({"truth": truth, "attack": truth, "label": side, "attack_score": 0.5}) for side in sides
    )


BETTER = answers(Benign=(200, 195, 195), DoS=(200, 100, 190))
LEVEL = answers(Benign=(2000, 1990, 1990), DoS=(1000, 990, 990))


def outcome(new=BETTER, fixed=LEVEL, taught=("Benign", "DoS"), **policy):
    found = decide_promotion(new, fixed, taught, Policy(**policy))
    return found["outcome"], " ".join(found["reasons"])


def test_a_clear_gain_promotes_a_slight_one_does_not_and_a_loss_quarantines():
    assert outcome()[0] == "promoted"
    assert outcome(answers(Benign=(200, 195, 195), DoS=(200, 180, 181)))[0] == "kept"
    assert outcome(answers(Benign=(200, 195, 195), DoS=(200, 190, 150)))[0] == "quarantined"


@pytest.mark.parametrize(
    ("fixed", "expected", "named"),
    [
        ({"Benign": (2000, 1990, 1990), "DoS": (1000, 990, 970)}, "promoted", ""),
        ({"Benign": (2000, 1990, 1990), "DoS": (1000, 990, 969)}, "quarantined", "recall of DoS"),
        ({"Benign": (2000, 1990, 1980), "DoS": (1000, 990, 990)}, "promoted", ""),
        ({"Benign": (2000, 1990, 1979), "DoS": (1000, 990, 1000)}, "quarantined", "0.50% to 1.05%"),
        ({"Benign": (2000, 1900, 2000), "U2R": (10, 9, 5)}, "promoted", ""),
        ({"Benign": (2000, 1900, 2000), "U2R": (10, 9, 4)}, "quarantined", "recall of U2R"),
    ],
)
def test_each_class_is_held_to_its_margin_on_the_fixed_test_rows(fixed, expected, named):
    found, reasons = outcome(fixed=answers(**fixed))
    assert found == expected
    assert named in reasons


def test_a_loss_too_small_to_count_is_still_told():
    fixed = answers(Benign=(2000, 1990, 1990), U2R=(10, 9, 8))
    assert "recall of U2R" in decide_promotion(BETTER, fixed, [], Policy())["spared"][0]
    assert outcome(fixed=fixed, spare_rows=0)[0] == "quarantined"


def test_a_wider_margin_lets_a_loss_pass():
    fixed = answers(Benign=(2000, 1990, 1990), DoS=(1000, 990, 900))
    assert outcome(fixed=fixed, recall_margin=0.1)[0] == "promoted"


def test_guessing_in_the_right_proportions_is_not_a_win():
    found, reasons = outcome(answers(Benign=(500, 500, 250), DoS=(500, 0, 250)))
    assert found == "quarantined"
    assert "labels look random" in reasons


def test_an_attack_that_starts_in_the_decide_promotiond_rows_is_not_taken_for_noise():
    assert outcome(answers(Benign=(200, 200, 200), DoS=(200, 0, 0)), taught=["Benign"])[0] == "kept"


def test_a_batch_of_one_class_can_promote():
    assert outcome(answers(Benign=(300, 200, 298)), taught=["Benign"])[0] == "promoted"


@pytest.mark.parametrize("policy", [{"holdout": 1}, {"min_rows": 0}, {"recall_margin": float("nan")}])
def test_an_impossible_policy_is_refused(policy):
    with pytest.raises(UserError):
        Policy(**policy)
