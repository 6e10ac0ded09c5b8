"""The incidents that were lately shown in a project, so that a verdict needs only an id."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

from nidsline.errors import UserError
from nidsline.incidents.feedback import add_verdict
from nidsline.project.folder import Project

KEPT_DAYS = 90


def remember(project: Project, described: Mapping[str, Any]) -> None:
    """`described` has each incident's `describe_rules`, by its id."""
    rows = [(id, time.time(), json.dumps(each)) for id, each in described.items()]
    with suppress(sqlite3.OperationalError, OSError), _database(project) as database:  # it may be read-only
        database.executemany("REPLACE INTO incidents VALUES (?, ?, ?)", rows)
        database.execute("DELETE FROM incidents WHERE shown < ?", [time.time() - KEPT_DAYS * 86_400])


def give_verdict(project: Project, experiment: str | None, incident: str, label: str) -> list[dict[str, Any]]:
    """Returns the new rules."""
    with _database(project) as database:
        found = database.execute(
            "SELECT rules FROM incidents WHERE id = ?", [incident.strip().lower()]
        ).fetchone()
    if found is None:
        raise UserError(
            f"No incident '{incident}' has been shown in this project in the last {KEPT_DAYS} days. "
            "Run `nids incidents` here, and give an id from its list."
        )
    with project.lock("feedback"):
        return add_verdict(
            project.feedback(experiment), incident.strip().lower(), json.loads(found[0]), label
        )


@contextmanager
def _database(project: Project) -> Iterator[sqlite3.Connection]:
    project.scratch.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(project.scratch / "incidents.sqlite", timeout=30)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS incidents (id TEXT PRIMARY KEY, shown REAL, rules TEXT)")
        database.execute("CREATE INDEX IF NOT EXISTS by_age ON incidents (shown)")
        yield database
