"""Where things are in a project, and its params.yaml. Light to import, as every command looks for one."""

import io
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from nidsline.errors import UserError
from nidsline.files import atomic_write, write_file
from nidsline.locks import file_lock

if TYPE_CHECKING:
    from nidsline.project.settings import Params

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries a new project's files from the repository's root. An editable install reads them there.
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").exists() else PACKAGE.parents[1]
IGNORE_FILES = (".dvcignore", ".gitignore")
SECTIONS = ("simulated", "datasets", "merges", "splits", "resamples", "experiments", "tunings", "repeats")
EMPTY_SECTION = re.compile(rf"(?m)^({'|'.join(SECTIONS)}):(?=(\s|#.*$)*(^[^\s#]|\Z))")


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def nearest(cls, start: Path | None = None) -> Self | None:
        """The project that holds `start`, or else the current folder."""
        here = start or Path.cwd()
        return next((cls(root) for root in (here, *here.parents) if _is_project(root)), None)

    @classmethod
    def find(cls) -> Self:
        if project := cls.nearest():
            return project
        raise UserError("This is not a nidsline project. Change into one, or make one with `nids init DIR`.")

    def restore(self) -> None:
        """Bring dvc.yaml up to date, and make what git does not carry: a link, and empty folders."""
        if _revision(self.root) < _revision(SHIPPED):
            from nidsline.project.upgrade import upgrade

            upgrade(self)
        if EMPTY_SECTION.search(text := self.params_file.read_text(encoding="utf-8")):
            write_file(self.params_file, EMPTY_SECTION.sub(r"\1: {}", text))  # which DVC would take for null
        link = self.root / "pipeline" / "nidsline"
        if link.resolve() != PACKAGE and (link.is_symlink() or not link.exists()):
            with atomic_write(link) as partial:
                partial.symlink_to(PACKAGE)
        for folder in (
            "data/validated",
            "reports/details",
            "reports/metrics",
            "reports/repeats",
            "reports/tuning",
            "expectations",
        ):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        for folder in ("reports/repeats", "reports/tuning", "expectations"):
            if not (placeholder := self.root / folder / ".keep").exists():  # DVC warns of an empty folder
                placeholder.touch()

    def raw(self, dataset: str) -> Path:
        return self.root / "data/raw" / dataset

    def simulated(self, dataset: str) -> Path:
        return self.root / "data/simulated" / dataset

    def clean(self, dataset: str) -> Path:
        return self.root / "data/clean" / dataset

    def validated(self, dataset: str) -> Path:
        return self.root / "data/validated" / dataset

    def failed(self, dataset: str) -> Path:
        """What `validated` would have held. It is no output, so it outlives a command that is undone."""
        return self.failures / dataset

    def suites(self, *datasets: str) -> list[Path]:
        """The user's own checks of these datasets."""
        return [path for name in datasets if (path := self.root / "expectations" / f"{name}.json").exists()]

    def feedback(self, experiment: str | None) -> Path:
        """The verdicts on an experiment's incidents, or on those that were found without a model."""
        return self.root / "feedback" / f"{experiment or '_no-model'}.csv"

    def split(self, split: str) -> Path:
        return self.root / "data/splits" / split

    def encoded(self, split_or_resample: str) -> Path:
        return self.root / "data/encoded" / split_or_resample

    def model(self, experiment: str) -> Path:
        return self.root / "models" / experiment

    def checkpoints(self, experiment: str) -> Path:
        return self.root / ".checkpoints" / experiment

    def trials(self, experiment: str) -> Path:
        return self.root / ".checkpoints" / f"{experiment}.trials"

    def tuning(self, experiment: str) -> Path:
        return self.root / "reports/tuning" / f"{experiment}.json"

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
    def pages(self) -> Path:
        return self.root / "reports/pages"

    @property
    def failures(self) -> Path:
        return self.scratch / "failed"

    @property
    def fingerprints(self) -> Path:
        return self.root / "pipeline/fingerprints"

    @property
    def plugin_links(self) -> Path:
        return self.root / "pipeline/plugins"

    @property
    def removed(self) -> Path:
        """What commands have removed or replaced: a folder for each command, laid out as the project is."""
        return self.root / ".removed"

    @property
    def scratch(self) -> Path:
        """For this copy of the project alone. Neither git nor DVC versions it."""
        return self.root / ".dvc/tmp/nids"

    @property
    def params_file(self) -> Path:
        return self.root / "params.yaml"

    def lock(self, name: str, wait: bool = True) -> AbstractContextManager[int | None]:
        return file_lock(self.scratch / "locks" / name.replace("/", "_"), name if wait else None)

    def params(self) -> Params:
        from nidsline.project.settings import parse

        return parse(load_yaml(self.params_file.read_text(encoding="utf-8")))

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        """Change params.yaml and keep its comments. Nothing is written unless the result is valid."""
        from nidsline.project.settings import parse

        self.params()
        document = load_yaml(self.params_file.read_text(encoding="utf-8"), comments=True)
        for section in SECTIONS:
            document[section] = document.get(section) or load_yaml("{}", comments=True)
        yield document
        for section in SECTIONS:
            if document[section]:
                document[section].fa.set_block_style()
        parse(load_yaml(text := dump_yaml(document, aliases=False)))
        write_file(self.params_file, text)


def _is_project(root: Path) -> bool:
    """Any DVC project has these two files."""
    stages = root / "dvc.yaml"
    return (root / "params.yaml").is_file() and stages.is_file() and b"nids stage" in stages.read_bytes()


def _revision(root: Path) -> int:
    found = re.search(rb"nidsline_revision: (\d+)", (root / "dvc.yaml").read_bytes())
    return int(found[1]) if found else 1


def load_yaml(text: str, name: str = "params.yaml", comments: bool = False) -> Any:
    from ruamel.yaml import YAML, YAMLError

    try:
        return YAML(typ="rt" if comments else "safe").load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        raise UserError(f"{name}{place} is not valid YAML: {getattr(error, 'problem', error)}.") from None


def dump_yaml(document: Any, aliases: bool = True) -> str:
    from ruamel.yaml import YAML

    yaml, out = YAML(), io.StringIO()
    yaml.width = 110
    yaml.indent(sequence=4, offset=2)
    if not aliases:
        yaml.representer.ignore_aliases = lambda data: True
    yaml.dump(document, out)
    return out.getvalue()
