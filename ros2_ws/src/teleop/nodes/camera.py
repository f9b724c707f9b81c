"""Draws the robot: the camera topics, and the video."""

from pathlib import Path

from sensor_msgs.msg import CompressedImage

from teleop.control import figure, topics
from teleop.control.command import Command
from teleop.nodes.base import StackNode
from teleop.nodes.images import image_message
from teleop.robot.hands import DEX3
from teleop.robot.pictures import HEIGHT, WIDTH, NoGraphicsError, Renderer, StickFigure, jpeg, require_view
from teleop.robot.scenes.scene import load_scene
from teleop.robot.scenes.state import SceneState

_FPS, _ASKED_FPS = 10, 30  # the second for the views that draw:= names
_BESIDE_M = 0.9


class CameraNode(StackNode):
    niceness = 10

    def __init__(self) -> None:
        super().__init__("camera")
        views, video_path = self._views(), self.setting("save_video")
        self._renderer, self._video = None, None
        scene = load_scene(self.setting("scene"))
        try:
            self._renderer = Renderer(scene=scene, dex3=self.setting("hands") == DEX3.name)
        except NoGraphicsError as error:
            if video_path:
                raise
            self.say(f"Carrying on without a camera. {error}")
            return
        if video_path:
            from teleop.robot.video import VideoWriter  # FFmpeg is large

            self._video = VideoWriter(Path(video_path), WIDTH, HEIGHT)
        self._outlets = {view: self.create_publisher(CompressedImage, topics.camera(view), 1) for view in views}
        asked = self.setting("draw").replace(",", " ").split()
        self._fps, self._frames = {view: _ASKED_FPS if view in asked else _FPS for view in views}, dict[str, int]()
        self._scene = SceneState()
        self._scenes = self.reader(topics.SCENE) if scene else None
        self._states = self.reader(topics.STATE)
        self.reader(topics.COMMAND, self._on_command)

    def _views(self) -> list[str]:
        views = self.setting("views").replace(",", " ").split()
        for view in views:
            require_view(view)
        if self.setting("robot") != "g1":
            return views
        if "head" in views:
            self.say("No head camera. Pass camera:=ADDRESS: a drawn one would show an empty floor, whatever is there.")
        return [view for view in views if view == "outside"]

    def _on_command(self, command: Command) -> None:
        """A state is drawn once it is answered: drawing it at once would take a core from the control loop."""
        assert self._renderer is not None
        if (state := self._states.take()) is None:
            return
        finger_rad = DEX3.positions(state.grip)
        if self._scenes is not None:
            self._scene = self._scenes.take() or self._scene
            if not self._scene.layout:
                return
            (state, command), finger_rad = figure.in_scene(state, command, self._scene), self._scene.finger_rad
            self._renderer.place_objects(self._scene)
        self._renderer.place_fingers(finger_rad)
        qpos, sent_s = figure.qpos(state, command), self._states.sent_s
        for view, outlet in self._outlets.items():
            frame = int(state.time_s * self._fps[view] + 1e-6)  # only the newest state comes, so lateness drops frames
            if frame != self._frames.get(view) and outlet.get_subscription_count():
                self._frames[view] = frame
                outlet.publish(image_message(jpeg(self._renderer.render(qpos, view, state.time_s)), sent_s))
        if self._video is not None and self._video.wants(state.time_s):
            figures = _stick_figures(figure.place_figures(state, command))
            self._video.add(self._renderer.render(qpos, "outside", state.time_s, figures, _BESIDE_M), state.time_s)

    def close(self) -> None:
        if self._video is not None:
            self._video.close()
            frames, missed = self._video.frames, self._video.missed
            busy = f" ({missed} of {frames + missed} frames missed: this computer was busy)" if missed else ""
            self.say(
                f"Video: {self._video.path}{busy}" if frames else "No video: the run ended before its first frame."
            )
        if self._renderer is not None:
            self._renderer.close()


def _stick_figures(figures: figure.Figures) -> list[StickFigure]:
    """The operator; and the completed body where a headset gives only a few points."""
    operator = StickFigure(figures.operator_points_m, figures.operator_bones_m, figure.OPERATOR_RGB)
    if len(operator.bones_m) or not len(operator.points_m):
        return [operator]
    return [operator, StickFigure(operator.points_m[:0], figures.completed_bones_m, figure.COMPLETED_RGB)]
