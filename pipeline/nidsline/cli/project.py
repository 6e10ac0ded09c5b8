"""Commands that make a project and run its stages."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from nidsline.project.create import create
from nidsline.project.folder import Project

app = typer.Typer()


@app.command()
def init(
    directory: Path,
    empty: Annotated[bool, typer.Option("--empty", help="Start with no datasets or experiments.")] = False,
) -> None:
    """Make a git and DVC project."""

    project = create(directory, empty)
    print(f"Made {project.root}. In it, run: {'nids data add NAME PATH' if empty else 'dvc repro'}")


@app.command(hidden=True)
def stage(kind: str, name: Annotated[str, typer.Argument()] = "") -> None:
    """Run one stage. dvc.yaml calls this."""
    from nidsline.project import plugin_links

    project = Project.find()
    project.params()  # a mistake stops the stage before its imports
    plugin_links.write(project)  # a file may be newer than the setting that names it
    import_module(f"nidsline.stages.{kind}").run(project, name)


@app.command(hidden=True)
def stage_worker(descriptor: int) -> None:
    """Run the stages that another command sends."""
    from nidsline.orchestration.worker import serve

    serve(descriptor, stage)
