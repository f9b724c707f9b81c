"""Any headset whose OpenXR runtime allows a session with no picture: SteamVR, Monado or WiVRn."""

import ctypes
import time
from collections.abc import Iterator
from typing import Any

from teleop.errors import import_extra
from teleop.sources.devices.frame import Frame
from teleop.sources.devices.openxr_body import BodyReader
from teleop.sources.devices.openxr_input import TRACKERS, Inputs

xr = import_extra("xr", "openxr")
RATE_HZ = 90
HEADLESS, CLOCK, PRESENCE = "XR_MND_headless", "XR_KHR_convert_timespec_time", "XR_EXT_user_presence"
_ENDED = ("STOPPING", "LOSS_PENDING", "EXITING")


class Reader:
    def __init__(self, body: bool) -> None:
        self._wanted = {HEADLESS, CLOCK, PRESENCE, BodyReader.HANDS} | ({TRACKERS, *BodyReader.BODY} if body else set())

    def frames(self) -> Iterator[list[Frame] | str]:
        instance, extensions = self._create_instance()
        try:
            yield from self._follow(Session(instance, extensions))
        except xr.FormFactorUnavailableError as error:
            raise ConnectionError("The OpenXR runtime has no headset. Connect one.") from error
        except xr.ReferenceSpaceUnsupportedError as error:
            raise ConnectionError("The OpenXR runtime knows no floor. Run its room set-up.") from error
        except xr.XrException as error:
            raise ConnectionError(f"The OpenXR session was lost ({type(error).__name__}).") from error
        finally:
            xr.raw_functions.xrDestroyInstance(instance)

    def _create_instance(self) -> tuple[Any, set[str]]:
        try:
            offered = {each.extension_name.decode() for each in xr.enumerate_instance_extension_properties()}
            if HEADLESS not in offered:
                raise ConnectionError(f"The OpenXR runtime lacks {HEADLESS}. Use SteamVR, Monado or WiVRn.")
            application = xr.ApplicationInfo("teleop", api_version=xr.Version(1, 0, 0))
            names = sorted(offered & self._wanted)
            info = xr.InstanceCreateInfo(application_info=application, enabled_extension_names=names)
            return xr.create_instance(info), set(names)
        except xr.XrException as error:
            raise ConnectionError("No OpenXR runtime is running. Start SteamVR, Monado or WiVRn.") from error

    def _follow(self, session: "Session") -> Iterator[list[Frame] | str]:
        due_s = time.monotonic()
        while True:
            due_s = max(due_s + 1 / RATE_HZ, time.monotonic())
            time.sleep(max(0.0, due_s - time.monotonic()))
            yield [session.frame()]


class Session:
    """Everything that it creates ends with the instance."""

    def __init__(self, instance: Any, extensions: set[str]) -> None:
        self._instance, self._has_clock = instance, CLOCK in extensions
        system = xr.get_system(instance, xr.SystemGetInfo(xr.FormFactor.HEAD_MOUNTED_DISPLAY))
        self._name = xr.get_system_properties(instance, system).system_name.decode(errors="replace")
        self._session = session = xr.create_session(instance, xr.SessionCreateInfo(system_id=system))
        stage, view = (
            xr.create_reference_space(session, xr.ReferenceSpaceCreateInfo(kind))
            for kind in (xr.ReferenceSpaceType.STAGE, xr.ReferenceSpaceType.VIEW)
        )
        self._inputs = Inputs(instance, session, stage, view, trackers=TRACKERS in extensions)
        self._body = BodyReader(instance, session, stage, extensions)
        self._state, self._worn = "IDLE", True
        self._first_origin = time.monotonic_ns() // 1_000_000  # a new session's stage may lie elsewhere
        self._recentres: list[int] = []  # when each takes effect

    def frame(self) -> Frame:
        self._handle_events()
        if self._state != "FOCUSED" or not self._worn or not self._inputs.sync():
            note = "Put the headset on, and close the runtime's menu and other VR applications."
            return Frame(self._name, time.monotonic(), None, (None, None), note=note)
        xr_time, now_s = self._now()
        poses, controllers = self._inputs.read(xr_time)
        left, right = (controllers[side] or self._body.hand(side, xr_time, poses) for side in (0, 1))
        self._body.body(xr_time, poses)
        origin = self._first_origin + sum(when <= xr_time for when in self._recentres)
        return Frame(self._name, now_s, poses, (left, right), origin)

    def _now(self) -> tuple[int, float]:
        if self._has_clock:
            now_ns = time.monotonic_ns()
            converted = xr.convert_timespec_time_to_time_khr(self._instance, xr.timespec(*divmod(now_ns, 10**9)))
            return converted.value, now_ns / 1e9
        xr_time = xr.wait_frame(self._session).predicted_display_time
        xr.raw_functions.xrBeginFrame(self._session, xr.FrameBeginInfo())  # or the next wait may block
        return xr_time, time.monotonic()

    def _handle_events(self) -> None:
        kinds, buffer = xr.StructureType, xr.EventDataBuffer()
        while (result := xr.raw_functions.xrPollEvent(self._instance, buffer)) == xr.Result.SUCCESS:
            if buffer.type == kinds.EVENT_DATA_SESSION_STATE_CHANGED:
                self._enter(xr.SessionState(_read(buffer, xr.EventDataSessionStateChanged).state).name)
            elif buffer.type == kinds.EVENT_DATA_USER_PRESENCE_CHANGED_EXT:
                self._worn = bool(_read(buffer, xr.EventDataUserPresenceChangedEXT).is_user_present)
            elif buffer.type == kinds.EVENT_DATA_REFERENCE_SPACE_CHANGE_PENDING:
                self._recentres.append(_read(buffer, xr.EventDataReferenceSpaceChangePending).change_time)
            elif buffer.type == kinds.EVENT_DATA_INSTANCE_LOSS_PENDING:
                self._enter("LOSS_PENDING")
            buffer = xr.EventDataBuffer()
        if result != xr.Result.EVENT_UNAVAILABLE:
            raise xr.check_result(xr.Result(result))

    def _enter(self, state: str) -> None:
        self._state = state
        if state == "READY":
            xr.begin_session(self._session, xr.SessionBeginInfo(xr.ViewConfigurationType.PRIMARY_STEREO))
        elif state in _ENDED:
            raise ConnectionError("The OpenXR runtime ended the session.")


def _read(buffer: Any, kind: Any) -> Any:
    return ctypes.cast(ctypes.byref(buffer), ctypes.POINTER(kind)).contents
