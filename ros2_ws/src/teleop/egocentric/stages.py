"""Each stage as a job that leaves files in the work folder, named after all that they depend on."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from teleop.egocentric.controllers import TICKS_PER_FRAME, Controller
from teleop.egocentric.formats.finding import Found
from teleop.egocentric.formats.video import Video
from teleop.egocentric.labels import Labels, generate_labels
from teleop.egocentric.motion import generate_motion
from teleop.egocentric.own_controller import OwnController
from teleop.egocentric.preview import write_preview
from teleop.egocentric.record import CanonicalRecord
from teleop.egocentric.storage import key_of, model_digest, whole_file
from teleop.egocentric.survey import Surveyed
from teleop.egocentric.twist2_controller import Twist2Controller
from teleop.egocentric.view import RobotMotion, robot_views
from teleop.egocentric.view.depth_model import NO_MODEL, load_depth_model
from teleop.errors import TeleopError
from teleop.record import Array
from teleop.robot.observation import IMAGE_SIZE
from teleop.robot.video import VideoWriter

RECIPE = 3  # raise it when a stage's results change, so that stored ones are made again
CONTROLLERS: dict[str, Callable[[Path], Controller]] = {"teleop": OwnController, "twist2": Twist2Controller}
Progress = Callable[[float], None]


@dataclass(frozen=True)
class Options:
    tracker: Path  # our policy, for stage 1
    controller: str  # one of CONTROLLERS
    controller_model: Path
    work: Path
    depth_model: str | None = None

    def make_controller(self) -> Controller:
        return CONTROLLERS[self.controller](self.controller_model)


@dataclass(frozen=True)
class Plan:
    """An episode's files in the work folder."""

    found: Found
    seconds: float
    options: Options
    depth: str  # "measured", "model" or "table"
    depth_model: Path | None  # found once, so that no worker's download can turn out otherwise
    motion: Path
    view: Path
    labels: Path

    @property
    def preview(self) -> Path:
        return self.view.with_suffix(".preview.mp4")

    @property
    def key(self) -> str:
        return key_of(self.view.name, self.labels.name)


def plans_for(episodes: list[Surveyed], options: Options) -> list[Plan]:
    digest, plans = cache(model_digest), []
    depth_model = None if all(episode.has_depth for episode in episodes) else load_depth_model(options.depth_model)
    for episode in episodes:
        folder = options.work / key_of(RECIPE, episode.content, digest(options.tracker))
        model = depth_model.path.absolute() if depth_model and not episode.has_depth else None
        depth = "measured" if episode.has_depth else "model" if model else "table"
        view = key_of(folder.name, model and digest(model))
        labels = key_of(folder.name, options.controller, digest(options.controller_model))
        files = folder / "canonical.npz", folder / f"view-{view}.mp4", folder / f"labels-{labels}.npz"
        plans.append(Plan(episode.found, episode.seconds, options, depth, model, *files))
    return plans


def make_motion(plan: Plan, progress: Progress) -> None:
    generate_motion(plan.found.read(), plan.options.tracker, progress=progress).save(plan.motion)


def make_view(plan: Plan, progress: Progress) -> None:
    episode, record, rows = plan.found.read(), CanonicalRecord.load(plan.motion), slice(0, -1, TICKS_PER_FRAME)
    motion = RobotMotion(record.times_s[rows], record.qpos[rows], record.finger_rad[rows], record.human_to_robot)

    def stored(video: VideoWriter) -> Iterator[Array]:
        pictures = robot_views(episode, motion, str(plan.depth_model or NO_MODEL))
        for picture, time_s in zip(pictures, motion.times_s, strict=True):
            video.add(picture, time_s)
            progress(motion.times_s[1])
            yield picture

    with (
        whole_file(plan.view) as view,
        whole_file(plan.preview) as preview,
        closing(VideoWriter(view, *IMAGE_SIZE)) as video,
    ):
        write_preview(preview, episode, motion, stored(video))


def make_labels(plan: Plan, progress: Progress) -> None:
    record = CanonicalRecord.load(plan.motion)
    generate_labels(record, plan.options.make_controller(), progress=progress).save(plan.labels)


@dataclass(frozen=True)
class Stage:
    name: str
    make: Callable[[Plan, Progress], None]
    opens: Callable[[Path], object]
    files: tuple[str, ...]  # of a plan

    def file(self, plan: Plan) -> Path:
        return getattr(plan, self.files[0])

    def is_done(self, plan: Plan) -> bool:
        try:
            return all(self.opens(getattr(plan, name)) for name in self.files)
        except (TeleopError, FileNotFoundError):
            return False


MOTION = Stage("motion", make_motion, CanonicalRecord.load, ("motion",))
VIEW = Stage("view", make_view, Video, ("view", "preview"))
LABELS = Stage("labels", make_labels, Labels.load, ("labels",))
