"""Motion-to-motion lag: how long after the operator's wrists the robot's move."""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.spatial.transform import Rotation

from teleop.control.modes import Mode
from teleop.evaluation.latency_hops import Columns, lookup
from teleop.human.skeleton import HEAD, WRISTS
from teleop.record import Array
from teleop.robot.kinematics import Kinematics

STEP_S = 0.01
SHIFTS = np.arange(-10, 51)  # the lags that are tried, in steps
MOVING_M_S, LEAST_MOVING_S = 0.15, 1.0
LEAST_CORRELATION = 0.6
_SMOOTHING_STEPS = 3  # of both motions alike and both ways in time, so that it shifts neither
_FILTER_REACH = 4 * _SMOOTHING_STEPS
_LONGEST_GAP_S = 0.25
_AS_GOOD = 0.98  # a wave matches again a period later; of such peaks the first counts


@dataclass(frozen=True)
class Motion:
    """Both wrists from the head, robot-sized and in the robot's world, every STEP_S while the robot follows."""

    times_s: Array
    operator_m: Array
    robot_m: Array
    followed: Array


@dataclass(frozen=True)
class Lag:
    seconds: float | None
    doubt: str = ""  # why there is no figure
    moving_s: float = 0.0
    correlations: Array = field(default_factory=lambda: np.zeros(0))  # at each of SHIFTS


def wrist_motion(samples: Columns, states: Columns, commands: Columns) -> Motion | None:
    """The operator's is taken from the raw samples at their capture times, so whatever the stack does to them counts.

    `states` and `commands` have one row a tick.
    """
    capture_s, first = np.unique(samples["capture_s"], return_index=True)
    wrists_m = _from_head(samples["points_m"])[first]
    free = samples["seen"][:, WRISTS:].all(axis=1) & (samples["clutch"] == 0) & (samples["walk"][:, 2] == 0)
    sample, state = (
        lookup(commands[key], among, np.arange(len(among)))
        for key, among in (("capture_s", capture_s), ("tick", states["tick"]))
    )
    rows = np.flatnonzero((commands["mode"] == Mode.ENGAGED) & np.isfinite(sample + state))
    rows = rows[free[first][sample[rows].astype(int)]]
    if len(rows) < 2:
        return None
    sample, state = sample[rows].astype(int), state[rows].astype(int)
    state_s, robot_m = states["sent_s"][state], _robot_wrists_m(states, state)
    shown_m = _from_head(commands["operator_points_m"])[rows]
    shown_xy = _xy(shown_m) * np.exp(1j * commands["heading_rad"][rows, None])

    breaks = (np.diff(state_s) > _LONGEST_GAP_S) | (np.diff(samples["origin"][first][sample]) != 0)
    stretches = []
    for part in np.split(np.arange(len(rows)), np.flatnonzero(breaks) + 1):
        times_s = np.arange(state_s[part[0]], state_s[part[-1]] + STEP_S / 2, STEP_S)
        near = slice(sample[part].min(), sample[part].max() + 10)
        operator_m = _resample(times_s, capture_s[near], wrists_m[near])
        _align(operator_m, _xy(wrists_m[sample[part]]), shown_xy[part])
        followed = np.arange(len(times_s)) > 0  # its first step parts it from the stretch before
        stretches.append((times_s, operator_m, _resample(times_s, state_s[part], robot_m[part]), followed))
    return Motion(*map(np.concatenate, zip(*stretches, strict=True)))


def find_lag(motion: Motion | None) -> Lag:
    """The shift at which the wrists' velocities agree best."""
    if motion is None:
        return Lag(None, "the robot never followed the operator's wrists")
    operator, robot = (
        gaussian_filter1d(m, _SMOOTHING_STEPS, axis=0, order=1) / STEP_S for m in (motion.operator_m, motion.robot_m)
    )
    before, after = _FILTER_REACH - SHIFTS[0], _FILTER_REACH + SHIFTS[-1]
    span = before + after + 1
    inside = minimum_filter1d(motion.followed, span, mode="constant", origin=before - span // 2)
    operator[~inside] = 0
    moving_s = STEP_S * float((np.linalg.norm(operator, axis=2).max(axis=1) > MOVING_M_S).sum())
    if moving_s < LEAST_MOVING_S:
        return Lag(None, "too little motion to tell; wave a hand for a few seconds", moving_s)
    correlations = _correlate(operator, robot, inside)
    inner = correlations[1:-1]
    peaks = (inner > correlations[:-2]) & (inner >= correlations[2:]) & (inner >= _AS_GOOD * correlations.max())
    if correlations.max() < LEAST_CORRELATION or not peaks.any():
        return Lag(
            None, "the robot's wrists do not match the operator's at any lag up to 0.5 s", moving_s, correlations
        )
    peak = 1 + int(peaks.argmax())
    left, top, right = correlations[peak - 1 : peak + 2]
    vertex = 0.5 * (left - right) / (left - 2 * top + right)
    return Lag(float(SHIFTS[peak] + vertex) * STEP_S, "", moving_s, correlations)


def _correlate(operator: Array, robot: Array, inside: Array) -> Array:
    """`operator` is 0 outside `inside`, which keeps clear of both ends."""
    start, stop = -SHIFTS[0], len(robot) - SHIFTS[-1]
    power, weight = np.einsum("thk,thk->t", robot, robot), inside[start:stop].astype(float)
    products = [np.vdot(operator[start:stop], robot[start + shift : stop + shift]) for shift in SHIFTS]
    powers = [weight @ power[start + shift : stop + shift] for shift in SHIFTS]
    return np.array(products) / np.sqrt(np.vdot(operator, operator) * np.maximum(powers, 1e-12))


def _robot_wrists_m(states: Columns, rows: Array) -> Array:
    kinematics, points_m = Kinematics(), np.empty((len(rows), 3, 3))
    for out_m, joint_rad in zip(points_m, states["joint_rad"][rows], strict=True):
        kinematics.pose(joint_rad)
        out_m[:] = [kinematics.landmark_m(name) for name in ("head", "left_wrist", "right_wrist")]
    to_world = Rotation.from_quat(states["orientation_wxyz"][rows], scalar_first=True).as_matrix()
    return (points_m[:, 1:] - points_m[:, :1]) @ to_world.transpose(0, 2, 1)


def _align(wrists_m: Array, raw_xy: Array, shown_xy: Array) -> None:
    """Applies the one turn and scale that take the operator's wrists to those that the policy was shown."""
    factor = np.vdot(raw_xy, shown_xy) / max(float(np.sum(abs(raw_xy) ** 2)), 1e-12)
    xy = factor * _xy(wrists_m)
    wrists_m[:] = np.stack([xy.real, xy.imag, abs(factor) * wrists_m[..., 2]], axis=-1)


def _from_head(points_m: Array) -> Array:
    return points_m[:, WRISTS:] - points_m[:, HEAD, None]


def _xy(points_m: Array) -> Array:
    return points_m[..., 0] + 1j * points_m[..., 1]


def _resample(times_s: Array, known_s: Array, wrists_m: Array) -> Array:
    columns = [np.interp(times_s, known_s, column) for column in wrists_m.reshape(-1, 6).T]
    return np.stack(columns, axis=1).reshape(-1, 2, 3)
