"""A person in front of one camera, live or filmed."""
