"""The project folder: params.yaml, paths, transactions, git and DVC."""
