"""One module per DVC stage. Each has `run(project, name)`: load, call the library, save."""
