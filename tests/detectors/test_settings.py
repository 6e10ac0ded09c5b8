import subprocess
import sys

import pytest
from pydantic import ValidationError

from nidsline.detectors.settings import MODELS, settings_type
from nidsline.errors import UserError


@pytest.mark.parametrize("model", MODELS)
def test_both_recipes_are_valid_and_survive_json(model):
    kind = settings_type(model)
    for settings in (kind(), kind(**kind.paper)):
        assert settings.model == model
        assert kind(**settings.model_dump(mode="json")) == settings


@pytest.mark.parametrize(
    "wrong",
    [
        {"epoch": 3},
        {"epochs": 0},
        {"epochs": "3"},
        {"epochs": True},
        {"batch_size": 1},
        {"false_alarm_budget": 1},
        {"learning_rate": float("inf")},
        {"loss": "hinge"},
        {"convolutions": 0, "bilstm": False},
    ],
)
def test_a_wrong_setting_is_refused_by_name(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        settings_type("cbf-ids")(**wrong)


@pytest.mark.parametrize("model", ["cbf", "../net:Net", "/tmp/net:Net", "net:", "net:Net.inner"])
def test_an_unknown_model_lists_the_choices(model):
    with pytest.raises(UserError, match="cbf-ids"):
        settings_type(model)


def test_settings_import_nothing_heavy():
    code = "import sys, nidsline.detectors.settings; sys.exit(bool({'numpy', 'torch'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
