"""The teleop command."""
