"""What tuning gains on test rows, and what pruning saves. NIDSLINE_DATA names the real data.

    python benchmarks/tuning.py FOLDER gains MODEL DATASET     one pair, on one core
    python benchmarks/tuning.py FOLDER pruning

Each part keeps a project under FOLDER and prints Markdown. Run it again to resume, or to print it again.
"""

import argparse
import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import real_data

from nidsline.files import read_json, write_json
from nidsline.project.dvc import environment
from nidsline.project.folder import Project
from nidsline.report.wording import assignments, percent
from nidsline.terminal import markdown_table
from nidsline.tuning.workers import JOBS, ONE_THREAD

SEEDS = 3


def nids(project: Project, *arguments: object) -> None:
    command = ["nids", *map(str, arguments)]
    subprocess.run(command, cwd=project.root, env=environment(), stdout=subprocess.DEVNULL, check=True)


def prepare(root: Path, model: str, dataset: str, *settings: str) -> Project:
    """A project with the experiment `base`, whose rows are encoded."""
    root.mkdir(parents=True, exist_ok=True)
    if not (project := Project(root.resolve())).params_file.exists():
        nids(project, "init", ".", "--empty")
    if dataset not in project.params().datasets:
        nids(project, "data", "add", dataset, real_data() / dataset)
    options = ("--dataset", dataset, "--model", model, "--protocol", "random")
    nids(project, "train", "base", *options, *(f"--set={each}" for each in settings), "--no-run")
    subprocess.run(["dvc", "repro", "--quiet", "encode"], cwd=root, env=environment(), check=True)
    return project


def tuned(project: Project, trials: int) -> tuple[dict[str, Any], float | None]:
    """The tune stage's result, and its CPU seconds unless it had to be resumed."""
    nids(project, "tune", "base", "--trials", trials, "--no-run")
    record = project.scratch / f"seconds-of-{trials}-trials.json"
    fresh, before = not project.trials("base").exists(), resource.getrusage(resource.RUSAGE_CHILDREN)
    nids(project, "stage", "tune", "base")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if fresh:
        write_json(record, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return read_json(project.tuning("base")), read_json(record) if record.exists() else None


def over_seeds(project: Project, name: str) -> list[str]:
    """Seed 0 is the experiment itself. `nids repeat` would train that one again."""
    from nidsline.experiments import plans

    plan, names = plans.plan_of(project.params(), name), [name]
    with project.edit() as document:
        for seed in range(1, SEEDS):
            names.append(f"{name}-seed-{seed}")
            plans.write(document, names[-1], plans.plan(plan.dataset, "", plan.recipe, {"seed": seed}, plan))
    for each in names:
        nids(project, "train", each)
    runs = [read_json(project.metrics(each)) for each in names]
    columns = [[run[key] for run in runs] for key in ("accuracy", "macro_f1")]
    columns.append([run["validation"]["macro_f1"] for run in runs])
    return [f"{percent(statistics.mean(each))} ± {percent(statistics.stdev(each))}" for each in columns]


def gains(folder: Path, model: str, dataset: str, trials: int, settings: list[str]) -> None:
    project = prepare(folder / f"{model}-{dataset}", model, dataset, *settings)
    found, seconds = tuned(project, trials)
    nids(project, "tune", "base")
    own, best = (percent(found["trials"][at]["score"]) for at in (0, found["best_trial"]))
    rows = ("before", own, *over_seeds(project, "base")), ("after", best, *over_seeds(project, "base-tuned"))
    header = ("", f"Validation {found['objective']}", "Test accuracy", "Test macro-F1", "Validation macro-F1")
    print(f"## {' '.join([model, 'on', dataset, *settings])}\n\n{markdown_table(header, rows)}\n")
    cost = f"{seconds:,.0f} CPU seconds" if seconds else "resumed, so not timed"
    print(f"Means and standard deviations over {SEEDS} seeds. {trials} trials: {cost}.")
    print(f"Best: `{assignments(found['best'])}`. Importance: {assignments(found['importance']) or 'n/a'}.")


def plain_loop(project: Project, trials: int) -> list[tuple[float, float]]:
    """Each trial's score and CPU seconds under `study.optimize`, with the same space, fit and objective."""
    import optuna

    from nidsline.experiments.rows import training_data
    from nidsline.model.fitting import fit
    from nidsline.tuning import fits, objectives
    from nidsline.tuning.search import suggest
    from nidsline.tuning.space import space_of, with_values

    params, record = project.params(), project.scratch / "plain.json"
    base, tuning = params.experiments["base"], params.tunings["base"]
    data, space = training_data(project, base.split, base.train_on), space_of(tuning, base.settings, "base")
    done = read_json(record) if record.exists() else []

    def objective(trial: optuna.Trial) -> float:
        start, settings = time.process_time(), with_values(base.settings, suggest(trial, space))
        if trial.number == len(done):
            matrix = fits.confusion(fit("plain", data, settings)[0], data.validation)
            done.append((objectives.score(tuning.objective, matrix), time.process_time() - start))
            write_json(record, done)
        return done[trial.number][0]

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=tuning.seed))
    study.optimize(objective, trials)
    return done[:trials]


def pruning(folder: Path, model: str, dataset: str, trials: int, settings: list[str]) -> None:
    project = prepare(folder / f"pruning-{model}-{dataset}", model, dataset, *settings)
    found, seconds = tuned(project, trials)
    scores, times = zip(*plain_loop(project, trials), strict=True)
    cost = (f"{seconds:,.0f}", f"{seconds / sum(times):.2f}") if seconds else ("resumed", "")
    rows = (
        ("Plain Optuna loop", percent(max(scores)), f"{sum(times):,.0f}", "1.00"),
        ("`nids tune`", percent(found["trials"][found["best_trial"]]["score"]), *cost),
    )
    header = ("", f"Best validation {found['objective']}", "CPU seconds", "Share")
    print(f"## {' '.join([model, 'on', dataset, *settings])}\n\n{markdown_table(header, rows)}\n")
    print(f"{trials} trials each. Untuned, it scores {percent(found['trials'][0]['score'])}.")
    print(f"The plain loop's five best: {', '.join(map(percent, sorted(scores, reverse=True)[:5]))}.")


def main() -> None:
    parts: dict[str, Callable[..., None]] = {"gains": gains, "pruning": pruning}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("model", nargs="?", default="dnn")
    parser.add_argument("dataset", nargs="?", default="unsw-nb15")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--set", action="append", default=[], help="such as max_rows=5000")
    given = parser.parse_args()
    os.environ.update(ONE_THREAD | {JOBS: "1"})
    parts[given.part](given.folder, given.model, given.dataset, given.trials, given.set)


if __name__ == "__main__":
    main()
