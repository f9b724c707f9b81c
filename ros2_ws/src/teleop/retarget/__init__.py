"""Offline retargeting of human motion to the G1."""
