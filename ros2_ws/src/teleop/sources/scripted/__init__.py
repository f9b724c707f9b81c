"""A scripted person in a headset, who watches the simulated robot and works it through a scene's task."""

TASKS = ("box", "cup")
