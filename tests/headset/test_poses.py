import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from teleop.human.skeleton import HAND_TURNS, HEAD, HEAD_TURN, PELVIS_TURN, WRISTS
from teleop.human.xr import GRIPS, HANDS, HEADSET, WORLD_FROM_XR
from teleop.sources.buttons import Controls
from teleop.sources.webxr import to_sample
from teleop.web.messages import Controller, Frame, Hand, Pose

turns = st.tuples(*[st.floats(-3, 3)] * 3).map(Rotation.from_rotvec)


@given(st.tuples(*[st.floats(0.1, 3)] * 3), turns)
def test_each_device_is_mounted_as_scipy_would(position_m, turn):
    wxyz = turn.as_quat(scalar_first=True)
    pose = Pose(position_m, tuple(wxyz))
    hands = Controller(pose, 0, False, False, (0, 0)), Hand(pose, [])
    sample = to_sample(Frame(0, 0, pose, hands), Controls(), 0)
    parts = (HEADSET, HEAD, HEAD_TURN), (GRIPS[0], WRISTS, HAND_TURNS), (HANDS[1], WRISTS + 1, HAND_TURNS + 1)
    for mount, point, index in parts:
        device = WORLD_FROM_XR * turn
        assert sample.points_m[point] == pytest.approx(WORLD_FROM_XR.apply(position_m) + device.apply(mount.position_m))
        assert abs(sample.turns_wxyz[index] @ (device * mount.axes).as_quat(scalar_first=True)) == pytest.approx(1)


@given(turns)
def test_the_pelvis_turns_with_the_hips_and_spine(turn):
    upright_m = [(0, 0, 0.15), (0, 0, 0.3), (0, 0.09, 0), (0, -0.09, 0), *[(0, 0, -0.5)] * 6]
    body_m = (WORLD_FROM_XR.inv() * turn).apply(upright_m) + np.array([1, 0.9, 2])
    sample = to_sample(Frame(0, 0, body_m=body_m.tolist()), Controls(), 0)
    assert abs(sample.turns_wxyz[PELVIS_TURN] @ turn.as_quat(scalar_first=True)) == pytest.approx(1)
