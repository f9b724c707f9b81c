"""From motion to a model file."""
