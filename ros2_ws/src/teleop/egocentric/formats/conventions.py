"""Works out a recording's unit and axes from what is known of people: how large hands are, and where they are held."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from teleop.egocentric.episode import KNUCKLES, TIPS, WRIST, moved
from teleop.egocentric.formats.settings import UNITS_M, Settings
from teleop.errors import TeleopError
from teleop.record import Array

# Columns: the picture's right, its down and the line of sight, in each convention's own axes.
CAMERA_AXES = {
    "opencv": np.eye(3),
    "opengl": np.diag([1.0, -1, -1]),
    "ros": np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]),
    "unity": np.diag([1.0, -1, 1]),
    "unreal": np.array([[0.0, 0, 1], [1, 0, 0], [0, -1, 0]]),
}
_UP_AXES = {
    f"{sign}{name}": np.eye(3)[index] * int(f"{sign}1") for sign in ("", "-") for index, name in enumerate("xyz")
}
_PALM_M = (0.055, 0.135)  # from the wrist to the middle finger's knuckle
_REACH_M = (0.1, 1.15)  # from the camera to a hand
_MOST_ASIDE_RAD, _MOST_TILT_RAD = 1.5, 0.7
_FLAT_HAND = 0.04  # palm lengths; fingers that curl less do not show which hand it is


@dataclass(frozen=True)
class Conversion:
    camera_poses: Array  # as an `Episode` has them
    points_to_world: Array  # frames × 4 × 4, for the file's key points


def convert(poses: Array, hands: Array, settings: Settings) -> Conversion:
    """`hands` is frames × 2 × 21 × 3 with NaN where lost. What the settings state is taken; the rest is inferred."""
    scale = np.diag([*[_unit_m(hands, settings)] * 3, 1])
    poses, hands_m = scale @ poses @ np.linalg.inv(scale), hands * scale[0, 0]
    camera, to_world = _camera_and_frame(poses, hands_m, settings)
    hands_m = moved(to_world, hands_m)
    _check_sides(moved(np.linalg.inv(camera), hands_m))
    upright = _upright(_up(camera, hands_m, settings), mirrored=np.linalg.det(camera[0]) < 0)
    return Conversion(upright @ camera, upright @ to_world @ scale)


def _unit_m(hands: Array, settings: Settings) -> float:
    palm = np.nanmedian(np.linalg.norm(hands[:, :, KNUCKLES[2]] - hands[:, :, WRIST], axis=-1))
    for unit in [settings.units] if settings.units else UNITS_M:
        if _PALM_M[0] < palm * UNITS_M[unit] < _PALM_M[1]:
            return UNITS_M[unit]
    raise TeleopError(
        f"a palm (point 0 to point 9) is {palm:.3g} long, which is not a hand's size in "
        f"{settings.units or ', '.join(UNITS_M)}. Key points must be metric, in 3-D and in MediaPipe's order."
    )


def _camera_and_frame(poses: Array, hands_m: Array, settings: Settings) -> tuple[Array, Array]:
    """The reading that puts the hands within reach and in front of the camera. The documented one is tried first."""
    mirrored = _curl(hands_m) < -_FLAT_HAND
    names = (
        [settings.camera_axes] if settings.camera_axes else list(CAMERA_AXES)[3:] if mirrored else list(CAMERA_AXES)[:3]
    )
    fitting = {}
    for direction, frame in product(
        [settings.poses] if settings.poses else ("camera_to_world", "world_to_camera"),
        [settings.hands_frame] if settings.hands_frame else ("world", "camera"),
    ):
        camera = poses if direction == "camera_to_world" else np.linalg.inv(poses)
        to_world = camera if frame == "camera" else np.broadcast_to(np.eye(4), camera.shape)
        seen_m = moved(np.linalg.inv(camera) @ to_world, hands_m[:, :, KNUCKLES[2]])
        aside_rad, name = min((_aside_rad(seen_m @ CAMERA_AXES[name]), name) for name in names)
        reach_m = np.nanpercentile(np.linalg.norm(seen_m, axis=-1), (10, 90))
        if aside_rad < _MOST_ASIDE_RAD and _REACH_M[0] < reach_m[0] and reach_m[1] < _REACH_M[1]:
            axes = np.eye(4)
            axes[:3, :3] = CAMERA_AXES[name]
            fitting[direction, frame] = camera @ axes, to_world
    if documented := fitting.get((settings.poses or "camera_to_world", settings.hands_frame or "world")):
        return documented
    if len(fitting) == 1:
        return fitting.popitem()[1]
    if fitting:
        raise TeleopError(
            "the poses are not camera-to-world, or the hands are not in the world's frame. In episode.yaml, state "
            "`poses` (camera_to_world or world_to_camera) and `hands_frame` (world or camera)."
        )
    raise TeleopError(
        "the hands are not within reach in front of the camera. Poses and key points must share a unit and a world; "
        "check `camera_axes`, `poses` and `hands_frame` in episode.yaml, and that left and right are not swapped."
    )


def _curl(hands_m: Array) -> float:
    """Positive if fingers bend towards the palm; negative in a left-handed world."""
    wrist, index, little = (hands_m[:, :, point] for point in (WRIST, KNUCKLES[1], KNUCKLES[4]))
    palm = np.cross(index - wrist, little - wrist) * np.array([-1, 1])[:, None]
    with np.errstate(invalid="ignore"):
        palm /= np.linalg.norm(palm, axis=-1, keepdims=True) * np.linalg.norm(index - wrist, axis=-1, keepdims=True)
    return float(np.nanmean(((hands_m[:, :, TIPS].mean(2) - wrist) * palm).sum(-1)))


def _aside_rad(seen_m: Array) -> float:
    """How far the hands lie from the line of sight. Sideways counts double: hands are often low, seldom to one side."""
    x, y, z = np.nanmean(seen_m.reshape(-1, 3), axis=0)
    return float(np.arctan2(np.hypot(x, y), z) + abs(np.arctan2(x, np.hypot(y, z))))


def _check_sides(seen_m: Array) -> None:
    apart_m = seen_m[:, 1, WRIST, 0] - seen_m[:, 0, WRIST, 0]
    if np.isfinite(apart_m).any() and np.nanpercentile(apart_m, 80) < 0:
        raise TeleopError("the left hand is to the right of the right one. Are they swapped, or the video mirrored?")


def _up(camera: Array, hands_m: Array, settings: Settings) -> Array:
    """Up lies between the picture's top and the way from the hands to the camera, however far the camera is bowed."""
    to_camera = camera[:, None, :3, 3] - hands_m[:, :, WRIST]
    guess = np.nanmean(to_camera / np.linalg.norm(to_camera, axis=-1, keepdims=True), axis=(0, 1))
    guess = guess - camera[:, :3, 1].mean(0)
    guess /= np.linalg.norm(guess)
    if settings.up is not None:
        up = np.array(_UP_AXES[settings.up] if isinstance(settings.up, str) else settings.up)
        if not up @ guess > 0.3 * np.linalg.norm(up):
            raise TeleopError(f"with `up: {settings.up}` the person would not be upright.")
        return up / np.linalg.norm(up)
    up = max(_UP_AXES.values(), key=lambda axis: axis @ guess)
    starts_at_camera = np.isclose(np.abs(camera[0, :3, :3]).max(0), 1, atol=1e-6, rtol=0).all()  # as SLAM's worlds do
    if starts_at_camera or up @ guess < np.cos(_MOST_TILT_RAD) or abs(np.median(camera[:, :3, 0] @ up)) > 0.35:
        raise TeleopError("no axis of the world is clearly up. In episode.yaml, state `up` as an axis or as [x, y, z].")
    return up


def _upright(up: Array, mirrored: bool) -> Array:
    """To a right-handed world with z up."""
    ahead = np.eye(3)[np.argmin(np.abs(up).round(1))]
    left = np.cross(up, ahead) / np.linalg.norm(np.cross(up, ahead))
    matrix = np.eye(4)
    matrix[:3, :3] = np.cross(left, up), -left if mirrored else left, up
    return matrix
