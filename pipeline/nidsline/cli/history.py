"""Commands that compare results and trace them to their data."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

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
    sides: Annotated[
        list[str],
        typer.Argument(
            metavar="A [B]...",
            help="Commits, experiments, or COMMIT:EXPERIMENT. Each is compared with the first. "
            "One alone is compared with the working tree.",
        ),
    ],
    all_pairs: Annotated[
        bool, typer.Option("--all-pairs", help="Test every experiment against every other.")
    ] = False,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit with 1 if B is significantly worse, or stale.")
    ] = False,
    score: Annotated[
        list[str] | None,
        typer.Option(
            help="A score that must not regress, or to test among many experiments.  "
            "[default: the headline scores, or macro_f1]"
        ),
    ] = None,
    tolerance: Annotated[float, typer.Option(min=0, help="The loss to let pass, as a fraction.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Show, as Markdown, which scores differ and whether significantly. For two, also what was changed."""
    from nidsline.evaluation.metrics import HEADLINES

    project, many = Project.find(), len(sides) > 2 or all_pairs
    scores = list(dict.fromkeys(score or (["macro_f1"] if many and not fail_on_regression else HEADLINES)))
    if many:
        losses, outdated = _compare_many(project, sides, scores, all_pairs, tolerance, as_json)
    else:
        losses, outdated = _compare_two(project, sides, scores, tolerance, as_json)
    if fail_on_regression and losses:
        raise UserError(f"Regressed: {', '.join(losses)}.")
    if fail_on_regression and outdated:
        raise UserError("Stale or missing scores cannot show that nothing has regressed.")


def _compare_two(
    project: Project, given: Sequence[str], scores: Sequence[str], tolerance: float, as_json: bool
) -> tuple[list[str], list[str]]:
    """Returns the regressions, and the experiments whose scores are stale or missing."""
    from nidsline.cli.comparisons import code, markdown
    from nidsline.experiments import comparing
    from nidsline.lineage.snapshots import snapshot

    a, b = given[0], given[1] if given[1:] else None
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
    outdated = [each.experiments[0] for each in found if each.stale[0] and not old]
    outdated += [each.experiments[1] for each in found if each.stale[1]]
    _say_stale(outdated)
    unscored = [name for name in alone.get(sides[0], ()) if name in after.params.get("experiments", ())]
    for name in unscored:
        say(_no_scores(after, name))
    _check_scores(scores, [each.name for one in found for each in one.scores])
    if as_json:
        print(json.dumps({"comparisons": list(map(asdict, found)), "only_in": alone}, indent=2, default=str))
    else:
        notes = [
            f"Scored only in {code(side)}: {', '.join(map(code, names))}." for side, names in alone.items()
        ]
        print("\n\n".join([*(markdown(comparison, sides) for comparison in found), *notes]))
    losses = [
        f"{each.name} of {comparison.experiments[1]}"
        for comparison in found
        for each in comparison.scores
        if each.name in scores and each.regressed(tolerance)
    ]
    return losses, outdated + unscored


def _compare_many(
    project: Project,
    given: Sequence[str],
    scores: Sequence[str],
    all_pairs: bool,
    tolerance: float,
    as_json: bool,
) -> tuple[list[str], list[str]]:
    """Returns the same. A commit alone stands for its version of the first experiment that is named."""
    from nidsline.cli.comparisons import table_markdown
    from nidsline.evaluation.metrics import HEADLINES
    from nidsline.experiments.runs import Result
    from nidsline.experiments.significance_table import tabulate
    from nidsline.lineage.snapshots import snapshot

    sides = {side: _side(project, side) for side in given}
    usual = next((name for _, name in sides.values() if name), None)
    if len(sides) < 2 or usual is None:
        raise UserError("Name two or more different experiments, each as EXPERIMENT or COMMIT:EXPERIMENT.")
    results = {}
    with ExitStack() as opened:
        commits = {commit for commit, _ in sides.values()}
        states = {commit: opened.enter_context(snapshot(project, commit)) for commit in commits}
        stale = {commit: state.stale() for commit, state in states.items()}
        for side, (commit, named) in sides.items():
            if (name := named or usual) not in states[commit].experiments():
                raise UserError(_no_scores(states[commit], name))
            results[side] = Result.read(states[commit], name, name in stale[commit])
    table = tabulate(results, scores, all_pairs)
    _check_scores(scores, [name for each in table.experiments for name in each.mean])
    _say_stale(outdated := [side for side, each in results.items() if each.stale])
    print(json.dumps(asdict(table), indent=2) if as_json else table_markdown(table, [*HEADLINES, *scores]))
    losses = [
        f"{d.score} of {d.second} against {d.first}" for d in table.differences if d.regressed(tolerance)
    ]
    return losses, outdated


def _say_stale(names: Collection[str]) -> None:
    if names:
        shown = ", ".join(dict.fromkeys(names))
        say(f"Stale: {shown}. Run `dvc repro` or, after a git checkout, `dvc checkout`.")


def _no_scores(state: Snapshot, name: str) -> str:
    from nidsline.project.settings import suggestion

    start = (
        f"{f'Commit {state.commit[:7]}' if state.commit else 'The working tree'} has no scores for '{name}'"
    )
    if name not in (known := state.params.get("experiments", {})):
        return f"{start}: its params.yaml has no such experiment. {suggestion(name, known)}"
    if state.commit:
        return f"{start}: it had not been run, or reports/metrics/{name}.json was not committed."
    return f"{start}: it has not been run, or reports/metrics/{name}.json was deleted. Run `dvc repro`."


def _check_scores(scores: Sequence[str], found: Sequence[str]) -> None:
    from nidsline.evaluation.metrics import HEADLINES
    from nidsline.project.settings import suggestion

    known = list(dict.fromkeys([*HEADLINES, *found]))
    if unknown := [name for name in scores if name not in known]:
        raise UserError(f"There is no score '{unknown[0]}'. {suggestion(unknown[0], known)}")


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
    snapshots: tuple[Snapshot, Snapshot], named: tuple[str, str], sides: tuple[str, str]
) -> tuple[list[tuple[str, str]], dict[str, list[str]]]:
    """The experiments to compare, and those that only one side has."""
    scored = [snapshot.experiments() for snapshot in snapshots]
    for names, name, state in zip(scored, named, snapshots, strict=True):
        if name and name not in names:
            raise UserError(_no_scores(state, name))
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
