import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from teleop.errors import TeleopError
from teleop.human.clip import standing_head_height_m
from teleop.human.procedural import (
    Lean,
    LiftFoot,
    Look,
    Reach,
    Squat,
    Stand,
    TPose,
    Turn,
    Walk,
    Wave,
    compose,
    demo_clip,
)
from teleop.human.skeleton import JOINT, PARENTS, SEGMENT

sides, seconds, stay = st.sampled_from(["left", "right"]), st.floats(2, 4), st.booleans()
targets = st.tuples(st.floats(0.3, 1), st.floats(-0.6, 0.6), st.floats(0.5, 2))
actions = st.one_of(
    st.builds(Stand, seconds),
    st.builds(Walk, st.floats(-2, 2), st.floats(-1, 1), st.floats(0.3, 3)),
    st.builds(Turn, st.floats(-4, 4)),
    st.builds(Squat, st.floats(0, 0.45), seconds, stay),
    st.builds(Reach, sides, targets, seconds, stay),
    st.builds(Wave, sides, seconds),
    st.builds(Lean, st.floats(-0.23, 0.23), st.floats(-0.23, 0.23), seconds),
    st.builds(LiftFoot, sides, seconds),
    st.builds(TPose, seconds),
    st.builds(Look, st.floats(-1.5, 1.5), seconds, stay),
)


def joint(clip, name):
    return clip.positions_m[:, JOINT[name]]


def segment(clip, name):
    return Rotation.from_quat(clip.orientations_wxyz[:, SEGMENT[name]], scalar_first=True)


@settings(max_examples=80)
@given(st.lists(actions, max_size=5), st.floats(1.4, 1.9), st.sampled_from([30, 50, 60, 120]))
def test_any_script_moves_a_rigid_skeleton_smoothly_on_feet_that_do_not_slide(script, head_height_m, fps):
    clip = compose([*script, Stand(0.1)], head_height_m, fps)
    bones_m = np.linalg.norm(clip.positions_m[:, 1:] - clip.positions_m[:, list(PARENTS[1:])], axis=-1)
    assert np.ptp(bones_m, axis=0).max() < 1e-9
    assert np.linalg.norm(np.diff(clip.positions_m, axis=0), axis=-1).max() * fps * clip.scale_to_robot < 6
    for side, sign in (("left", 1), ("right", -1)):
        toe_m = joint(clip, f"{side}_toe")
        down = toe_m[:, 2] < toe_m[0, 2] + 1e-12
        assert np.abs(np.diff(toe_m, axis=0))[down[1:] & down[:-1]].max() < 1e-6
        forearm_m = joint(clip, f"{side}_wrist") - joint(clip, f"{side}_elbow")
        fingers = segment(clip, f"{side}_hand").apply([0, sign, 0])
        assert np.abs(np.cross(fingers, forearm_m)).max() < 1e-6
    assert np.linalg.norm(joint(clip, "left_ankle") - joint(clip, "right_ankle"), axis=1).min() > 0.14


def test_it_starts_at_the_origin_at_the_height_asked_for():
    clip = compose([Stand(2)], head_height_m=1.7, fps=50)
    assert clip.seconds == 2
    assert joint(clip, "head")[0] == pytest.approx([0, 0, 1.7])
    assert standing_head_height_m(clip.positions_m) == pytest.approx(1.7, abs=0.005)


@pytest.mark.parametrize(("forward_m", "left_m"), [(0.1, 0), (3, 0), (-1, 0), (0, -0.5), (1, 0.4)])
def test_a_walk_ends_where_it_was_sent(forward_m, left_m):
    clip = compose([Turn(math.pi / 2), Walk(forward_m, left_m)])
    assert joint(clip, "head")[-1] == pytest.approx([-left_m, forward_m, 1.55], abs=1e-3)
    assert segment(clip, "pelvis")[-1].as_rotvec() == pytest.approx([0, 0, math.pi / 2], abs=1e-3)


@pytest.mark.parametrize("speed_m_s", [0.3, 0.6, 0.9])
def test_a_walk_keeps_its_speed_and_swings_each_arm_against_its_leg(speed_m_s):
    clip = compose([Walk(5, speed_m_s=speed_m_s)])
    middle, pelvis_m = slice(120, -120), joint(clip, "pelvis")[:, 0]
    assert np.diff(pelvis_m[middle]) * clip.fps == pytest.approx(speed_m_s, rel=0.1)
    wrist_m, ankle_m = ((joint(clip, name)[:, 0] - pelvis_m)[middle] for name in ("left_wrist", "left_ankle"))
    assert np.corrcoef(wrist_m, ankle_m)[0, 1] < -0.9


def test_gestures_reach_their_marks_half_way_and_come_back():
    def half_way(action, name):
        clip = compose([action])
        assert clip.positions_m[-1] == pytest.approx(clip.positions_m[0])
        return joint(clip, name)[clip.frames // 2], joint(clip, name)[0]

    assert half_way(Reach("left", (0.4, 0.2, 1.2)), "left_wrist")[0] == pytest.approx([0.4, 0.2, 1.2])
    assert np.subtract(*half_way(Squat(0.3), "left_hip"))[2] == pytest.approx(-0.3)
    assert np.subtract(*half_way(LiftFoot("right"), "right_ankle"))[2] > 0.15
    assert half_way(Wave("right"), "right_wrist")[0][2] > 1.45


def test_a_t_pose_has_level_arms_and_unturned_hands():
    clip = compose([TPose(3)])
    for side in ("left", "right"):
        assert joint(clip, f"{side}_wrist")[90, 2] == pytest.approx(joint(clip, f"{side}_shoulder")[90, 2])
        assert segment(clip, f"{side}_hand")[90].magnitude() < 0.05


def test_a_lean_carries_head_and_wrists_and_stays():
    clip = compose([Lean(0.2, -0.1), Look(1.0, stay=True), Stand(1)])
    for name in ("head", "left_wrist", "right_wrist"):
        assert (joint(clip, name)[-1] - joint(clip, name)[0])[:2] == pytest.approx([0.2, -0.1])
    assert segment(clip, "head")[-1].as_rotvec() == pytest.approx([0, 0, 1])


def test_the_demo_starts_still_and_loops():
    clip = demo_clip()
    assert 25 < clip.seconds < 36
    assert np.ptp(clip.positions_m[:150], axis=0).max() == 0
    assert clip.positions_m[-1] == pytest.approx(clip.positions_m[0], abs=1e-3)
    assert clip.orientations_wxyz[-1] == pytest.approx(clip.orientations_wxyz[0], abs=1e-3)


@pytest.mark.parametrize(
    "action",
    [Stand(-1), Stand(1e9), Walk(math.nan), Walk(1, speed_m_s=0), Turn(math.inf), Squat(2), Wave("up"), Lean(1)],
)
def test_an_impossible_action_is_refused(action):
    with pytest.raises(TeleopError):
        compose([action])
