"""The G1: motors, kinematics, simulation and Unitree's wire format."""
