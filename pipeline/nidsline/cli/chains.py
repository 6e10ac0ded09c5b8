"""A chain of lineage as text."""

import json
from collections.abc import Iterator

from nidsline.digests import combined
from nidsline.lineage.steps import BatchStep, CleanStep, Lineage, ResampleStep, Step, TrainStep
from nidsline.terminal import marked, printable


def print_chain(steps: Lineage) -> None:
    """The latest step first, and so back to the raw files."""
    sources = steps.sources
    for step in reversed(steps):
        print(printable(marked(step.title, simulated=step.simulated)))
        for key, text in _lines(step, sources):
            if text:
                print(printable(f"  {key:<10}{text}"))
        print()


def _lines(step: Step, sources: dict[str, str]) -> Iterator[tuple[str, str]]:
    yield "model", step.model if isinstance(step, TrainStep) else ""
    yield "rows", str(step.rows)
    if isinstance(step, ResampleStep) and step.synthetic_rows:
        yield "added", f"{step.synthetic_rows:,} synthetic rows"
    for path, digest in step.output.items():
        yield "wrote", f"{path}  sha256 {digest[:12]}"
    for path, digest in step.inputs.items():
        yield "read", f"{path}  sha256 {digest}" if path in sources else path
    if isinstance(step, CleanStep) and (origin := step.origin):
        yield "source", f"{'A simulation of ' if step.simulated else ''}{origin['title']}, {origin['page']}"
        yield "cite", origin["citation"]
        yield "terms", origin["terms"]
    elif isinstance(step, CleanStep | BatchStep):
        yield (
            "source",
            step.source if isinstance(step, BatchStep) else "files of your own; no terms are recorded",
        )
    given = {key: value for key, value in step.settings.items() if value not in (None, [], {})}
    yield "settings", ", ".join(f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in given.items())
    yield "code", f"sha256 {combined(step.code)[:12]}"
    yield "versions", ", ".join(f"{name} {version}" for name, version in step.versions.items())
