"""The topics that RViz, Foxglove and other ROS tools expect."""

import importlib.util
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String

from teleop.control.command import Command
from teleop.control.modes import Status
from teleop.control.safety_rules import BATTERY_PERCENT, DELAY_ALARM_S, WINDING_C
from teleop.nodes.base import LATCHED, StackNode
from teleop.record import Array
from teleop.robot import g1
from teleop.robot.kinematics import Kinematics
from teleop.robot.state import RobotState

WORLD_FRAME = "odom"
_DIAGNOSTICS_EVERY_S = 0.5
_SLOW_FACTOR = 0.95


class Conventions:
    """Builds a message only while somebody listens."""

    def __init__(self, node: StackNode) -> None:
        self._node, self._kinematics, self._diagnosed_s = node, Kinematics(), 0.0
        self._joints = node.create_publisher(JointState, "/joint_states", 10)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        urdf = g1.urdf_path().read_text().replace("package://", f"{g1.packages_dir().as_uri()}/")
        node.create_publisher(String, "/robot_description", LATCHED).publish(String(data=urdf))
        self._tf: Any = None
        if importlib.util.find_spec("tf2_msgs"):  # the portable ROS has none
            from tf2_msgs.msg import TFMessage

            self._tf = node.create_publisher(TFMessage, "/tf", 100)
            static = [_transform(Header(), *link) for link in self._kinematics.fixed_links()]
            node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=static))

    def publish(self, state: RobotState, command: Command, status: Status) -> None:
        header = Header(stamp=self._node.get_clock().now().to_msg())
        if self._joints.get_subscription_count():
            position, velocity, effort = (a.tolist() for a in (state.joint_rad, state.joint_rad_s, state.torque_nm))
            self._joints.publish(
                JointState(header=header, name=g1.JOINT_NAMES, position=position, velocity=velocity, effort=effort)
            )
        if self._tf is not None and self._tf.get_subscription_count():
            self._kinematics.pose(state.joint_rad)
            pelvis_m = state.pelvis_m if state.simulated else command.odometry_m
            links = [(WORLD_FRAME, "pelvis", pelvis_m, state.orientation_wxyz), *self._kinematics.moving_links()]
            self._tf.publish(self._tf.msg_type(transforms=[_transform(header, *link) for link in links]))
        if time.monotonic() - self._diagnosed_s > _DIAGNOSTICS_EVERY_S:
            self._diagnosed_s = time.monotonic()
            self._diagnostics.publish(DiagnosticArray(header=header, status=_diagnose(state, status)))


def _diagnose(state: RobotState, status: Status) -> list[DiagnosticStatus]:
    def entry(name: str, level: bytes, message: str, **values: float) -> DiagnosticStatus:
        pairs = [KeyValue(key=key, value=f"{value:.3f}") for key, value in values.items()]
        return DiagnosticStatus(name=f"teleop: {name}", hardware_id="g1", level=level, message=message, values=pairs)

    ok, warn = DiagnosticStatus.OK, DiagnosticStatus.WARN
    late = state.loop_s > DELAY_ALARM_S or state.realtime_factor < _SLOW_FACTOR
    worn = state.winding_c >= WINDING_C[0] or 0 < state.battery_percent <= BATTERY_PERCENT[0]
    troubled = state.must_stop or status.mode == "stalled" or status.reason not in ("none", "asked")
    return [
        entry("mode", warn if troubled else ok, f"{status.mode}: {status.hint}"),
        entry(
            "timing",
            warn if late else ok,
            "late" if late else "on time",
            loop_ms=1000 * state.loop_s,
            sample_age_ms=1000 * state.sample_age_s,
            realtime_factor=state.realtime_factor,
        ),
        entry(
            "robot",
            warn if worn else ok,
            "hot, or low on charge" if worn else "sound",
            winding_c=state.winding_c,
            battery_percent=state.battery_percent,
        ),
    ]


def _transform(header: Header, parent: str, child: str, position_m: Array, wxyz: Array) -> TransformStamped:
    out = TransformStamped(header=Header(stamp=header.stamp, frame_id=parent), child_frame_id=child)
    move, turn = out.transform.translation, out.transform.rotation
    move.x, move.y, move.z = position_m.tolist()
    turn.w, turn.x, turn.y, turn.z = wxyz.tolist()
    return out
