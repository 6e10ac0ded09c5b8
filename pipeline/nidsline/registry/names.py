"""Which model a name stands for. Scoring, serving, lineage and Python all ask here."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from nidsline.errors import UserError
from nidsline.files import read_json
from nidsline.lineage.recording import content_digest
from nidsline.lineage.steps import Lineage
from nidsline.project.folder import Project, load_yaml
from nidsline.registry import history
from nidsline.registry.registry import Registry

if TYPE_CHECKING:
    from nidsline.model.trained import Model


def locate(name: str) -> tuple[Path, str | None]:
    """The model's folder, and the commit that it comes from if it is no longer in the project.

    `name` is a folder or, in a project, an experiment or a model's id, such as `boosted@1a2b3c4d`.
    """
    if project := _project_of(name):
        if "@" in name:
            return _with_id(project, name)
        registry = Registry(project, name)
        return (_trained(registry) if registry.current() is None else registry.deployed()), None
    if (folder := Path(name).resolve()).is_dir():
        return folder, None
    if (project := Project.nearest(folder)) and folder == project.model(folder.name):
        return _trained(Registry(project, folder.name)), None
    raise UserError(f"There is no model folder {name}. Give a folder, or an experiment's name in a project.")


def project_with(name: str | None) -> Project | None:
    """The project that holds a model's folder, or else the current one."""
    is_folder = name and not _project_of(name) and Path(name).is_dir()
    return (Project.nearest(Path(str(name)).resolve()) if is_folder else None) or Project.nearest()


def experiment_of(name: str) -> str:
    """The experiment that a model was trained as."""
    return read_json(locate(name)[0] / "model.json")["name"]


def _project_of(name: str) -> Project | None:
    """If the name is an experiment's or an id, rather than a folder's."""
    project, experiment = Project.nearest(), name.partition("@")[0]
    if project is None or "/" in name or not name.strip("."):
        return None
    try:
        document = load_yaml(project.params_file.read_text(encoding="utf-8"))
        known = experiment in document.get("experiments", ())
    except UserError, AttributeError, TypeError:  # a mistake in params.yaml must not stop scoring
        known = project.model(experiment).is_dir() or Registry(project, experiment).pointer.exists()
    if not known and Path(name).is_dir():
        return None
    if not known and "@" not in name:
        project.params().experiment(name)
    return project


def _trained(registry: Registry) -> Path:
    """The one that dvc.lock names. DVC deletes it to train the next, and `git checkout` leaves another's."""
    folder = registry.project.model(registry.experiment)
    if folder.is_dir() and not _scores_are_of_another_model(registry.project, registry.experiment):
        return folder
    return history.last_trained(registry) or registry.trained()


def _scores_are_of_another_model(project: Project, name: str) -> bool:
    """Git has the metrics and DVC the details, which name the metrics' hash. This spares starting DVC."""
    try:
        return content_digest(project.metrics(name)).encode() not in project.details(name).read_bytes()
    except FileNotFoundError:
        return False


def _with_id(project: Project, id: str) -> tuple[Path, str | None]:
    name = id.partition("@")[0]
    for root in (project.root, *sorted(project.removed.glob("*"))):
        registry = Registry(Project(root), name)
        for folder in (registry.project.model(name), *map(registry.models.place, registry.models.numbers())):
            with suppress(FileNotFoundError):
                if Lineage.read(folder).training.model == id:
                    return folder, None
    return history.find_model(project, id)


def follow(name: str, trust_code: bool = False) -> Callable[[], Model]:
    """Gives the model that an experiment's name stands for by then. An id or a folder is read just once."""
    from nidsline.registry.folders import load_folder

    loaded: dict[Any, Model] = {}
    project, fixed, lock = Project.nearest(), "@" in name or not _project_of(name), Lock()

    def current() -> Model:
        with lock:
            while not (loaded and fixed) and (version := _version(name)) not in loaded:
                try:
                    model = load_folder(project, version[0], trust_code)
                except UserError, OSError:
                    if _version(name) == version:
                        raise
                else:
                    if _version(name) == version:  # it was not replaced while it was read
                        loaded.clear()
                        loaded[version] = model
                        break
            return next(iter(loaded.values()))

    current()
    return current


def _version(name: str) -> tuple[Path, frozenset[Any]]:
    folder, files = locate(name)[0], set()
    with suppress(OSError):
        stats = {path.name: path.stat() for path in folder.iterdir()}
        files = {(file, stat.st_ino, stat.st_mtime_ns) for file, stat in stats.items()}
    return folder, frozenset(files)
