"""Bags of a run."""
