"""Commands that reproduce the papers' tables."""

import typer

app = typer.Typer()
paper = typer.Typer(help="Reproduce the five papers' tables.", no_args_is_help=True)
app.add_typer(paper, name="paper")
