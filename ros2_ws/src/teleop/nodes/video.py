"""The source node of video.launch.py."""

from pathlib import Path

from teleop.errors import TeleopError
from teleop.nodes.source import SourceNode
from teleop.sources.protocol import Source
from teleop.sources.video.camera import camera_address


class VideoSourceNode(SourceNode):
    def make_source(self) -> Source:
        if address := camera_address(self.setting("video")):
            if self.setting("gvhmr"):
                raise TeleopError("GVHMR takes only whole files. For a live camera, leave gvhmr:= out.")
            from teleop.sources.video.live import CameraSource

            return CameraSource(address, self.setting("rig"), self.say)
        return self._play(Path(self.setting("video")).expanduser())

    def _play(self, path: Path) -> Source:
        from teleop.sources.clip import ClipSource
        from teleop.sources.video.files import read_video
        from teleop.sources.video.gvhmr import Gvhmr

        folder, rig = self.setting("gvhmr"), self.setting("rig")
        gvhmr = Gvhmr(Path(folder), self.setting("gvhmr_python"), self.setting("gvhmr_camera") == "still")
        clip = read_video(path, self.say, gvhmr if folder else None, self.setting("fps") or None)
        self.clip_check(rig).admit(clip, path.name)
        return ClipSource(clip, rig)
