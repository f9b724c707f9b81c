"""Thin ROS 2 wrappers. Nothing else in the package imports ROS."""
