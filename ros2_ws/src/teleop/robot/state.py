"""What the robot reports."""

from teleop.record import Record, Scalar, Vector
from teleop.robot.g1 import JOINT_COUNT


class RobotState(Record):
    """The message on /teleop/state, 50 times a second of the robot's clock."""

    time_s = Scalar()  # the robot's clock
    orientation_wxyz = Vector(4)  # of the pelvis, in the world
    gyro_rad_s = Vector(3)  # in the pelvis frame
    joint_rad = Vector(JOINT_COUNT)
    joint_rad_s = Vector(JOINT_COUNT)
    torque_nm = Vector(JOINT_COUNT)
    simulated = Scalar()  # 1 if pelvis_m is known, as only the in-process simulation knows it
    pelvis_m = Vector(3)
    # The bridge adds the rest.
    tick = Scalar()  # counts states; a repeat of an unanswered state has the same tick
    balancing = Scalar()  # 1 while the policy's targets reach the motors
    must_stop = Scalar()  # 1 while the bridge wants the neutral stance and no operator: heat, battery, Ctrl-C
    realtime_factor = Scalar()  # the robot's clock over the wall's, during the last second or two
    loop_s = Scalar()  # from sending the previous state to receiving its command
    sample_age_s = Scalar()  # of the operator sample behind that command, on arrival; 0 if there was none
    grip = Vector(2)  # of the left and right hand as measured, from open (0) to closed (1); 0 without hands
    winding_c = Scalar()  # of the hottest motor
    battery_percent = Scalar()  # 0 while unknown
