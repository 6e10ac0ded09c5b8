"""The scores of a project's experiments as they stand, and their order."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from nidsline.evaluation.summary import Summary
from nidsline.files import read_json
from nidsline.project.folder import Project
from nidsline.project.settings import Params
from nidsline.splitting.settings import SAME_TEST_ROWS


def summaries(
    project: Project, params: Params, names: Iterable[str], stale: Collection[str]
) -> dict[str, Summary]:
    """A repeat counts if both it and its experiment are fresh."""
    repeats = defaultdict(list)
    for name, repeat in params.repeats.items():
        fresh = f"repeat@{name}" not in stale and f"evaluate@{repeat.experiment}" not in stale
        if fresh and project.repeat(name).exists():
            repeats[repeat.experiment].append(project.repeat(name))
    return {
        name: Summary(read_json(path), list(map(read_json, repeats[name])))
        if (path := project.metrics(name)).exists()
        else Summary({})
        for name in names
    }


def rankings(params: Params, found: Mapping[str, Summary], stale: Collection[str]) -> list[list[str]]:
    """The experiments of each set of test rows. The best comes first, and stale ones after fresh ones."""
    groups = defaultdict(list)
    for name in found:
        split = params.splits[params.experiments[name].split]
        groups[split.dataset, split.model_dump_json(exclude=SAME_TEST_ROWS)].append(name)
    return [
        sorted(names, key=lambda n: (not found[n].metrics, f"evaluate@{n}" in stale, found[n].rank, n))
        for names in groups.values()
    ]
