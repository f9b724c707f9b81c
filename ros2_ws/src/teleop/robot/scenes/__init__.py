"""Things for the simulated robot to work with. The shipped scenes are MJCF files here, marked as a user's would be."""

from pathlib import Path

from teleop.errors import TeleopError

SHIPPED = {"box": "none", "cup": "dex3"}  # and the hands that each needs
SEEDS = 2**31


def scene_path(name: str) -> Path:
    """`name` is a shipped scene's, or an MJCF file's path."""
    if name.lower() in SHIPPED:
        return Path(__file__).with_name(f"{name.lower()}.xml")
    path = Path(name).expanduser().absolute()
    if not path.is_file():
        raise TeleopError(f"There is no scene {name!r}. Choose {' or '.join(SHIPPED)}, or give an MJCF file's path.")
    return path
