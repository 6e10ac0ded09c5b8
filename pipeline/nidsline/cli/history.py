"""Commands that compare results and trace them to their data."""

import json
from collections import Counter
from contextlib import nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nidsline.cli.comparisons import code, markdown
from nidsline.cli.tables import print_table
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.project import git
from nidsline.project.folder import Project
from nidsline.terminal import listed, marked, say

if TYPE_CHECKING:
    from nidsline.lineage.snapshots import Snapshot

app = typer.Typer()

BROKEN = ("changed", "missing")
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def compare(
    a: Annotated[str, typer.Argument(help="A commit, an experiment, or COMMIT:EXPERIMENT.")],
    b: Annotated[str | None, typer.Argument(help="Likewise.  [default: the working tree]")] = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit with 1 if B is significantly worse, or stale.")
    ] = False,
    score: Annotated[
        list[str] | None, typer.Option(help="A score that must not regress.  [default: the headline scores]")
    ] = None,
    tolerance: Annotated[float, typer.Option(min=0, help="The loss to let pass, as a fraction.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Show, as Markdown, which scores changed, whether significantly, and what was changed."""
    from nidsline.evaluation.metrics import HEADLINES
    from nidsline.experiments import comparing
    from nidsline.lineage.snapshots import snapshot
    from nidsline.project.settings import suggestion

    project = Project.find()
    if b is None and a in project.params().experiments:
        a, b = f"HEAD:{a}", a
    (old, first), (new, second) = _side(project, a), _side(project, b) if b else (None, "")
    sides = (a, b or "working tree")
    with snapshot(project, old) as before, snapshot(project, new) as after:
        pairs, alone = _pairs((before, after), (first or second, second or first), sides)
        stale = before.stale(), after.stale()
        found = [
            comparing.compare(before, one, after, other, (one in stale[0], other in stale[1]))
            for one, other in pairs
        ]
    outdated = [each.experiments[1] for each in found if each.stale[1] or (each.stale[0] and not old)]
    unscored = alone.get(sides[0], ())
    outdated += [name for name in unscored if name in after.params.get("experiments", ())]
    if outdated:
        say(f"Stale: {', '.join(outdated)}. Run `dvc repro` or, after a git checkout, `dvc checkout`.")
    known = list(dict.fromkeys([*HEADLINES, *(each.name for one in found for each in one.scores)]))
    if unknown := [name for name in score or () if name not in known]:
        raise UserError(f"There is no score '{unknown[0]}'. {suggestion(unknown[0], known)}")
    if as_json:
        print(json.dumps({"comparisons": list(map(asdict, found)), "only_in": alone}, indent=2, default=str))
    else:
        notes = [f"Only in {code(side)}: {', '.join(map(code, names))}." for side, names in alone.items()]
        print("\n\n".join([*(markdown(comparison, sides) for comparison in found), *notes]))
    losses = [
        f"{each.name} of {comparison.experiments[1]}"
        for comparison in found
        for each in comparison.scores
        if each.name in (score or HEADLINES) and each.regressed(tolerance)
    ]
    if fail_on_regression and losses:
        raise UserError(f"Regressed: {', '.join(losses)}.")
    if fail_on_regression and outdated:
        raise UserError("Stale scores cannot show that nothing has regressed.")


def _side(project: Project, given: str) -> tuple[str | None, str]:
    """The commit, if it names one, and the experiment."""
    from nidsline.project.settings import suggestion

    if given in (experiments := project.params().experiments):
        return None, given
    revision, _, experiment = given.partition(":")
    if commit := git.commit_of(project, revision):
        return commit, experiment
    if revision == "HEAD":
        raise UserError("There is no commit to compare with yet. Make one, or name two experiments.")
    known = [*git.words(project, "branch", "--format=%(refname:short)"), *experiments]
    raise UserError(f"'{revision}' is neither a commit nor an experiment. {suggestion(revision, known)}")


def _pairs(
    snapshots: tuple["Snapshot", "Snapshot"], named: tuple[str, str], sides: tuple[str, str]
) -> tuple[list[tuple[str, str]], dict[str, list[str]]]:
    """The experiments to compare, and those that only one side has."""
    scored = [snapshot.experiments() for snapshot in snapshots]
    for names, name, side in zip(scored, named, sides, strict=True):
        if name and name not in names:
            raise UserError(f"{side} has no scores for '{name}'. Run it, and commit reports/metrics.")
    if all(named):
        return [named], {}
    if not any(scored):
        raise UserError("Neither side has any scores. Run an experiment, and commit reports/metrics.")
    shared = [name for name in scored[1] if name in scored[0]]
    alone = {side: [n for n in names if n not in shared] for side, names in zip(sides, scored, strict=True)}
    return [(name, name) for name in shared], {side: names for side, names in alone.items() if names}


@app.command()
def lineage(
    model: Annotated[
        str, typer.Argument(help="An experiment, a model's id as `score` gives it, or a folder.")
    ],
    as_json: AsJson = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Rehash the chain; fail if a link changed.")
    ] = False,
    line: Annotated[
        str | None, typer.Option(metavar="FILE:LINE", help="Follow one raw line forward.")
    ] = None,
) -> None:
    """Trace a model and its scores back to the raw files."""
    from nidsline.cli.chains import print_chain
    from nidsline.lineage import tracing
    from nidsline.lineage.snapshots import snapshot
    from nidsline.registry.names import locate

    project, (folder, commit) = Project.nearest(), locate(model)
    with snapshot(project, commit) if project else nullcontext() as state:
        steps = tracing.chain(state, folder)
        id = steps.training.model
        found: dict[str, Any] = {"model": id, "commit": commit, "simulated": steps[-1].simulated}
        found["steps"], found["feedback"] = steps.dump(), _feedback(project, steps.training.name)
        if verify:
            found["links"] = [asdict(link) for link in tracing.verify(state, folder, steps)]
            found["changed_code"] = list(dict.fromkeys(tracing.changed_code(steps)))
    if line:
        from nidsline.lineage.following import follow

        file, _, number = line.rpartition(":")
        if not (file and number.isdecimal() and 0 < int(number) < 2**63):
            raise UserError(f"--line takes FILE:LINE, such as monday.csv:42, not '{line}'.")
        found["line"] = follow(Project.find(), folder, steps, file, int(number))
    if commit and not as_json:
        print(f"{id} is in commit {commit}.\n")
    if as_json:
        print(json.dumps(found, indent=2))
    elif verify or line:
        print(marked(id, simulated=found["simulated"]))
        for rows in filter(None, (found.get("links"), found.get("line"))):
            print_table(list(rows[0]), [list(row.values()) for row in rows])
    else:
        if verdicts := found["feedback"]:
            rules = "{path}  sha256 {sha256}, with {rules:,} rules".format(**verdicts)
            print(f"feedback\n  {'now':<10}{rules}. A batch keeps a copy of those that labelled it\n")
        print_chain(steps)
    if verify:
        _conclude(found["links"], found["changed_code"])


def _feedback(project: Project | None, experiment: str) -> dict[str, Any] | None:
    if not project or not (path := project.feedback(experiment)).is_file():
        return None
    rules = len(path.read_bytes().strip().splitlines()[1:])
    return {"path": path.relative_to(project.root).as_posix(), "sha256": file_digest(path), "rules": rules}


def _conclude(links: list[dict[str, str]], changed_code: list[str]) -> None:
    if changed_code:
        say(f"nidsline's code has changed since, so a rerun may differ: {listed(changed_code, 5)}.")
    broken = [f"{each['path']} ({each['state']})" for each in links if each["state"] in BROKEN]
    if broken:
        raise UserError(
            f"The chain is broken at {listed(broken, 5)}. If the data was changed on purpose, "
            "train again. Otherwise run `dvc checkout` or `dvc pull`."
        )
    states = Counter(link["state"] for link in links)
    if states["unchecked"]:
        say(f"The model is intact. The other {states['unchecked']} links can only be checked in its project.")
    elif states["rebuilt"]:
        say(f"The model and its raw files are intact. Later runs rebuilt {states['rebuilt']} other links.")
    else:
        say(f"All {len(links)} links are intact.")
