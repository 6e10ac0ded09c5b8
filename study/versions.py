"""Which code made a record: an entry such as "train 3fa2c01b9e77" for each stage, with its fingerprint."""

from collections import Counter
from collections.abc import Iterable

from nidsline.digests import combined
from nidsline.errors import UserError
from nidsline.lineage.steps import Step
from nidsline.project.fingerprints import code_digests

STAGES = ("clean", "validate", "merge", "split", "encode", "resample", "train", "evaluate")
DIGITS = 12


def of_steps(steps: Iterable[Step]) -> list[str]:
    return sorted({_entry(step.stage, step.code) for step in steps})


def current() -> list[str]:
    modules = {stage: f"stages/{stage}.py" for stage in STAGES} | {"incidents": "incidents/search.py"}
    return sorted(_entry(name, code_digests(module)) for name, module in modules.items())


def single(entries: Iterable[str]) -> str:
    """One fingerprint for all the entries. They must agree."""
    pairs = {(stage, digest) for stage, digest in map(str.split, entries)}
    if mixed := sorted(stage for stage, count in Counter(stage for stage, _ in pairs).items() if count > 1):
        raise UserError(
            f"The records come from several versions of the code of: {', '.join(mixed)}. "
            "Run `make results` again, and change no code until it ends."
        )
    return combined(dict(pairs))[:DIGITS]


def _entry(name: str, code: dict[str, str]) -> str:
    return f"{name} {combined(code)[:DIGITS]}"
