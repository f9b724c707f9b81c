"""A gantry for the simulated robot: two ropes from its shoulders to a hook that a winch raises and lowers."""

import mujoco
import numpy as np

from teleop.robot.simulation import Simulation
from teleop.robot.unitree.hil_settings import Hoist

_ROPE_M, _WINCH_M_S = 0.3, 0.1
_EYE_M = (0.0, 0.14, 0.3)  # on the torso's left shoulder
_HANGING_PELVIS_M = 0.86
_HOOK_HEIGHT_M = {Hoist.UP: 1.5, Hoist.DOWN: 1.4}


def add_gantry(spec: mujoco.MjSpec) -> None:
    hook = spec.worldbody.add_body(name="hook", mocap=True, pos=(0, 0, _HOOK_HEIGHT_M[Hoist.UP]))
    for side, sign in (("left", 1), ("right", -1)):
        hook.add_site(name=f"{side}_hook", pos=(0, sign * _EYE_M[1], 0))
        spec.body("torso_link").add_site(name=f"{side}_eye", pos=np.multiply(_EYE_M, (1, sign, 1)))
        rope = spec.add_tendon(name=f"{side}_rope", limited=True, range=(0, _ROPE_M))
        rope.wrap_site(f"{side}_hook")
        rope.wrap_site(f"{side}_eye")


class Gantry:
    """Starts with the robot hanging from it."""

    def __init__(self, simulation: Simulation) -> None:
        self._model, self._data = simulation.model, simulation.data
        self._data.qpos[2] = _HANGING_PELVIS_M

    @property
    def hook_m(self) -> np.ndarray:
        return self._data.mocap_pos[0]

    def move(self, hoist: Hoist, seconds: float) -> bool:
        """Returns whether it has arrived."""
        self._model.tendon_limited[:2] = hoist is not Hoist.OFF
        if hoist is Hoist.OFF:  # the hook follows, ready to be hooked on again
            self.hook_m[:] = (self._data.site("left_eye").xpos + self._data.site("right_eye").xpos) / 2
            self.hook_m[2] += _ROPE_M - 0.03
            self._data.mocap_quat[0] = self._data.body("torso_link").xquat * (1, 0, 0, 1)
            return True
        remaining_m, step_m = _HOOK_HEIGHT_M[hoist] - self.hook_m[2], _WINCH_M_S * seconds
        self.hook_m[2] += min(step_m, max(-step_m, remaining_m))
        return bool(abs(remaining_m) <= step_m)
