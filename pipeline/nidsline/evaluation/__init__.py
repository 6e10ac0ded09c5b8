"""Metrics, intervals, drift and audits."""
