"""A chain of lineage as text."""

from collections.abc import Iterator

from nidsline.digests import combined
from nidsline.lineage.steps import BatchStep, CleanStep, Lineage, ResampleStep, Step, TrainStep
from nidsline.report.wording import assignments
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
    yield "tuned", f"from {step.tuned_from}" if isinstance(step, TrainStep) and step.tuned_from else ""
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
    elif isinstance(step, CleanStep):
        yield "source", "files of your own; no terms are recorded"
    yield "source", step.source if isinstance(step, BatchStep) else ""
    yield "settings", assignments({k: v for k, v in step.settings.items() if v not in (None, [], {})})
    yield "code", f"sha256 {combined(step.code)[:12]}"
    yield "versions", ", ".join(f"{name} {version}" for name, version in step.versions.items())
