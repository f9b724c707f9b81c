"""Many robots in MuJoCo, as tensors: MuJoCo Warp on a GPU, and MuJoCo's own batch on the CPU, where it is faster."""

import copy
import gc
from collections.abc import Callable
from typing import Any, Protocol

import mujoco
import numpy as np
import torch
from mujoco.batch import Batch
from torch import Tensor

from teleop.control.model_file import RATE_HZ
from teleop.errors import import_extra
from teleop.robot.mujoco_model import TIMESTEP_S

SUBSTEPS = round(1 / (RATE_HZ * TIMESTEP_S))
STATE = ("qpos", "qvel", "qacc_warmstart")
POSES = ("xquat", "site_xpos", "cvel", "subtree_com")
FORCES = ("sensordata", "actuator_force")
PARAMETERS = (
    "body_mass", "body_ipos", "dof_armature", "dof_frictionloss", "geom_friction",
    "actuator_gainprm", "actuator_biasprm", "actuator_forcerange",
)  # fmt: skip
_CONTACTS, _CONSTRAINTS = 32, 160  # room for each robot


class Physics(Protocol):
    """`fields` has MuJoCo's arrays by name, a row a robot. STATE and PARAMETERS are written in place."""

    fields: dict[str, Tensor]
    controls: Tensor  # SUBSTEPS × robots × joints

    def step(self) -> None:
        """One control period. Leaves POSES current, and FORCES as in the last substep."""

    def refresh(self) -> None:
        """Makes POSES current after STATE was written. FORCES are lost."""


def make_physics(model: mujoco.MjModel, count: int, device: torch.device) -> Physics:
    return WarpPhysics(model, count, device) if device.type == "cuda" else CpuPhysics(model, count)


class CpuPhysics:
    def __init__(self, model: mujoco.MjModel, count: int) -> None:
        model = copy.copy(model)
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE  # its boxes move with a centre of mass
        self._batch = Batch(model, count, torch.get_num_threads())
        self.fields = {name: torch.from_numpy(self._batch.bind(name)) for name in STATE}
        self.fields |= {name: torch.from_numpy(self._batch.expand(name)) for name in PARAMETERS}
        self.fields |= {name: torch.zeros(self._batch.bind(name).shape) for name in POSES + FORCES}
        self.controls = torch.zeros(SUBSTEPS, count, model.nu)

    def step(self) -> None:
        for substep, controls in enumerate(self.controls.numpy(), 1):
            self._batch.ctrl = controls
            self._batch.step(stage=mujoco.mjtStage.mjSTAGE_VEL if substep == SUBSTEPS else mujoco.mjtStage.mjSTAGE_NONE)
        self._fetch(POSES + FORCES)

    def refresh(self) -> None:
        self._batch.forward(stage=mujoco.mjtStage.mjSTAGE_VEL)
        self._fetch(POSES)

    def _fetch(self, names: tuple[str, ...]) -> None:
        for name in names:
            np.copyto(self.fields[name].numpy(), self._batch.bind(name))


class WarpPhysics:
    """Warp's stream is a blocking one, so its work and that on torch's default stream stay in order."""

    def __init__(self, model: mujoco.MjModel, count: int, device: torch.device) -> None:
        self._wp, self._mjw = wp, mjw = import_extra("warp", "train"), import_extra("mujoco_warp", "train")
        wp.init()
        self._device = wp.device_from_torch(device)
        with wp.ScopedDevice(self._device):
            self._model = mjw.put_model(model, batch_sizes=dict.fromkeys(PARAMETERS, count))
            self._model.opt.warn_overflow = mjw.OverflowType.NEFC | mjw.OverflowType.NARROWPHASE
            self._data = mjw.make_data(model, nworld=count, nconmax=_CONTACTS, njmax=_CONSTRAINTS)
            self._controls = wp.zeros((SUBSTEPS, count, model.nu), dtype=float)
            self.fields = {name: wp.to_torch(getattr(self._data, name)) for name in STATE + POSES + FORCES}
            self.fields |= {name: wp.to_torch(getattr(self._model, name)) for name in PARAMETERS}
            self.controls = wp.to_torch(self._controls)
            self._graphs = {work.__name__: self._capture(work) for work in (self._step, self._refresh)}

    def step(self) -> None:
        self._run(self._step)

    def refresh(self) -> None:
        self._run(self._refresh)

    def _capture(self, work: Callable[[], None]) -> Any:
        if not self._device.is_cuda:
            return None
        work()  # compiles the kernels
        gc.collect()  # an earlier task's graphs must not be freed during a capture
        with self._wp.ScopedCapture() as capture:
            work()
        return capture.graph

    def _run(self, work: Callable[[], None]) -> None:
        with self._wp.ScopedDevice(self._device):
            if (graph := self._graphs[work.__name__]) is None:
                work()
            else:
                self._wp.capture_launch(graph)

    def _step(self) -> None:
        options = self._model.opt
        flags = options.disableflags
        for substep in range(SUBSTEPS):
            options.disableflags = flags if substep == SUBSTEPS - 1 else flags | self._mjw.DisableBit.SENSOR
            self._wp.copy(self._data.ctrl, self._controls[substep])
            self._mjw.step(self._model, self._data)
        self._refresh()

    def _refresh(self) -> None:
        for stage in (self._mjw.kinematics, self._mjw.com_pos, self._mjw.com_vel):
            stage(self._model, self._data)
