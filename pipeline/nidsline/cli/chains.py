"""A chain of lineage as text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from nidsline.terminal import accounted, printable


def print_chain(steps: Sequence[Mapping[str, Any]]) -> None:
    """The latest step first, and so back to the raw files."""
    made = {path for step in steps for path in step["output"]}
    for step in reversed(steps):
        print(printable(f"{step['stage']}@{step['name']}{' (simulated)' * step['simulated']}"))
        for key, text in _lines(step, made):
            if text:
                print(printable(f"  {key:<10}{text}"))
        print()


def _lines(step: Mapping[str, Any], made: set[str]) -> Iterator[tuple[str, str]]:
    from nidsline.digests import combined

    yield "model", step.get("model", "")
    yield "rows", accounted(step["rows"])
    if step.get("synthetic_rows"):
        yield "added", f"{step['synthetic_rows']:,} synthetic rows"
    for path, digest in step["output"].items():
        yield "wrote", f"{path}  sha256 {digest[:12]}"
    for path, digest in step["inputs"].items():
        yield "read", path if path in made else f"{path}  sha256 {digest}"
    if step["stage"] == "clean" and (origin := step["origin"]):
        yield "source", f"{'A simulation of ' * step['simulated']}{origin['title']}, {origin['page']}"
        yield "cite", origin["citation"]
        yield "terms", origin["terms"]
    elif step["stage"] in ("clean", "batch"):
        yield "source", step.get("source", "files of your own; no terms are recorded")
    given = {key: value for key, value in step["settings"].items() if value not in (None, [], {})}
    yield "settings", ", ".join(f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in given.items())
    yield "code", f"sha256 {combined(step['code'])[:12]}"
    yield "versions", ", ".join(f"{name} {version}" for name, version in step["versions"].items())
