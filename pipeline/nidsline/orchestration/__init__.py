"""Running the project's work as Prefect tasks."""
