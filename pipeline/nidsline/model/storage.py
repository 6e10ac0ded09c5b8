"""A model's folder. It holds no pickle, and is checked against its own checksums before it is used."""

from dataclasses import asdict
from pathlib import Path

from nidsline import detectors, formats
from nidsline.data.encode import Encoder
from nidsline.detectors.base import Task
from nidsline.detectors.settings import settings_type
from nidsline.digests import combined, digests
from nidsline.errors import UserError
from nidsline.evaluation.drift import Reference
from nidsline.files import read_json, write_json
from nidsline.model.trained import Model

FORMAT_VERSION = 1
CHECKSUMS = "checksums.json"


def save(model: Model, folder: Path) -> None:
    """Write into an empty folder. Records added later (`run.json`, `lineage.json`) do not alter its hash."""
    model.detector.save(folder)
    write_json(folder / "encoder.json", model.encoder.record())
    write_json(folder / "reference.json", asdict(model.reference))
    description = {
        "format_version": FORMAT_VERSION,
        "name": model.name,
        "simulated": model.simulated,
        **model.format.record(),
        "features": model.encoder.inputs,
        "classes": model.classes,
        "threshold": model.threshold,
        "settings": model.detector.settings.model_dump(),
    }
    write_json(folder / "model.json", description)
    write_json(folder / CHECKSUMS, checksums := digests(folder))
    model.digest = combined(checksums)


def load(folder: Path) -> Model:
    checksums = _checked(folder)
    stored = read_json(folder / "model.json")
    if stored["format_version"] > FORMAT_VERSION:
        raise UserError(f"{folder} was written by a later release of nidsline. Upgrade to use it.")
    format, encoder = formats.restore(stored), Encoder.restore(read_json(folder / "encoder.json"))
    settings = settings_type(stored["settings"]["model"])(**stored["settings"] | {"device": "auto"})
    detector = detectors.create(settings, Task(tuple(encoder.outputs), tuple(stored["classes"]), format.name))
    detector.load(folder)
    reference = Reference(**read_json(folder / "reference.json"))
    return Model(
        stored["name"],
        format,
        encoder,
        detector,
        reference,
        stored["threshold"],
        stored["simulated"],
        combined(checksums),
    )


def _checked(folder: Path) -> dict[str, str]:
    remedy = "Copy the whole folder again, or restore it with `dvc checkout`."
    try:
        expected = dict(read_json(folder / CHECKSUMS))
    except (FileNotFoundError, NotADirectoryError, TypeError, ValueError):
        raise UserError(
            f"{folder} is not a whole model: {CHECKSUMS} is missing or damaged. {remedy}"
        ) from None
    found = digests(folder)
    for name in dict.fromkeys(["model.json", *expected]):
        if name not in found or found[name] != expected.get(name):
            state = "has changed since training" if name in found else "is missing"
            raise UserError(f"{folder} is not a whole model: {name} {state}. {remedy}")
    return expected
