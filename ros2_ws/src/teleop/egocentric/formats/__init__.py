"""Readers of egocentric recordings."""
