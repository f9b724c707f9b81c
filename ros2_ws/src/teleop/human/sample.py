"""What a source says about the operator at one instant."""

from teleop.human.skeleton import POINTS, TURNS
from teleop.record import Record, Scalar, Vector


class Sample(Record):
    """World poses at the operator's own size, in metres, z up: the message on /teleop/operator."""

    capture_s = Scalar()  # when it was measured, on this host's monotonic clock
    motion_s = Scalar()  # the time that velocities are taken over: capture_s if live, else the playback time
    live = Scalar()  # 1 for a person now, 0 for a recording or a generator
    present = Scalar()  # 0 when the device knows that nobody is there, or has lost focus
    origin = Scalar()  # changes when the device re-centres
    head_height_m = Scalar()  # standing, with the floor at 0, if the source knows it; else 0, and a T-pose measures it
    points_m = Vector(len(POINTS), 3)
    seen = Vector(len(POINTS))  # a hand counts as seen with its wrist, and the pelvis with both hips
    turns_wxyz = Vector(len(TURNS), 4)
    walk = Vector(3)  # thumbsticks from -1 to 1: forward, left, turn left
    clutch = Scalar()  # 1 while the operator rests their arms
    grip = Vector(2)  # left and right, from 0 (open) to 1 (closed)
    person = Scalar()  # changes when somebody else takes over, who must then calibrate
