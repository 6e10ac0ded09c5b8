"""The project's flows and deployments, from its `flows` folder, where the user may have edited them."""

import logging
import re
import runpy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from nidsline.errors import UserError
from nidsline.project.folder import SHIPPED, Project

SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def load(project: Project, name: str) -> Any:
    """The flow `name` in `flows/<name>.py`."""
    from prefect.flows import load_flow_from_entrypoint

    with _file(project, name) as path:
        return load_flow_from_entrypoint(f"{path}:{name}", use_placeholder_flow=False)


def deployments(project: Project) -> list[Any]:
    with _file(project, "deployments") as path:
        return runpy.run_path(str(path))["deployments"](project)


def serve(served: Sequence[Any]) -> None:
    """Run the deployments when they are due, one at a time, until stopped."""
    import prefect

    for console in logging.getLogger().handlers:  # nothing else tells of a run that could not start
        console.setLevel(min(console.level, logging.ERROR))
    prefect.serve(*served, limit=1, print_starting_message=False)


@contextmanager
def _file(project: Project, name: str) -> Iterator[Path]:
    own = project.root / "flows" / f"{name}.py"
    try:
        yield own if own.exists() else SHIPPED / "flows" / own.name
    except UserError:
        raise
    except Exception as error:
        cause = error.__cause__ or error
        raise UserError(f"{own} failed to load with {cause!r}. Correct the file.") from None


def schedule(cron: str | None, interval: str | None, timezone: str) -> Any:
    """A Prefect schedule."""
    from prefect.schedules import Cron, Interval

    if (cron is None) == (interval is None):
        raise UserError('Say when it runs, with either --cron "0 2 * * *" or --interval 6h.')
    try:
        ZoneInfo(timezone)
    except ZoneInfoNotFoundError, ValueError:
        raise UserError(f"There is no time zone '{timezone}'. Give one such as Europe/Lisbon.") from None
    if cron is not None:
        try:
            return Cron(cron, timezone=timezone)
        except ValueError:
            raise UserError(f"'{cron}' is not a cron line of five fields, such as \"0 2 * * *\".") from None
    if not (found := re.fullmatch("0*([1-9][0-9]{0,5})([smhd]?)", interval or "")):
        raise UserError(f"'{interval}' is not an interval. Give one such as 90s, 15m, 6h or 1d.")
    return Interval(timedelta(seconds=int(found[1]) * SECONDS[found[2]]), timezone=timezone)
