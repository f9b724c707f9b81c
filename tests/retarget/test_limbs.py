"""The limb solver against MuJoCo's kinematics, on targets made from known joint angles."""

import mujoco
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from teleop.retarget.corrections import SOLVE
from teleop.retarget.geometry import TOE_M, geometry
from teleop.retarget.limbs import solve_limbs
from teleop.retarget.smoothing import limit_rate
from teleop.retarget.targets import Targets
from teleop.retarget.upper_body import DEADBAND_M, DEADBAND_RAD, adaptive_offset, lazy_base
from teleop.robot import g1
from teleop.robot.mujoco_model import build_spec

SPEC = build_spec()
for geom in SPEC.geoms:
    geom.margin = 0.01
MODEL = SPEC.compile()
HINGES, LEFT_ARM = [3, 9, 18, 25], slice(15, 22)
TIP_LINKS = [*g1.FOOT_LINKS, "left_wrist_yaw_link", "right_wrist_yaw_link"]
MIRROR = np.array([-1 if "roll" in name or "yaw" in name else 1 for name in g1.JOINT_NAMES])
OTHER_SIDE = np.r_[6:12, 0:6, 12:15, 22:29, 15:22]


def posed(joints_rad):
    data = mujoco.MjData(MODEL)
    data.qpos = np.r_[0, 0, 1, 1, 0, 0, 0, joints_rad]
    mujoco.mj_fwdPosition(MODEL, data)
    return data


def tips_m(data):
    toes = [data.body(link).xpos + data.body(link).xmat.reshape(3, 3) @ TOE_M for link in g1.FOOT_LINKS]
    return np.array([*toes, data.site("left_palm").xpos, data.site("right_palm").xpos])


def targets_at(joints_rad, frames=1):
    data = posed(joints_rad)
    trunk = [np.r_[data.body(link).xpos, data.body(link).xquat] for link in ("pelvis", "torso_link")]
    turns = [data.body(link).xquat for link in TIP_LINKS]
    row = (trunk, joints_rad[12:15], tips_m(data), turns, data.xaxis[1:][HINGES], [False] * 2, [0.0] * 2)
    return Targets(*(np.repeat(np.array(field)[None], frames, 0) for field in row))


def solve(targets, start_rad=0.0):
    joints_rad = np.full((len(targets.tips_m), 29), start_rad)
    joints_rad[:, 12:15] = targets.waist_rad
    solve_limbs(targets, joints_rad, np.arange(len(joints_rad)), SOLVE)
    return joints_rad


LEG = np.array([(-1.4, 0.4), (0.1, 0.6), (-0.5, 0.5), (0.4, 2.0), (-0.7, 0.4), (-0.2, 0.2)])
ARM = np.array([(-2.6, 0.8), (0.3, 1.1), (-0.8, 1.2), (-0.6, 0.8), (-1.6, 1.6), (-1.0, 1.0), (-1.0, 1.0)])
LOW, HIGH = (np.r_[LEG, LEG, [(-0.8, 0.8), (-0.3, 0.3), (-0.3, 0.3)], ARM, ARM]).T
RIGHT = np.array(["right" in name for name in g1.JOINT_NAMES])
poses = arrays(float, 29, elements=st.floats(0, 1), fill=st.nothing()).map(
    lambda shares: (LOW + shares * (HIGH - LOW)) * np.where(RIGHT, MIRROR, 1)
)
AT_EASE = (LOW + HIGH) / 2 * np.where(RIGHT, MIRROR, 1)


@given(poses)
def test_a_pose_of_the_robot_comes_back_from_its_palms_feet_and_limb_planes(joints_rad):
    assume(posed(joints_rad).ncon == 0)
    found_rad = solve(targets_at(joints_rad))[0]
    assert tips_m(posed(found_rad)) == pytest.approx(tips_m(posed(joints_rad)), abs=1e-6)
    for link in TIP_LINKS:
        assert abs(posed(found_rad).body(link).xquat @ posed(joints_rad).body(link).xquat) > np.cos(np.radians(2) / 2)
    assert abs(found_rad - joints_rad).mean() < 0.05  # the planes are a preference


@given(poses, poses)
def test_the_answer_depends_on_neither_the_frame_before_nor_a_seed(first_rad, second_rad):
    first, second = targets_at(first_rad), targets_at(second_rad)
    both = Targets(*(np.concatenate(pair) for pair in zip(vars(first).values(), vars(second).values(), strict=True)))
    assert np.array_equal(solve(both)[1], solve(second, start_rad=0.7)[0])


@given(poses)
def test_a_mirrored_pose_gets_the_mirrored_answer(joints_rad):
    assume(posed(joints_rad).ncon == 0)
    mirrored_rad = solve(targets_at(joints_rad[OTHER_SIDE] * MIRROR))[0]
    assert mirrored_rad[OTHER_SIDE] * MIRROR == pytest.approx(solve(targets_at(joints_rad))[0], abs=5e-3)


@given(st.integers(0, 2**32 - 1))
def test_any_target_keeps_the_joint_limits(seed):
    rng, targets = np.random.default_rng(seed), targets_at(AT_EASE, 20)
    targets.tips_m[:] += rng.normal(size=(20, 4, 3)) * 10 ** rng.uniform(-2, 1)
    targets.tip_turns[:] = Rotation.random(80, rng).as_quat().reshape(20, 4, 4)
    joints_rad = solve(targets)
    assert (joints_rad >= MODEL.jnt_range[1:, 0]).all() and (joints_rad <= MODEL.jnt_range[1:, 1]).all()


def test_a_palm_drawn_out_of_reach_is_followed_without_a_corner_and_keeps_its_turn():
    targets = targets_at(AT_EASE, 500)
    targets.tips_m[:, 2, 0] += np.arange(500) * 0.001
    joints_rad = solve(targets)
    assert abs(np.diff(joints_rad[:, LEFT_ARM], axis=0)).max() < 0.04
    assert abs(np.diff(joints_rad[:, LEFT_ARM], 2, axis=0)).max() < 0.005
    last = posed(joints_rad[-1])
    assert abs(last.body(TIP_LINKS[2]).xquat @ targets.tip_turns[-1, 2]) > 0.9999
    assert joints_rad[-1, 18] > 1.25


def test_a_palm_drawn_into_the_chest_stops_outside_it():
    targets, shares = targets_at(AT_EASE, 50), np.linspace(0, 1, 50)[:, None]
    targets.tips_m[:, 2] += shares * ((0.06, 0.03, 1.2) - targets.tips_m[0, 2])
    assert min(posed(joints_rad).contact.dist.min(initial=1) for joints_rad in solve(targets)) > 0


@given(arrays(float, (40, 2), elements=st.floats(-3, 3)), st.floats(0.05, 1))
def test_limiting_a_rate_is_the_same_backwards_and_leaves_slow_curves_alone(values, most):
    slow = limit_rate(values, most)
    assert abs(np.diff(slow, axis=0)).max() <= most + 1e-9
    assert limit_rate(values[::-1], most)[::-1] == pytest.approx(slow, abs=1e-9)
    assert limit_rate(slow, most) == pytest.approx(slow, abs=1e-9)


@pytest.mark.parametrize("fps", [5.0, 30.0, 240.0])
def test_the_base_ignores_sway_and_follows_a_move_without_overshoot(fps):
    times_s = np.arange(0, 4, 1 / fps)[:, None]
    assert not lazy_base(np.sin(3 * times_s) * [0.9 * DEADBAND_M, 0, 0.9 * DEADBAND_RAD], fps).any()
    base = lazy_base((times_s > 0) * np.array([1.0, 0, 2.0]), fps)
    assert base[-1] == pytest.approx([1 - DEADBAND_M, 0, 2 - DEADBAND_RAD], abs=1e-3)
    assert (np.diff(base, axis=0) >= -1e-9).all()


def test_the_offset_makes_up_for_shorter_arms():
    shoulders_m, axes = np.array([[(0, 0.14, 1), (0, -0.14, 1)]]), np.array([[(0.0, 1, 0)] * 2])
    forward_m, left_m, up_m = adaptive_offset(shoulders_m, shoulders_m + np.array([0.4, 0, 0]), axes)[0]
    assert (forward_m, left_m, up_m) == pytest.approx((0.4 - geometry().limbs["bones_m"][2].sum(), 0, 0), abs=0.005)
