"""What an operator feels: errors against their own robot-sized body, with no retargeting between."""

from functools import cache

import numpy as np
from scipy.interpolate import make_interp_spline

from teleop.control.model_file import RATE_HZ
from teleop.evaluation.latency_lag import STEP_S, Motion, find_lag
from teleop.evaluation.poses import Poses
from teleop.evaluation.stretches import Stretch
from teleop.human.clip import Clip
from teleop.human.procedural import Reach, Squat, Stand, compose
from teleop.human.skeleton import JOINT, SEGMENT
from teleop.record import Array
from teleop.retarget import arrays
from teleop.retarget.targets import HAND_TO_ROBOT
from teleop.robot import g1

ENDS = ("head", "left_wrist", "right_wrist")
FEEL = ("wrist_from_head_m", "wrist_world_m", "wrist_rad", "head_m", "lag_ms", "foot_slide_m_s")
TOUCHING_M = 0.003
SETTLE_S, STILL_S = 2, 2
_JITTER_BLUR_S = 0.13  # keeps half the power at 1 Hz


def felt_errors(robot: Poses, clip: Clip) -> dict[str, float | None]:
    """Means over the ticks before any failure. None where there is nothing to measure."""
    if len(robot) < 2:
        return dict.fromkeys(FEEL)
    robot_m = robot.landmarks_m(*ENDS)
    operator_m = clip.scale_to_robot * clip.positions_m[: len(robot), [JOINT[name] for name in ENDS]].astype(float)
    robot_wrists_m, operator_wrists_m = (ends_m[:, 1:] - ends_m[:, :1] for ends_m in (robot_m, operator_m))
    misses_m = arrays.norm(robot_m - operator_m)[1:]
    return {
        "wrist_from_head_m": float(arrays.norm(robot_wrists_m - operator_wrists_m)[1:].mean()),
        "wrist_world_m": float(misses_m[:, 1:].mean()),
        "wrist_rad": float(_hand_angles_rad(robot, clip)[1:].mean()),
        "head_m": float(misses_m[:, 0].mean()),
        "lag_ms": lag_ms(operator_wrists_m, robot_wrists_m),
        "foot_slide_m_s": foot_slide_m_s(robot.soles_m()),
    }


def lag_ms(operator_m: Array, robot_m: Array) -> float | None:
    """Of both wrists, a row a tick, as `teleop latency` finds it in a bag."""
    ticks_s = np.arange(len(robot_m)) / RATE_HZ
    times_s = np.arange(0, ticks_s[-1], STEP_S)
    operator_m, robot_m = (make_interp_spline(ticks_s, path_m, k=1)(times_s) for path_m in (operator_m, robot_m))
    lag_s = find_lag(Motion(times_s, operator_m, robot_m, np.ones(len(times_s), bool))).seconds
    return None if lag_s is None else 1000 * lag_s


def foot_slide_m_s(soles_m: Array) -> float | None:
    """The speed of a grounded foot's slowest corner on the floor, so that rolling and pivoting are not sliding."""
    touching = np.maximum(soles_m[1:, ..., 2], soles_m[:-1, ..., 2]) < TOUCHING_M
    speeds_m_s = RATE_HZ * np.linalg.norm(np.diff(soles_m[..., :2], axis=0), axis=-1)
    slowest_m_s = np.where(touching, speeds_m_s, np.inf).min(-1)
    return float(slowest_m_s[touching.any(-1)].mean()) if touching.any() else None


def jitter_mm(robot: Poses) -> float:
    """On one of `still_stretches`: the root mean square of the wrists' motion above about 1 Hz."""
    wrists_m = robot.landmarks_m(*ENDS[1:])
    fast_m = (wrists_m - arrays.blur(wrists_m, _JITTER_BLUR_S, RATE_HZ))[SETTLE_S * RATE_HZ :]
    return 1000 * float(np.sqrt(np.mean(arrays.dot(fast_m, fast_m))))


@cache
def still_stretches() -> list[Stretch]:
    """Nobody in a recording keeps quite still, so jitter has an operator of its own: at ease, reaching, squatting."""
    stretches = []
    for action in (Stand(0.1), Reach("right", (0.45, -0.2, 1.25), 1.0, stay=True), Squat(0.25, 1.0, stay=True)):
        clip, held = compose([action], fps=10), np.full((SETTLE_S + STILL_S) * RATE_HZ + 1, -1)
        still = Clip(clip.positions_m[held], clip.orientations_wxyz[held], RATE_HZ, clip.head_height_m)
        stretches.append(Stretch(f"the still operator ({type(action).__name__})", 0.0, still))
    return stretches


def _hand_angles_rad(robot: Poses, clip: Clip) -> Array:
    hands = clip.orientations_wxyz[: len(robot), [SEGMENT["left_hand"], SEGMENT["right_hand"]]]
    wanted = arrays.unit(arrays.compose(hands.astype(float), HAND_TO_ROBOT))
    turns = np.stack([robot.turns(g1.LANDMARKS_M[palm][0]) for palm in ("left_palm", "right_palm")], 1)
    return 2 * np.arccos(np.minimum(abs(arrays.dot(wanted, turns)), 1))
