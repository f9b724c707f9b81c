"""The policy's answer to a robot state."""

from teleop.human.skeleton import POINTS
from teleop.record import Record, Scalar, Vector
from teleop.robot.g1 import JOINT_COUNT


class Command(Record):
    """The message on /teleop/command."""

    tick = Scalar()  # of the state that it answers
    capture_s = Scalar()  # of the operator sample behind it; 0 while no operator is followed
    target_rad = Vector(JOINT_COUNT)
    grip = Vector(2)
    # The rest is for onlookers.
    mode = Scalar()  # a modes.Mode
    reason = Scalar()  # a modes.Reason: why it last left the operator, or refused to engage
    heading_rad = Scalar()  # of the anchor frame, in the robot's world
    operator_points_m = Vector(len(POINTS), 3)  # robot-sized, in the anchor frame
    seen = Vector(len(POINTS))
    completed_points_m = Vector(len(POINTS), 3)  # the body that the codebook made of them, in the same frame
    odometry_m = Vector(3)  # the pelvis in the robot's world, from its own sensors
