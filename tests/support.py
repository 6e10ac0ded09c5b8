"""Driving a project as its user would."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import polars as pl

import nidsline
from nidsline.data import parts
from nidsline.data.catalog import CATALOG
from nidsline.data.clean import clean
from nidsline.data.simulate import simulate
from nidsline.features.selection import FeatureSet
from nidsline.project.dvc import environment
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find
from nidsline.reading.table import tables
from nidsline.splitting.settings import Splitting
from nidsline.splitting.split import split as split_rows


def run(*command, cwd=None, ok=True, **options):
    """Run a program, and check that it succeeds or, unless `ok`, that it fails without a traceback."""
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment(), capture_output=True, text=True, **options
    )
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    assert not re.search("Traceback|nanobind: leaked|leaked semaphore", done.stderr), done.stderr
    return done


def simulated(folder, dataset="nsl-kdd", rows=600, seed=0):
    """Write a simulation's raw files into `folder`, and return the first."""
    simulate(CATALOG[dataset], rows, folder, seed)
    return folder / next(iter(CATALOG[dataset].simulation.files))


@dataclass
class Workspace:
    root: Path

    @classmethod
    def create(cls, root):
        run("nids", "init", root, "--empty")
        return cls(root)

    def nids(self, *arguments, **options):
        return run("nids", *arguments, cwd=self.root, **options)

    def dvc(self, *arguments, **options):
        return run("dvc", *arguments, cwd=self.root, **options)

    def git(self, *arguments):
        return run(
            "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments, cwd=self.root
        )

    def commit(self, message="Save"):
        self.git("add", "--all")
        self.git("commit", "--message", message)

    def simulate(self, dataset, rows, seed=0):
        """A folder of raw files beside the project."""
        folder = self.root.parent / f"{dataset}-{seed}"
        simulated(folder, dataset, rows, seed)
        return folder

    def start(self, *arguments, **options):
        """`nids`, in the background."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return subprocess.Popen(["nids", *map(str, arguments)], cwd=self.root, env=environment(), **streams)

    def model(self, name, traffic, *options):
        """The id of the model that answers to a name."""
        return json.loads(
            self.nids("score", name, traffic, "--to", "jsonl", *options).stdout.partition("\n")[0]
        )["model"]

    def labels(self, dataset):
        """The cleaned rows, counted by file and label."""
        self.nids("stage", "clean", dataset)
        rows = pl.concat(parts.read(self.root / "data/clean" / dataset / "rows", ["file", "attack"]))
        return {(file, label): count for file, label, count in rows.group_by("file", "attack").len().rows()}

    def contents(self):
        """Every file, but for the caches and the work in progress of git, DVC and training."""
        files = {path.relative_to(self.root): path for path in self.root.rglob("*") if path.is_file()}
        private = {".git", ".dvc", ".checkpoints"}
        return {name: path.read_bytes() for name, path in files.items() if not private & set(name.parts)}

    def json(self, path):
        return json.loads((self.root / path).read_text())


def read(*paths, **hints):
    """Every record of these files as one frame, and the last file's table."""
    frames, table = [], None
    for table in tables([source for path in paths for source in find(path, path.name)], Hints(**hints), []):
        frames += table
    return pl.concat(frames, how="diagonal"), table


def cleaned(source, folder, test=(), **hints):
    """Clean `source` into `folder`, and return the summary."""
    return clean(find(source, ""), folder, Hints(**hints), test)


def fitted(folder, dataset="nsl-kdd", rows=1500, model="boosted", split=None, **settings):
    """A model trained in this process on a simulation, which is left in `folder / "raw"`."""
    from nidsline.detectors.settings import settings_type
    from nidsline.model import fitting, storage
    from nidsline.model.preparation import prepare

    if not (folder / "raw").exists():
        simulated(folder / "raw", dataset, rows)
    summary = cleaned(folder / "raw", folder / "clean")
    made = split_rows(folder / "clean", summary, Splitting(**split or {}), folder / "split")
    train, validation = (parts.scan(folder / "split" / part).collect() for part in ("train", "validation"))
    data = prepare(train, validation, FeatureSet(made.row_format(), made.features), "log")
    settings = {"rounds": 15} | settings if model == "boosted" else settings
    trained, _ = fitting.fit("test", data, settings_type(model)(model=model, **settings))
    storage.save(trained, folder / "model")
    return nidsline.load(folder / "model")
