"""Where a robot's palms are, as a function of its joints that PyTorch can differentiate."""

import mujoco
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from teleop.robot import g1
from teleop.robot.mujoco_model import build_model
from teleop.training.seen import ARM_JOINTS, WAIST_JOINTS
from teleop.training.tensors import compose, constant, turn

_PALM_M = g1.LANDMARKS_M["left_palm"][1]  # the right one's too


class Palms:
    def __init__(self, device: torch.device) -> None:
        model, names = build_model(), np.array(g1.JOINT_NAMES)
        self._waist = _Chains(model, names[WAIST_JOINTS].reshape(1, -1), device)
        self._arms = _Chains(model, names[ARM_JOINTS].reshape(2, -1), device)
        self.range_rad = self._arms.range_rad

    def __call__(self, pelvis_wxyz: Tensor, waist_rad: Tensor, arms_rad: Tensor) -> tuple[Tensor, Tensor]:
        """Both palms' positions from the pelvis, and the hands' rotations."""
        torso = self._waist.follow(torch.zeros_like(waist_rad)[:, None], pelvis_wxyz[:, None], waist_rad)
        wrists_m, hands_wxyz = self._arms.follow(*torso, arms_rad)
        return wrists_m + turn(hands_wxyz, constant(_PALM_M, arms_rad.device)), hands_wxyz


class _Chains:
    """Chains of hinges side by side: a row of joint names each, from the root."""

    def __init__(self, model: mujoco.MjModel, names: np.ndarray, device: torch.device) -> None:
        joints = np.array([[model.joint(name).id for name in row] for row in names])
        links = model.jnt_bodyid[joints]
        found = (model.body_pos[links], model.body_quat[links], model.jnt_axis[joints], model.jnt_range[joints.flat].T)
        self._mounts_m, self._mounts_wxyz, axes, self.range_rad = (torch.tensor(x).float().to(device) for x in found)
        self._half_turns_wxyz = compose(self._mounts_wxyz, functional.pad(axes, (1, 0)))

    def follow(self, root_m: Tensor, root_wxyz: Tensor, joint_rad: Tensor) -> tuple[Tensor, Tensor]:
        """The pose of each chain's last link."""
        half_rad = joint_rad.view(-1, *self._mounts_m.shape[:2], 1) / 2
        turns_wxyz = half_rad.cos() * self._mounts_wxyz + half_rad.sin() * self._half_turns_wxyz
        for mount_m, turn_wxyz in zip(self._mounts_m.unbind(1), turns_wxyz.unbind(2), strict=True):
            root_m, root_wxyz = root_m + turn(root_wxyz, mount_m), compose(root_wxyz, turn_wxyz)
        return root_m, root_wxyz
