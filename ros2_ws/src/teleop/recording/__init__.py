"""Bags of a run, and episodes."""
