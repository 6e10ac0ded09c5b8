"""A model's folder. It holds no pickle, and is checked against its own checksums before it is used."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path

from nidsline import detectors, formats, plugins
from nidsline.detectors.base import Task
from nidsline.detectors.settings import ModelSettings, OwnNetworkSettings, restore_settings
from nidsline.digests import combined, digests
from nidsline.errors import UserError
from nidsline.evaluation.drift import Reference
from nidsline.features.transformer import FeatureTransformer
from nidsline.files import read_json, write_json
from nidsline.model.baseline import Baseline
from nidsline.model.trained import Model

FORMAT_VERSION = 4
FIRST_RELEASED = 3
CHECKSUMS = "checksums.json"  # of the files that scoring reads, which give the model its id
SEAL = "seal.sha256"  # of every file


def save(model: Model, folder: Path) -> None:
    """Write into an empty folder. Records added later (`run.json`, `lineage.json`) do not alter its hash."""
    model.detector.save(folder)
    plugins.save(model.detector.task.code, folder)
    model.features.save(folder)
    if model.baseline:
        model.baseline.save(folder)
    write_json(folder / "reference.json", asdict(model.reference))
    description = {
        "format_version": FORMAT_VERSION,
        "name": model.name,
        "simulated": model.simulated,
        **model.features.format.record(),
        "features": model.features.names,
        "classes": model.classes,
        "threshold": model.threshold,
        "settings": model.detector.settings.model_dump(),
    }
    write_json(folder / "model.json", description)
    write_json(folder / CHECKSUMS, checksums := digests(folder))
    model.digest = combined(checksums)
    seal(folder)


def seal(folder: Path) -> None:
    """Call this again after adding a record, or the folder will be refused."""
    (folder / SEAL).write_bytes(_listing(_contents(folder)).encode())


def load(folder: Path, trusted: Callable[[Path, str], Iterable[Path]] = lambda source, sha256: ()) -> Model:
    """For a user's code, `trusted` lists the files that may be run, given its file's name and SHA-256."""
    checksums = _checked(folder)
    stored = read_json(folder / "model.json")
    if stored["format_version"] > FORMAT_VERSION:
        raise UserError(f"{folder} was written by a later release of nidsline. Upgrade to use it.")
    if stored["format_version"] < FIRST_RELEASED:
        raise UserError(f"{folder} was written before the first release of nidsline. Train it again.")
    features = FeatureTransformer.load(folder, formats.restore(stored))
    settings = restore_settings(stored["settings"] | {"device": "auto"})
    task = Task(tuple(features.encoder.outputs), tuple(stored["classes"]), features.format.name)
    detector = detectors.create(settings, replace(task, code=_code(folder, checksums, settings, trusted)))
    detector.load(folder)
    reference = Reference(**read_json(folder / "reference.json"))
    facts = stored["threshold"], stored["simulated"], combined(checksums), Baseline.load(folder)
    return Model(stored["name"], features, detector, reference, *facts)


def _code(
    folder: Path,
    checksums: dict[str, str],
    settings: ModelSettings,
    trusted: Callable[[Path, str], Iterable[Path]],
) -> plugins.Code:
    """The very code that it was trained with. What only training runs is left out unless it is trusted."""
    prefix, scored_with = f"{plugins.COPIES}/", set(map(plugins.source_of, settings.scored_with))
    copies = {name.removeprefix(prefix): sha for name, sha in checksums.items() if name.startswith(prefix)}
    remedy = f"Read {folder / prefix} and, if you trust it, give --trust-code (in Python, trust_code=True)."
    if isinstance(settings, OwnNetworkSettings) and not scored_with <= copies.keys():  # format 3 has no copy
        steps = read_json(folder / "lineage.json") if (folder / "lineage.json").exists() else [{"inputs": {}}]
        copies |= {source: steps[-1]["inputs"].get(source, "unknown") for source in scored_with}
        remedy = "Restore that version of it, or train again. Outside a project, give --trust-code too."
    code = {}
    for source, sha256 in copies.items():
        contents = (path.read_bytes() for path in trusted(Path(source), sha256) if path.is_file())
        if same := [each for each in contents if hashlib.sha256(each).hexdigest() == sha256]:
            code[source] = same[0]
        elif source in scored_with or not source.endswith(".py"):
            raise UserError(
                f"Scoring with {folder} would run the code in or named by its {source}, which this project "
                f"does not have (sha256 {sha256[:12]}). {remedy}"
            )
    return code


def _checked(folder: Path) -> dict[str, str]:
    """The checksums of the model's own files, once the whole folder is found to be as it was written."""

    def broken(cause: str) -> UserError:
        remedy = "Copy the whole folder again, or restore it with `dvc checkout`."
        return UserError(f"{folder} is not a whole model: {cause}. {remedy}")

    if not (folder / SEAL).is_file():
        raise broken(f"{SEAL} is missing")
    found, written = _contents(folder), (folder / SEAL).read_bytes().decode(errors="replace")
    listed = {name: digest for digest, name in re.findall(r"(?m)^(\w{64})  (.+)$", written)}
    if written != _listing(listed):
        raise broken(f"{SEAL} is damaged")
    for name in dict.fromkeys([*listed, "model.json", CHECKSUMS]):
        if name not in found or found[name] != listed.get(name):
            raise broken(f"{name} {'has changed since training' if name in found else 'is missing'}")
    if added := [name for name in found if name not in listed]:
        raise UserError(f"{folder} has a file that is no part of the model: {added[0]}. Move it away.")
    checksums = read_json(folder / CHECKSUMS)
    if changed := [name for name in checksums if found.get(name) != checksums[name]]:  # though sealed anew
        raise broken(f"{changed[0]} has changed since training")
    return checksums


def _contents(folder: Path) -> dict[str, str]:
    """Without the seal, and what macOS leaves in any folder."""
    ignored = re.compile(rf"{re.escape(SEAL)}|(.*/)?(\.DS_Store|\._[^/]*)")
    return {name: digest for name, digest in digests(folder).items() if not ignored.fullmatch(name)}


def _listing(contents: dict[str, str]) -> str:
    """As `sha256sum --check` reads it. The last line vouches for the others."""
    return "".join(f"{contents[name]}  {name}\n" for name in sorted(contents)) + f"# {combined(contents)}\n"
