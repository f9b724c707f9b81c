"""Stage 2: what the robot's head camera would have seen, made from the person's video."""

from teleop.errors import import_extra

import_extra("cv2", "ego")

from teleop.egocentric.view.robot import RobotMotion, robot_views  # noqa: E402

__all__ = ["RobotMotion", "robot_views"]
