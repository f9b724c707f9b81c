"""WARP retargeting: a person's motion as G1 joint angles. Offline only; live control never retargets."""

from teleop.retarget.motion import RobotMotion, retarget

__all__ = ["RobotMotion", "retarget"]
