"""Which generator a launch uses."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from teleop.errors import TeleopError
from teleop.sources.text.built_in import BuiltIn
from teleop.sources.text.programs import HyMotion, Kimodo
from teleop.sources.text.protocol import Generator


@dataclass(frozen=True)
class Choice:
    """The launch arguments of the same names."""

    generator: str = "auto"
    clips: str = ""
    embedding_model: str = ""
    kimodo: str = ""
    hy_motion: str = ""
    hy_motion_python: str = ""
    motion_seconds: float = 5.0

    def make(self) -> Generator:
        given = {"built-in": self.clips, "kimodo": self.kimodo, "hy-motion": self.hy_motion}
        wanted = ({name for name, setting in given.items() if setting} | {self.generator}) - {"auto"}
        if len(wanted) > 1:
            raise TeleopError(f"The arguments ask for {' and '.join(sorted(wanted))}. A launch has one generator.")
        if wanted == {"hy-motion"}:
            return HyMotion(Path(self.hy_motion).absolute(), self.hy_motion_python, self.motion_seconds)
        if wanted == {"kimodo"} or (not wanted and shutil.which("kimodo_gen")):
            return Kimodo(self.kimodo, self.motion_seconds)
        if not self.clips:
            return BuiltIn()
        from teleop.sources.text.library import Library

        return BuiltIn(Library(Path(self.clips), Path(self.embedding_model) if self.embedding_model else None))
