"""Driving a project as its user would."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from nidsline.data.catalog import CATALOG
from nidsline.data.simulate import simulate
from nidsline.project.versioning import environment


def run(*command, cwd=None, ok=True, **options):
    """Run a program, and check that it succeeds or, unless `ok`, that it fails without a traceback."""
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment(), capture_output=True, text=True, **options
    )
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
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

    def json(self, path):
        return json.loads((self.root / path).read_text())
