"""OpenXR's bare hands and body tracking, where the runtime and the headset have them."""

import ctypes
from typing import Any

import numpy as np

from teleop.errors import import_extra
from teleop.human.live.worn import PELVIS_ROW, ROWS, TRACKER_ROWS
from teleop.human.xr import ROWS_TO_WORLD
from teleop.record import Array
from teleop.sources.devices.openxr_input import TRACKED, checked, pose_row

xr = import_extra("xr", "openxr")
_VALID = 0b11  # a body's joints are mostly inferred
_LIMB_JOINTS = ("UPPER_LEG", "LOWER_LEG", "FOOT_ANKLE", "ARM_LOWER")
# For worn.ROWS from the pelvis on.
_JOINTS = ["HIPS", "SPINE_MIDDLE", "SPINE_UPPER", *(f"{s}_{j}" for j in _LIMB_JOINTS for s in ("LEFT", "RIGHT"))]
_BODY_JOINTS = [xr.FullBodyJointMETA[name].value for name in _JOINTS]
_HAND_ROWS = ROWS.index("left_hand")
_WRIST = xr.HandJointEXT.WRIST.value


class BodyReader:
    HANDS = "XR_EXT_hand_tracking"
    BODY = ("XR_FB_body_tracking", "XR_META_body_tracking_full_body")

    def __init__(self, instance: Any, session: Any, stage: Any, extensions: set[str]) -> None:
        self._hands: list[Any] = [None, None]
        self._body = None
        if self.HANDS in extensions:
            infos = [xr.HandTrackerCreateInfoEXT(hand) for hand in (xr.HandEXT.LEFT, xr.HandEXT.RIGHT)]
            self._hands = [_if_supported(xr.create_hand_tracker_ext, session, info) for info in infos]
            self._locate_hand = _function(instance, "xrLocateHandJointsEXT")
            self._hand_joints = (xr.HandJointLocationEXT * xr.HAND_JOINT_COUNT_EXT)()
            self._hand_info = xr.HandJointsLocateInfoEXT(stage)
            self._hand_answer = xr.HandJointLocationsEXT(joint_locations=self._hand_joints)
        if extensions.issuperset(self.BODY):
            info = xr.BodyTrackerCreateInfoFB(xr.BodyJointSetFB.FULL_BODY_M)
            self._body = _if_supported(xr.create_body_tracker_fb, session, info)
            self._locate_body = _function(instance, "xrLocateBodyJointsFB")
            self._body_joints = (xr.BodyJointLocationFB * xr.FullBodyJointMETA.COUNT.value)()
            self._body_info = xr.BodyJointsLocateInfoFB(stage)
            self._body_answer = xr.BodyJointLocationsFB(joint_locations=self._body_joints)

    def hand(self, side: int, xr_time: int, poses: Array) -> Array | None:
        """Fills in the wrist's pose, and returns the joints as sources.buttons takes them."""
        if self._hands[side] is None:
            return None
        self._hand_info.time = xr_time
        checked(self._locate_hand(self._hands[side], self._hand_info, self._hand_answer))
        wrist = pose_row(self._hand_joints[_WRIST], TRACKED)
        if not self._hand_answer.is_active or np.isnan(wrist[0]):
            return None
        poses[_HAND_ROWS + side] = wrist
        # A joint is ten floats' room: two for flags, the orientation, the position and a radius.
        return np.frombuffer(self._hand_joints, np.float32).reshape(-1, 10)[_WRIST:, 6:9] @ ROWS_TO_WORLD

    def body(self, xr_time: int, poses: Array) -> None:
        if self._body is None:
            return
        self._body_info.time = xr_time
        checked(self._locate_body(self._body, self._body_info, self._body_answer))
        if self._body_answer.is_active:
            poses[PELVIS_ROW:TRACKER_ROWS] = [pose_row(self._body_joints[joint], _VALID) for joint in _BODY_JOINTS]


def _if_supported(create: Any, session: Any, info: Any) -> Any:
    try:
        return create(session, info)
    except xr.FeatureUnsupportedError:
        return None


def _function(instance: Any, name: str) -> Any:
    """pyopenxr's own wrappers give the runtime no room for the joints."""
    return ctypes.cast(xr.get_instance_proc_addr(instance, name), getattr(xr, f"PFN_{name}"))
