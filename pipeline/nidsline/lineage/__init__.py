"""The record of every step that led to an output: writing it, tracing it and verifying it."""
