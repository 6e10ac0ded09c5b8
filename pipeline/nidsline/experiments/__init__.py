"""Experiments in params.yaml: writing, removing, auditing and comparing them."""
