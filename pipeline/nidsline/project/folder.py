"""Where things are in a project, and its params.yaml."""

import fcntl
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML, YAMLError

from nidsline.errors import UserError
from nidsline.files import finished
from nidsline.project.settings import SECTIONS, Params, parse

PACKAGE = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def nearest(cls) -> Self | None:
        here = Path.cwd()
        roots = (
            p for p in (here, *here.parents) if (p / "params.yaml").is_file() and (p / "dvc.yaml").is_file()
        )
        project = next(map(cls, roots), None)
        if project:
            project.restore()
        return project

    @classmethod
    def find(cls) -> Self:
        if project := cls.nearest():
            return project
        raise UserError("This is not a nidsline project. Change into one, or make one with `nids init DIR`.")

    def restore(self) -> None:
        """Make what git does not carry: the link to the installed code, and folders that may be empty."""
        link = self.root / "pipeline" / "nidsline"
        if link.resolve() != PACKAGE and (link.is_symlink() or not link.exists()):
            with finished(link) as partial:
                partial.symlink_to(PACKAGE)
        for folder in ("data/validated", "reports/details", "reports/metrics", "reports/repeats"):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        if not (placeholder := self.root / "reports/repeats/.keep").exists():  # DVC warns of an empty folder
            placeholder.touch()

    def raw(self, dataset: str) -> Path:
        return self.root / "data/raw" / dataset

    def simulated(self, dataset: str) -> Path:
        return self.root / "data/simulated" / dataset

    def clean(self, dataset: str) -> Path:
        return self.root / "data/clean" / dataset

    def validated(self, dataset: str) -> Path:
        return self.root / "data/validated" / dataset

    def split(self, split: str) -> Path:
        return self.root / "data/splits" / split

    def encoded(self, split_or_resample: str) -> Path:
        return self.root / "data/encoded" / split_or_resample

    def model(self, experiment: str) -> Path:
        return self.root / "models" / experiment

    def checkpoints(self, experiment: str) -> Path:
        return self.root / ".checkpoints" / experiment

    def metrics(self, experiment: str) -> Path:
        return self.root / "reports/metrics" / f"{experiment}.json"

    def predictions(self, experiment: str) -> Path:
        return self.root / "reports/predictions" / f"{experiment}.parquet"

    def details(self, experiment: str) -> Path:
        return self.root / "reports/details" / experiment / "details.json"

    def repeat(self, repeat: str) -> Path:
        return self.root / "reports/repeats" / f"{repeat}.json"

    @property
    def report(self) -> Path:
        return self.root / "reports/index.html"

    @property
    def params_file(self) -> Path:
        return self.root / "params.yaml"

    def params(self) -> Params:
        return parse(load_yaml(self.params_file.read_text(encoding="utf-8")))

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        """Change params.yaml and keep its comments. Nothing is written unless the result is valid."""
        yaml, out = YAML(), io.StringIO()
        yaml.width = 110
        yaml.representer.ignore_aliases = lambda data: True
        with (self.root / "dvc.yaml").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.params()
            document = yaml.load(self.params_file)
            yield document
            for section in SECTIONS:
                if document[section]:
                    document[section].fa.set_block_style()
            yaml.dump(document, out)
            parse(load_yaml(out.getvalue()))
            self.write_params(out.getvalue())

    def write_params(self, text: str) -> None:
        with finished(self.params_file) as partial:
            partial.write_text(text, encoding="utf-8")


def load_yaml(text: str, name: str = "params.yaml") -> Any:
    try:
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        raise UserError(f"{name}{place} is not valid YAML: {getattr(error, 'problem', error)}.") from None
