"""Commands that compare results and trace them to their data."""

import typer

app = typer.Typer()
