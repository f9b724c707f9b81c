"""What a simulation says of its scene."""

from teleop.record import Record, Scalar, Vector
from teleop.robot.g1 import JOINT_COUNT

MOST_OBJECTS, MOST_JOINT_VALUES = 32, 32


class SceneState(Record):
    """The message on /teleop/scene, 50 times a second: the simulation's truth, and all that a picture needs."""

    time_s = Scalar()  # the simulation's clock
    layout = Scalar()  # counts layouts, from 1
    seed = Scalar()  # of this layout; seed:= with it lays the scene out the same
    success = Scalar()  # 1 while the task is done
    carrying = Scalar()  # 1 while the hands alone hold up an object that has a goal
    robot_qpos = Vector(7 + JOINT_COUNT)  # the pelvis's position and quaternion, then the joints
    finger_rad = Vector(2, 7)  # of Dex3 hands
    object_poses = Vector(MOST_OBJECTS, 7)  # position and quaternion of each of Scene.objects, then zeros
    joint_values = Vector(MOST_JOINT_VALUES)  # of the scene's doors and drawers, as in qpos
