"""The judge, with two servoed paddles for hands and real contacts."""

import mujoco
import numpy as np
import pytest

from teleop.robot.scenes.judge import Judge
from teleop.robot.scenes.scene import Goal

AXES = {"x": "1 0 0", "y": "0 1 0", "z": "0 0 1"}
PADDLE = """<body name="{side}_elbow_link" pos="0 {y} 0.1">{joints}
  <geom type="box" size="0.05 0.01 0.05" mass="1"/></body>"""
SIDES = {"left": 0.15, "right": -0.15}
SQUEEZE_M = 0.06


class Rig:
    """The goal is a metre ahead."""

    def __init__(self):
        paddles = motors = ""
        for side, y in SIDES.items():
            joints = "".join(f'<joint name="{side}{a}" type="slide" axis="{axis}"/>' for a, axis in AXES.items())
            paddles += PADDLE.format(side=side, y=y, joints=joints)
            motors += "".join(f'<position joint="{side}{a}" kp="2000" kv="90"/>' for a in AXES)
        self.model = mujoco.MjModel.from_xml_string(f"""<mujoco>
          <option cone="elliptic" impratio="10" integrator="implicitfast" timestep="0.005"/>
          <worldbody><geom type="plane" size="0 0 1" friction="0.3" priority="1"/><body name="pelvis">{paddles}</body>
            <body name="scene/box" pos="0 0 0.1"><freejoint/><geom type="box" size="0.1 0.1 0.1" mass="1"/></body>
            <site name="scene/goal" type="box" pos="1 0 0.1" size="0.2 0.2 0.05"/></worldbody>
          <actuator>{motors}</actuator></mujoco>""")
        self.data = mujoco.MjData(self.model)
        mujoco.mj_forward(self.model, self.data)
        self.judge = Judge(self.model, self.data, Goal("box", ("goal",), hands=2, drop_m=0.05))
        self.pose = np.zeros(3)

    def move(self, *poses, seconds=1.0):
        """Each is how far ahead, inward and up the paddles go."""
        for pose in poses:
            for x, y, z in np.linspace(self.pose, pose, round(50 * seconds)):
                self.data.ctrl = x, -y, z, x, y, z
                mujoco.mj_step(self.model, self.data, 4)
                self.judge.update()
            self.pose = np.array(pose)
        return self

    def lift(self, x=0):
        return self.move((x, 0, 0), (x, SQUEEZE_M, 0), (x, SQUEEZE_M, 0.2))

    def put_down(self, x):
        return self.move((x, SQUEEZE_M, 0.2), (x, SQUEEZE_M, 0), (x, 0, 0), (x, 0, 0))

    def kick(self, speed_m_s):
        self.data.qvel[-6] = speed_m_s
        return self.move(self.pose, seconds=2)

    @property
    def in_goal(self):
        return abs(self.data.qpos[-7] - 1) < 0.2 and self.data.qpos[-5] < 0.11


def test_carried_put_down_and_let_go_is_done_and_only_then():
    rig = Rig().lift()
    assert rig.judge.carrying and not rig.judge.done
    rig.move((1, SQUEEZE_M, 0.2), (1, SQUEEZE_M, 0), (1, SQUEEZE_M, 0))
    assert rig.in_goal and not rig.judge.done
    assert rig.move((1, 0, 0), (1, 0, 0)).judge.done
    assert not rig.kick(2).judge.done


def test_put_down_elsewhere_is_not_done_until_it_is_carried_on():
    rig = Rig().lift().put_down(0.6)
    assert not rig.judge.done
    assert rig.lift(0.6).put_down(1).judge.done


CHEATS = {
    "dropped": lambda rig: rig.lift().move((1, SQUEEZE_M, 0.2), (1, 0, 0.2), (1, 0, 0.2)),
    "kicked": lambda rig: rig.kick(2.4),
    "dragged": lambda rig: rig.move((0, SQUEEZE_M, -0.01), (1, SQUEEZE_M, -0.01), (1, 0, 0), (1, 0, 0)),
    "carried, then kicked": lambda rig: rig.lift().put_down(0.7).kick(1.4),
    "kicked, then lifted": lambda rig: rig.kick(2.4).lift(rig.data.qpos[-7]).put_down(1),
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_other_ways_into_the_goal_do_not_count(cheat):
    rig = CHEATS[cheat](Rig())
    assert rig.in_goal and not rig.judge.done
