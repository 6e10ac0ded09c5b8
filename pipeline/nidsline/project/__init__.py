"""The project folder: params.yaml, paths, lineage and DVC."""
