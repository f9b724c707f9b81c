"""Whole-body teleoperation for the Unitree G1."""
