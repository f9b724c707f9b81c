"""Episodes that a figure acts in our own scenes, where the robot's true view can be drawn too."""

from contextlib import closing
from dataclasses import dataclass

import av
import mujoco
import numpy as np
import yaml
from PIL import Image
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from egocentric.people import left_hand_m
from teleop.egocentric.episode import HAND_BONES, KNUCKLES, SIDES
from teleop.robot.assembly import assemble
from teleop.robot.pictures import Renderer
from teleop.robot.scenes.scene import Scene
from teleop.robot.scenes.state import SceneState
from teleop.robot.scenes.world import World
from teleop.robot.simulation import Simulation

FOVY_DEG = 75
SKINS = ((0.87, 0.67, 0.55), (0.45, 0.3, 0.22), (0.72, 0.52, 0.38))
SLEEVES = ((0.2, 0.35, 0.3), (0.85, 0.85, 0.85), None, (0.5, 0.2, 0.45))
_TO_OPENCV = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_GRASP_M = np.array([0.085, 0.045, -0.01])  # the middle of a cup, from the right wrist


@dataclass(frozen=True)
class Performance:
    """A row a frame, in the scene's world."""

    scene: Scene
    seed: int
    times_s: np.ndarray
    cameras: np.ndarray
    hands_m: np.ndarray
    shoulders_m: np.ndarray
    object_poses: np.ndarray

    def state(self, frame):
        return SceneState(object_poses=self.object_poses[frame])


def perform(name, seed, fps=30):
    """`cup` is done standing. For `box` the figure walks, carries and crouches."""
    scene = Scene(name)
    poses = World(scene, Simulation(assemble(scene, dex3=True).compile()), seed=seed).observe().object_poses
    places = {
        body: (pose[:3], 2 * np.arctan2(pose[6], pose[3])) for body, pose in zip(scene.objects, poses, strict=False)
    }
    script = {"cup": _cup_script, "box": _box_script}[name](places)
    times_s = np.arange(round(script[-1][0] * fps)) / fps
    rows = PchipInterpolator([row[0] for row in script], [np.hstack(row[1:]) for row in script])(times_s)
    head_m, yaw, pitch, left_m, right_m, curl, thing_m, thing_yaw = np.split(rows, np.cumsum([3, 1, 1, 3, 3, 2, 3]), 1)
    random, body = np.random.default_rng(seed), Rotation.from_euler("z", yaw)
    head_m[:, 2] += random.uniform(-0.08, 0.1)
    stride = np.linalg.norm(np.diff(head_m[:, :2], axis=0, prepend=head_m[:1, :2]), axis=1).cumsum() * np.pi / 0.5
    head_m += body.apply(np.c_[0 * stride, 0.02 * np.sin(stride), 0.015 * np.cos(2 * stride)])
    glances = np.c_[yaw, pitch, 0 * yaw] + _wander(random, (len(rows), 3), fps) * (0.07, 0.04, 0.02)
    cameras = np.tile(np.eye(4), (len(rows), 1, 1))
    cameras[:, :3, :3], cameras[:, :3, 3] = Rotation.from_euler("ZYX", glances).as_matrix() @ _TO_OPENCV, head_m
    hands_m = [
        wrists_m[:, None] + (np.array([*map(left_hand_m, curls)]) * (1, sign, 1)) @ body.inv().as_matrix()
        for wrists_m, curls, sign in zip((left_m, right_m), curl.T, (1, -1), strict=True)
    ]
    shoulders_m = [head_m + body.apply((-0.12, aside_m, -0.22)) for aside_m in (0.19, -0.19)]
    object_poses = np.tile(poses, (len(rows), 1, 1))
    object_poses[:, scene.objects.index(name)] = np.c_[
        thing_m, np.cos(thing_yaw / 2), 0 * yaw, 0 * yaw, np.sin(thing_yaw / 2)
    ]
    return Performance(scene, seed, times_s, cameras, np.stack(hands_m, 1), np.stack(shoulders_m, 1), object_poses)


def holding(name, times_s):
    """Times × hands, by the scripts."""
    start_s, end_s, hands = {"cup": (1.5, 3.5, [False, True]), "box": (3.8, 11.2, [True, True])}[name]
    return ((times_s >= start_s) & (times_s <= end_s))[:, None] & hands


def _cup_script(places):
    """Rows of time, head, its yaw and pitch, the wrists, their curls, and the place and yaw of what is moved."""
    (cup, turn), up = places["cup"], np.array([0, 0, 0.13])
    goal, left, rest = (
        np.r_[places["basket"][0][:2] - (0.03, 0.03), cup[2] + 0.01],
        (0.33, 0.27, 0.84),
        (0.3, -0.27, 0.86),
    )
    steps = (
        (0.0, rest, 0.15, cup),
        (0.4, rest, 0.15, cup),
        (1.1, cup - _GRASP_M - (0.03, 0.03, 0), 0.1, cup),
        (1.5, cup - _GRASP_M, 0.65, cup),
        (2.1, cup - _GRASP_M + up, 0.65, cup + up),
        (2.9, goal - _GRASP_M + up, 0.65, goal + up),
        (3.5, goal - _GRASP_M, 0.65, goal),
        (3.9, goal - _GRASP_M + (-0.03, -0.03, 0.04), 0.1, goal),
        (4.8, rest, 0.15, goal),
    )
    return [
        (time_s, (0.12 + 0.3 * right[0] - 0.06, 0.2 * right[1], 1.45), 0, 0.75, left, right, (0.2, curl), thing, turn)
        for time_s, right, curl, thing in steps
    ]


def _box_script(places):
    (box, yaw), (platform, platform_yaw) = places["box"], places["platform"]

    def ahead(yaw, x, y=0.0, z=0.0):
        return Rotation.from_euler("z", yaw).apply((x, y, z))

    def row(time_s, middle, yaw, head_m, pitch, open_m, thing, thing_yaw):
        head = np.r_[(middle - ahead(yaw, 0.36))[:2], head_m]
        wrists = (middle + ahead(yaw, -0.12 - open_m, side * (0.16 + open_m / 2), 0.05) for side in (1, -1))
        return time_s, head, yaw, pitch, *wrists, (0.08, 0.08), thing, thing_yaw

    goal = platform + ahead(platform_yaw, -0.06, 0, 0.42)
    lifted, back, near = box + ahead(0, 0, 0, 0.14), box + ahead(yaw, -0.45, 0, 0.14), np.r_[goal[:2], box[2] + 0.12]
    return [
        row(0.0, np.array([0.36, 0, 0.9]), 0, 1.55, 0.55, 0.12, box, yaw),
        row(0.5, np.array([0.36, 0, 0.9]), 0, 1.55, 0.55, 0.12, box, yaw),
        row(3.0, box + ahead(0, 0, 0, 0.06), yaw, 1.5, 0.8, 0.1, box, yaw),
        row(3.8, box, yaw, 1.45, 0.85, 0, box, yaw),
        row(4.6, lifted, yaw, 1.53, 0.75, 0, lifted, yaw),
        row(6.0, back, yaw, 1.55, 0.7, 0, back, yaw),
        row(9.5, near, platform_yaw, 1.53, 0.8, 0, near, platform_yaw),
        row(11.2, goal, platform_yaw, 1.1, 0.9, 0, goal, platform_yaw),
        row(12.0, goal + ahead(0, 0, 0, 0.1), platform_yaw, 1.18, 0.9, 0.1, goal, platform_yaw),
    ]


def _wander(random, shape, fps):
    """Noise of unit size that changes over about half a second."""
    noise = gaussian_filter1d(random.standard_normal(shape), 0.4 * fps, axis=0)
    return noise / noise.std()


class Stage(Renderer):
    """Draws the figure's arms as well."""

    capsules = ()

    def film(self, performance, frame):
        skin, sleeve = SKINS[performance.seed % 3], SLEEVES[performance.seed % 4]
        self.capsules = []
        for hand_m, shoulder_m in zip(performance.hands_m[frame], performance.shoulders_m[frame], strict=True):
            bend_m = np.sqrt(max(0.3**2 - np.sum((hand_m[0] - shoulder_m) ** 2) / 4, 0))
            elbow_m = (hand_m[0] + shoulder_m) / 2 + bend_m * (shoulder_m - performance.cameras[frame, :3, 3]) / 0.31
            self.capsules += [(hand_m[a], hand_m[b], 0.015 if b in KNUCKLES else 0.009, skin) for a, b in HAND_BONES]
            self.capsules += [
                (0.9 * hand_m[0] + 0.1 * elbow_m, elbow_m, 0.027, skin),
                (0.6 * hand_m[0] + 0.4 * elbow_m, elbow_m, 0.04, sleeve or skin),
                (elbow_m, shoulder_m, 0.048, sleeve or skin),
            ]
        self.place_objects(performance.state(frame))
        return self.render_from(performance.cameras[frame], FOVY_DEG)

    def _draw(self, camera, figures, shift_m):
        return super()._draw(camera, self.capsules, shift_m)

    def _add_figure(self, figure, shift_m):
        start_m, end_m, radius_m, rgb = figure
        shape, kind = self._scene.geoms[self._scene.ngeom], mujoco.mjtGeom.mjGEOM_CAPSULE
        self._scene.ngeom += 1
        mujoco.mjv_initGeom(shape, kind, np.zeros(3), np.zeros(3), np.eye(3).ravel(), np.float32([*rgb, 1]))
        mujoco.mjv_connector(shape, kind, radius_m, start_m, end_m)
        shape.specular = 0.1


def write_episode(folder, performance, size=(640, 480), crf=18):
    """As a device would: H.264, depth in noisy millimetres at half the resolution, and key points a centimetre off."""
    (folder / "depth").mkdir(parents=True)
    random, fps = np.random.default_rng(performance.seed), round(1 / performance.times_s[1])
    with closing(Stage(*size, performance.scene)) as stage, av.open(str(folder / "rgb.mp4"), "w") as video:
        options = {"crf": str(crf), "preset": "veryfast", "threads": "1"}  # each count of threads gives other pixels
        stream = video.add_stream("h264", fps, options, width=size[0], height=size[1])
        for frame in range(len(performance.times_s)):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(stage.film(performance, frame), "rgb24")))
            depth_m = stage.depth_m()[::2, ::2]
            depth_m = np.where(depth_m < 5, depth_m * random.normal(1, 0.002, depth_m.shape), 0)
            Image.fromarray((1000 * depth_m).astype(np.uint16)).save(folder / f"depth/{frame}.png", compress_level=1)
        video.mux(stream.encode())
    focal = size[1] / 2 / float(np.tan(np.radians(FOVY_DEG / 2)))
    lens = {"fx": focal, "fy": focal, "cx": (size[0] - 1) / 2, "cy": (size[1] - 1) / 2}
    (folder / "episode.yaml").write_text(yaml.safe_dump({"version": 1, "instruction": performance.scene.task} | lens))
    errors_m = 0.006 * _wander(random, (len(performance.times_s), 2, 1, 3), fps)
    write_tables(folder, performance.times_s, performance.cameras, performance.hands_m + errors_m)


def write_tables(folder, times_s, cameras, hands):
    quaternions = Rotation.from_matrix(cameras[:, :3, :3]).as_quat(scalar_first=True)
    names = [f"{side}_{point}_{axis}" for side in SIDES for point in range(21) for axis in "xyz"]
    for name, header, rows in (
        ("camera", "x,y,z,qw,qx,qy,qz", np.c_[cameras[:, :3, 3], quaternions]),
        ("hands", ",".join(names), hands.reshape(len(hands), -1)),
    ):
        np.savetxt(folder / f"{name}.csv", np.c_[times_s, rows], "%.5f", ",", header=f"time,{header}", comments="")
