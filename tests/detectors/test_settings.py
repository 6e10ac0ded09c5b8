import subprocess
import sys

import pytest
from pydantic import ValidationError

from nidsline.detectors.settings import MODELS, ModelEntry, settings_type
from nidsline.errors import UserError

TINY = """
from torch import nn
from nidsline.detectors.network import NetworkDetector
from nidsline.detectors.settings import NetworkSettings

class TinySettings(NetworkSettings):
    bias: bool = True

class Tiny(NetworkDetector[TinySettings]):
    def build(self):
        return nn.Linear(len(self.task.features), len(self.task.classes), self.settings.bias)
"""


@pytest.mark.parametrize("model", MODELS)
def test_both_recipes_are_valid_and_survive_json(model):
    kind = settings_type(model)
    assert kind.model_fields["model"].is_required() or kind().model == model
    for settings in (kind(model=model), kind(model=model, **kind.paper)):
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


def test_a_new_model_needs_one_module_and_one_entry(detector, traffic, tmp_path, monkeypatch):
    (tmp_path / "tiny_model.py").write_text(TINY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(MODELS, "tiny", ModelEntry("tiny_model:Tiny", "tiny_model:TinySettings"))
    made = detector("tiny", bias=False)
    made.fit(traffic(120), traffic(0))
    assert made.network.bias is None and made.predict_proba(traffic(5).x).shape == (5, 3)


def test_settings_import_nothing_heavy():
    code = "import sys, nidsline.detectors.settings; sys.exit(bool({'numpy', 'torch'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
