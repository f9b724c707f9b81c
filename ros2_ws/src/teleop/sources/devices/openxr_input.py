"""OpenXR's head, controllers and Vive trackers."""

from typing import Any

import numpy as np

from teleop.errors import import_extra
from teleop.human.formats.names import SIDES
from teleop.human.live.worn import ROWS, TRACKER_ROWS
from teleop.record import Array
from teleop.sources.buttons import Buttons
from teleop.sources.devices.frame import UNSEEN

xr = import_extra("xr", "openxr")
TRACKERS = "XR_HTCX_vive_tracker_interaction"
TRACKED = 0b1111  # position and orientation, each valid and not merely inferred
_KINDS = {"grip": "POSE", "trigger": "FLOAT", "stick": "VECTOR2F"}
_KINDS |= dict.fromkeys(("lower", "upper", "click"), "BOOLEAN")
_HELD = {"grip": "grip/pose", "trigger": "trigger/value"}
_STICK = _HELD | {"stick": "thumbstick", "click": "thumbstick/click"}
_AB = _STICK | {"lower": "a/click", "upper": "b/click"}
# Left, then right. Runtimes map other controllers onto one of these. A thumb rests on a trackpad, so that never walks.
_PROFILES = {
    "oculus/touch_controller": (_STICK | {"lower": "x/click", "upper": "y/click"}, _AB),
    "valve/index_controller": (_AB, _AB),
    "htc/vive_controller": (_HELD | {"lower": "trackpad/click", "upper": "menu/click"},) * 2,
}
_ROLES = ROWS[TRACKER_ROWS:]


class Inputs:
    def __init__(self, instance: Any, session: Any, stage: Any, view: Any, *, trackers: bool) -> None:
        self._instance, self._session, self._stage = instance, session, stage
        self._set = xr.create_action_set(instance, xr.ActionSetCreateInfo("teleop", "Teleoperation"))
        self._hands = [{name: self._action(f"{side}_{name}", kind) for name, kind in _KINDS.items()} for side in SIDES]
        for profile, sides in _PROFILES.items():
            paths = {
                f"/user/hand/{side}/input/{path}": actions[name]
                for side, actions, inputs in zip(SIDES, self._hands, sides, strict=True)
                for name, path in inputs.items()
            }
            self._suggest(profile, paths)
        worn = self._bind_trackers() if trackers else []
        xr.attach_session_action_sets(session, xr.SessionActionSetsAttachInfo(action_sets=[self._set]))
        posed = {1 + side: hand["grip"] for side, hand in enumerate(self._hands)} | dict(enumerate(worn, TRACKER_ROWS))
        self._spaces = {row: xr.create_action_space(session, xr.ActionSpaceCreateInfo(at)) for row, at in posed.items()}
        self._spaces[0] = view
        self._sync = xr.ActionsSyncInfo(active_action_sets=[xr.ActiveActionSet(self._set)])
        self._asks = [{name: xr.ActionStateGetInfo(action) for name, action in hand.items()} for hand in self._hands]
        # Made once, and filled by the raw functions: pyopenxr's own wrappers cost several times the runtime's work.
        self._location, self._pose = xr.SpaceLocation(), xr.ActionStatePose()
        self._flag, self._number, self._pair = xr.ActionStateBoolean(), xr.ActionStateFloat(), xr.ActionStateVector2f()

    def sync(self) -> bool:
        """False if another application has the focus."""
        return checked(xr.raw_functions.xrSyncActions(self._session, self._sync)) == xr.Result.SUCCESS

    def read(self, xr_time: int) -> tuple[Array, list[Buttons | None]]:
        """Poses by worn.ROWS, and each controller that is in use. One that is out of sight can still stop the robot."""
        poses, location = np.full((len(ROWS), 7), np.nan), self._location
        for row, space in self._spaces.items():
            checked(xr.raw_functions.xrLocateSpace(space, self._stage, xr_time, location))
            poses[row] = pose_row(location, TRACKED)
        return poses, [self._buttons(asks) for asks in self._asks]

    def _buttons(self, asks: dict[str, Any]) -> Buttons | None:
        raw, session = xr.raw_functions, self._session
        checked(raw.xrGetActionStatePose(session, asks["grip"], self._pose))
        if not self._pose.is_active:
            return None
        checked(raw.xrGetActionStateFloat(session, asks["trigger"], self._number))
        checked(raw.xrGetActionStateVector2f(session, asks["stick"], self._pair))
        lower, upper, click = (self._pressed(asks[name]) for name in ("lower", "upper", "click"))
        stick = self._pair.current_state
        return Buttons(self._number.current_state, lower, upper, (stick.x, stick.y), click)

    def _pressed(self, ask: Any) -> bool:
        checked(xr.raw_functions.xrGetActionStateBoolean(self._session, ask, self._flag))
        return bool(self._flag.current_state)

    def _bind_trackers(self) -> list[Any]:
        """Older runtimes refuse the ankles' roles, and with them the whole suggestion."""
        actions = {role: self._action(f"{role}_tracker", "POSE") for role in _ROLES}
        paths = {f"/user/vive_tracker_htcx/role/{role}/input/grip/pose": action for role, action in actions.items()}
        if not self._suggest("htc/vive_tracker_htcx", paths):
            self._suggest("htc/vive_tracker_htcx", {path: paths[path] for path in paths if "ankle" not in path})
        return list(actions.values())

    def _action(self, name: str, kind: str) -> Any:
        info = xr.ActionCreateInfo(name, xr.ActionType[f"{kind}_INPUT"], localized_action_name=name.replace("_", " "))
        return xr.create_action(self._set, info)

    def _suggest(self, profile: str, actions: dict[str, Any]) -> bool:
        instance = self._instance
        bindings = [
            xr.ActionSuggestedBinding(action, xr.string_to_path(instance, at)) for at, action in actions.items()
        ]
        path = xr.string_to_path(instance, f"/interaction_profiles/{profile}")
        try:
            xr.suggest_interaction_profile_bindings(
                instance, xr.InteractionProfileSuggestedBinding(path, suggested_bindings=bindings)
            )
        except xr.PathUnsupportedError:
            return False
        return True


def pose_row(location: Any, flags: int) -> tuple[float, ...]:
    if location._location_flags & flags != flags:
        return UNSEEN
    at, turn = location.pose.position, location.pose.orientation
    return at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z


def checked(result: int) -> int:
    if result < 0:
        raise xr.check_result(xr.Result(result))
    return result
