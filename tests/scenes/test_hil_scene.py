"""A reset of the simulated G1 that speaks Unitree's protocol, which its sensors must not notice."""

import numpy as np
import pytest

from teleop.angles import heading_of
from teleop.robot.scenes.scene import Scene
from teleop.robot.unitree.hil_body import Body


def test_the_robot_and_its_gantry_move_and_the_imu_does_not():
    body = Body(scene=Scene("box"), seed=0)
    data = body.simulation.data
    for _ in range(2):
        data.qpos[:2], data.qpos[3:7], body.gantry.hook_m[:2] = (-1, 2), (0.8, 0, 0, 0.6), (-1, 2)
        felt_wxyz, joints_rad = body.imu_wxyz.copy(), data.qpos[7:36].copy()
        assert body.reset_scene()
        assert body.imu_wxyz == pytest.approx(felt_wxyz) and np.array_equal(data.qpos[7:36], joints_rad)
        assert [*data.qpos[:2], heading_of(data.qpos[3:7]), *body.gantry.hook_m[:2]] == pytest.approx([0] * 5)


def test_it_waits_while_an_arm_is_where_the_table_must_go():
    body = Body(dex3=True, scene=Scene("cup"), seed=0)
    data = body.simulation.data
    data.qpos[0], data.qpos[2:7] = -2, (0.7, 0.92, 0, 0.39, 0)  # bowing, with the arms out
    data.joint("left_shoulder_pitch_joint").qpos = data.joint("right_shoulder_pitch_joint").qpos = -1.2
    before = body.world.observe()
    assert not body.reset_scene()
    assert np.array_equal(body.world.observe().data, before.data)
