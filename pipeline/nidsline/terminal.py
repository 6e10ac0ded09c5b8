"""Text for people. Progress and warnings go to standard error, which leaves standard output to results."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence

RENAMED = {"set aside": "excluded", "twin": "duplicate", "frozen": "fixed test", "judged": "held out"}


def printable(text: str) -> str:
    """Labels and file names come from outside, and must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def listed(names: Iterable[str], most: int = 30) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def say_lists(remarks: Mapping[str, Sequence[str]]) -> None:
    """Each remark that has any names."""
    for remark, names in remarks.items():
        if names:
            say(f"{remark}: {listed(names)}")


def counted(counts: Mapping[str, int], most: int = 30) -> str:
    return listed((f"{name} {count:,}" for name, count in counts.items()), most)


def marked(text: str, **marks: object) -> str:
    """With the marks that hold, as in `marked(name, simulated=True)` for "name (simulated)"."""
    return text + "".join(f" ({mark.replace('_', ' ')})" for mark, holds in marks.items() if holds)


def in_words(key: str) -> str:
    """Stored keys keep the words of the first release."""
    return re.sub("|".join(RENAMED), lambda found: RENAMED[found[0]], key)


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{100 * share:.2f}%"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]], words: int = 1) -> str:
    """The columns after the first `words` are aligned as numbers."""
    rule = ["---" if at < words else "---:" for at in range(len(header))]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))
