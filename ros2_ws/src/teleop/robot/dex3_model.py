"""Dex3 hands for the MuJoCo G1. The fingers move and have mass; contact stays with the hand's one capsule."""

from xml.etree import ElementTree

import mujoco

from teleop.robot import g1
from teleop.robot.hands import DEX3_JOINT_NAMES, DEX3_KD_NM_S_RAD, DEX3_KP_NM_RAD, SIDES

_ARMATURE_KG_M2 = 0.001


def add_dex3(spec: mujoco.MjSpec) -> mujoco.MjSpec:
    """Their motors follow the robot's 29 in ctrl."""
    robot = ElementTree.parse(g1.urdf_path(dex3=True)).getroot()
    for link in robot.iter("link"):
        link[:] = link.findall("inertial")
    ElementTree.SubElement(ElementTree.SubElement(robot, "mujoco"), "compiler", fusestatic="false")
    for side in SIDES:
        donor = mujoco.MjSpec.from_string(ElementTree.tostring(robot, "unicode").replace(f"{side}_hand_", "hand_"))
        spec.delete(spec.body(f"{side}_rubber_hand"))
        spec.body(f"{side}_wrist_yaw_link").add_frame().attach_body(donor.body("hand_palm_link"), f"{side}_", "")
    for name in DEX3_JOINT_NAMES:
        spec.joint(name).armature = _ARMATURE_KG_M2
        motor = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor.set_to_position(kp=DEX3_KP_NM_RAD, kv=DEX3_KD_NM_S_RAD)
    return spec
