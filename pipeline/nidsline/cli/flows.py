"""Commands that run flows, retrain and keep to a schedule."""

import typer

app = typer.Typer()
