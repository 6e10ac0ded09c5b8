"""Whatever the order of commands, no row or label is lost, and the named model scores and verifies."""

import os
import random
from collections import Counter

import pytest

import logs
from nidsline.data.clean import survey
from nidsline.datasets.sources import sources_of
from nidsline.errors import UserError
from nidsline.project.folder import Project
from nidsline.registry.registry import Registry
from nidsline.retraining.policy import Policy
from nidsline.retraining.run import Retraining

SEQUENCES = int(os.environ.get("NIDSLINE_SEQUENCES", 1))
STEPS = 20


class Commands:
    """Runs commands, and keeps what a user would expect of them.

    The dataset `office` has the experiment `trees`. `spare` has none, so that it can be removed.
    """

    def __init__(self, project, draw):
        self.project, self.folder, self.draw, self.seed = project, project.root.parent, draw, 0
        self.registry = Registry(Project(project.root), "trees")
        self.rows, self.deployed = {}, []  # the models that were promoted, and not rolled back
        logs.write(self.folder / "traffic.log", logs.office(20))
        self.add("office", "Bot")
        self.train()

    def possible(self):
        wanted = {
            self.remove_dataset: "spare" in self.rows,
            self.promote: self.deployed and self.deployed[-1] != self.trained,
            self.roll_back: len(self.deployed) > 1,
        }
        always = [self.add, self.train, self.train_anew, self.fail_to_train, self.retrain]
        return always + [command for command, possible in wanted.items() if possible]

    def model(self, name):
        return self.project.model(name, "../traffic.log")

    def fresh(self):
        self.seed += 1
        return self.seed

    def add(self, dataset=None, label=None):
        dataset = dataset or self.draw.choice(["office", "spare"])
        label = label or self.draw.choice(["Bot", "Scan", None])
        log = logs.write(self.folder / "conn.log", logs.attacked(logs.office(200, self.fresh()), 50))
        table = ("--label-table", logs.rules(self.folder / "rules.csv", label)) if label else ()
        self.project.nids("data", "add", dataset, log, *table, "--label-all", "Benign")
        self.rows.setdefault(dataset, Counter()).update(["Benign"] * 200 + [label or "Benign"] * 50)

    def remove_dataset(self):
        self.project.nids("data", "remove", "spare")
        del self.rows["spare"]

    def train_anew(self):
        self.project.nids("remove", "trees")
        self.deployed = []
        self.train()

    def train(self):
        self.project.nids("train", "trees", "--dataset", "office", "--set", f"rounds={5 + self.fresh()}")
        self.trained = self.model("models/trees")

    def fail_to_train(self):
        before = self.project.contents()
        options = ("--set", "false_alarm_budget=0.01", "--set", "validation_size=0.0")
        assert "benign validation rows" in self.project.nids("train", "trees", *options, ok=False).stderr
        assert self.project.contents() == before

    def retrain(self):
        seed = self.fresh()
        logs.write(self.folder / "inbox/conn.log", logs.with_slow_attack(seed, 2**seed))
        table = str(logs.rules(self.folder / "rules.csv", f"Slow-{seed}"))
        policy = Policy(label_all="Benign", label_table=table, recall_margin=1)
        try:
            decision = Retraining(self.registry, self.folder / "inbox", policy).run()
        except UserError as error:
            assert "has changed since the current model was trained" in str(error)
            return
        if decision["outcome"] == "promoted":
            self.deployed = [*(self.deployed or [self.trained]), decision["model"]]

    def promote(self):
        self.project.nids("promote", "trees")
        self.deployed.append(self.trained)

    def roll_back(self):
        self.project.nids("rollback", "trees")
        self.deployed.pop()

    def the_named_model_scores_and_verifies(self):
        expected = (self.deployed or [self.trained])[-1]
        assert self.model("trees") == expected
        assert self.project.nids("lineage", "trees", "--verify").stdout.startswith(expected)

    def every_row_has_its_label(self):
        project = self.registry.project
        found = {
            name: Counter(survey(sources_of(project, entry), entry.hints(project.root)).labels)
            for name, entry in project.params().datasets.items()
        }
        assert found == self.rows


@pytest.mark.parametrize("seed", range(SEQUENCES))
@pytest.mark.slow
def test_any_sequence_of_commands(empty, seed):
    commands, done = Commands(empty, draw := random.Random(seed)), Counter()
    for _ in range(STEPS):
        possible = commands.possible()
        [command] = draw.choices(possible, [1 / (1 + 3 * done[each.__name__]) for each in possible])
        print(command.__name__)
        command()
        done[command.__name__] += 1
        commands.the_named_model_scores_and_verifies()
        commands.every_row_has_its_label()
    assert seed or len(done) == 8  # the first sequence has every command
