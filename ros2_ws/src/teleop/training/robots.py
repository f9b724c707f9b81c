"""The batch of robots: their state as the task reads it, their motors, and how they differ from each other."""

import math

import mujoco
import numpy as np
import torch
from torch import Tensor

from teleop.robot import g1
from teleop.robot.mujoco_model import TIMESTEP_S
from teleop.robot.revisions import motors
from teleop.training import recipe, scene
from teleop.training.graph import target_range_rad
from teleop.training.physics import PARAMETERS, SUBSTEPS, Physics
from teleop.training.tensors import (
    Batch,
    Rows,
    compose,
    constant,
    cross,
    flat,
    gravity,
    heading,
    join,
    put,
    rotation,
    times,
    turn,
    undo,
    where,
)

_ROOT_QPOS, _ROOT_QVEL = 7, 6
_WEAKEST_LINKAGE = 35 / 50  # Unitree gives both torques for the ankles and waist


class Pose:
    """What the robots are doing. Vectors are along the world's axes."""

    def __init__(self, robots: "Robots") -> None:
        fields, keys = robots.physics.fields, len(scene.KEYS)
        qpos, qvel = fields["qpos"].float(), fields["qvel"].float()
        self.pelvis_m, self.pelvis_wxyz, self.joint_rad = qpos.split([3, 4, g1.JOINT_COUNT], 1)
        self.pelvis_m_s, self.gyro_rad_s, self.joint_rad_s = qvel.split([3, 3, g1.JOINT_COUNT], 1)
        self.back = undo(heading(self.pelvis_wxyz))  # from the world into the robot's heading frame
        self.links_wxyz = fields["xquat"][:, robots.turned_links]
        points_m, motion = fields["site_xpos"][:, robots.sites], fields["cvel"][:, robots.site_links]
        points_m_s = motion[..., 3:] + cross(motion[..., :3], points_m - fields["subtree_com"][:, 1:2])
        points_m = points_m + times(robots.lift_m, 0, 0, 1)[:, None]
        self.keys_m_s, self.corners_m_s, self.corners_m = points_m_s[:, :keys], points_m_s[:, keys:], points_m[:, keys:]
        self.local_keys_m = turn(self.back[:, None], points_m[:, :keys] - flat(self.pelvis_m)[:, None])


class Robots:
    def __init__(self, model: mujoco.MjModel, physics: Physics, settings: recipe.Robot, batch: Batch) -> None:
        self.physics, self._settings, self._batch = physics, settings, batch

        def on_device(values: object) -> Tensor:
            return torch.tensor(np.array(values), dtype=torch.float32, device=batch.device)

        self.sites = constant(scene.point_sites(model), batch.device)
        self.site_links = constant(scene.body_ids(model, tuple(link for link, _ in scene.POINTS)), batch.device)
        self.turned_links = constant(scene.body_ids(model, scene.TURNED_LINKS), batch.device)
        self._torso, *self._hands = scene.body_ids(model, ("torso_link", *scene.HAND_LINKS))
        self.default_rad, self.range_rad = on_device(g1.DEFAULT_POSE_RAD), on_device(model.jnt_range[1:].T)
        self.target_range_rad = on_device(target_range_rad())
        self._nominal = {name: on_device(getattr(model, name)) for name in PARAMETERS}
        self._motors = on_device([motors(revision) for revision in settings.revisions])
        self._linked = on_device(g1.M_5020_PAIR.torque_limit_nm == g1.TORQUE_LIMIT_NM)

        self.longest_delay_steps = round(settings.longest_delay_ms / 1000 / TIMESTEP_S)
        self.targets_rad = batch.zeros(
            2 + math.ceil(self.longest_delay_steps / SUBSTEPS), g1.JOINT_COUNT
        )  # newest first
        self.torque_limit_nm, self._top_speed_rad_s, self._encoder_rad = (batch.zeros(g1.JOINT_COUNT) for _ in range(3))
        self.delay_steps, self._until_push = batch.zeros(dtype=torch.long), batch.zeros(dtype=torch.long)
        self._imu_rad, self.lift_m = batch.zeros(3), batch.zeros(1)

    def drive(self, target_rad: Tensor) -> None:
        """Sets up the next control period."""
        batch, fields = self._batch, self.physics.fields
        self.lift_m.zero_()
        self.targets_rad.copy_(torch.cat([target_rad[:, None], self.targets_rad[:, :-1]], 1))
        late = self.delay_steps[:, None] - constant(tuple(range(SUBSTEPS)), batch.device)
        periods = ((late + SUBSTEPS - 1) // SUBSTEPS)[..., None].expand(-1, -1, g1.JOINT_COUNT)
        self.physics.controls.copy_(self.targets_rad.gather(1, periods).transpose(0, 1))

        speed = fields["qvel"][:, _ROOT_QVEL:] / self._top_speed_rad_s * self._settings.speed_limits
        left = (2 - 2 * times(speed[..., None], -1, 1)).clamp(0, 1)
        fields["actuator_forcerange"].copy_(times(left, -1, 1) * self.torque_limit_nm[..., None])

        self._until_push -= 1
        due = self._until_push < 0
        put(self._until_push, due, batch.integers(100, 400))
        kick = times(batch.spread(self._settings.push_m_s, 6), 1, 1, 0, 1, 1, 1)
        fields["qvel"][:, :_ROOT_QVEL].add_(kick * (due * batch.uniform())[:, None])

    def restart(self, chosen: Tensor, reference: Rows, rate: Tensor) -> None:
        """Near the reference or, for some that start still, in the default pose as when the robot is engaged."""
        batch, fields, spread = self._batch, self.physics.fields, self._settings.randomisation
        standing = (reference.still > 0.5) & (reference.pelvis_m[:, 2] > 0.68) & batch.chance(0.25 * spread)
        height_m = where(standing, g1.STANDING_PELVIS_HEIGHT_M, reference.pelvis_m[:, 2:])
        pelvis = where(standing, heading(reference.pelvis_wxyz), reference.pelvis_wxyz)
        pelvis = compose(rotation(times(batch.spread(spread, 3), 0.06, 0.06, 0.2)), pelvis)
        joint_rad = where(standing, self.default_rad, reference.joint_rad) + batch.spread(0.07 * spread, g1.JOINT_COUNT)
        joint_rad = joint_rad.clamp(*self.range_rad)
        velocity_m_s = reference.pelvis_m_s * rate[:, None] + batch.spread(0.15 * spread, 3)
        gyro_rad_s = turn(undo(pelvis), reference.spin_rad_s * rate[:, None]) + batch.spread(0.3 * spread, 3)
        put(fields["qpos"], chosen, join(times(height_m, 0, 0, 1), pelvis, joint_rad))
        put(fields["qvel"], chosen, join(velocity_m_s, gyro_rad_s, reference.joint_rad_s * rate[:, None]))
        put(fields["qacc_warmstart"], chosen, 0.0)
        put(self.targets_rad, chosen, joint_rad[:, None])
        delay_steps = batch.integers(0, self.longest_delay_steps)
        if self._settings.delayed_share < 1:
            quick = batch.integers(0, min(self.longest_delay_steps, SUBSTEPS - 1))
            delay_steps = torch.where(batch.chance(self._settings.delayed_share), delay_steps, quick)
        put(self.delay_steps, chosen, delay_steps)
        put(self._until_push, chosen, batch.integers(50, 300))
        put(self._encoder_rad, chosen, batch.spread(0.012 * spread, g1.JOINT_COUNT))
        put(self._imu_rad, chosen, batch.spread(0.02 * spread, 3))
        self._draw_bodies(chosen)
        self._draw_motors(chosen)

    def lift_out_of_floor(self, chosen: Tensor) -> None:
        """`Pose` adds the lift to the links, which saves a pass of kinematics."""
        fields = self.physics.fields
        lowest_m = fields["site_xpos"][:, self.sites[len(scene.KEYS) :], 2].amin(1, keepdim=True)
        self.lift_m.copy_((-lowest_m).clamp(min=0) * chosen[:, None])
        fields["qpos"][:, 2:3].add_(self.lift_m)

    def proprioception(self, pose: Pose, *, noisy: bool) -> Tensor:
        """The robot's part of a history row."""
        batch, spread, joints = self._batch, self._settings.randomisation, g1.JOINT_COUNT
        gyro_rad_s, down = pose.gyro_rad_s, gravity(pose.pelvis_wxyz)
        joint_rad, joint_rad_s = pose.joint_rad - self.default_rad, pose.joint_rad_s
        if noisy:
            gyro_rad_s = gyro_rad_s + batch.spread(0.12 * spread, 3)
            down = turn(rotation(self._imu_rad), down) + batch.spread(0.015 * spread, 3)
            joint_rad = joint_rad + self._encoder_rad + batch.spread(0.006 * spread, joints)
            joint_rad_s = joint_rad_s + batch.spread(0.4 * spread, joints)
        return join(gyro_rad_s, down, joint_rad, joint_rad_s, self.targets_rad[:, 0] - self.default_rad)

    def _draw_bodies(self, chosen: Tensor) -> None:
        batch, fields, settings, nominal = self._batch, self.physics.fields, self._settings, self._nominal
        spread = settings.randomisation
        masses_kg = nominal["body_mass"] * (1 + batch.spread(0.1 * spread, len(nominal["body_mass"])))
        masses_kg[:, self._torso].add_(batch.uniform(*settings.torso_payload_kg))
        carrying = batch.chance(settings.hand_payload_share)
        for hand in self._hands:
            masses_kg[:, hand].add_(settings.hand_kg + carrying * batch.uniform(*settings.hand_payload_kg))
        put(fields["body_mass"], chosen, masses_kg)
        centre_m = nominal["body_ipos"][self._torso] + batch.spread(0.03 * spread, 3)
        put(fields["body_ipos"][:, self._torso], chosen, centre_m)
        put(fields["geom_friction"][..., 0], chosen, (0.8 + spread * batch.uniform(-0.4, 0.5, 1)).clamp(min=0.1))

    def _draw_motors(self, chosen: Tensor) -> None:
        batch, fields, spread, joints = self._batch, self.physics.fields, self._settings.randomisation, g1.JOINT_COUNT
        armature_kg_m2, torque_nm, speed_rad_s = self._motors[batch.integers(0, len(self._motors) - 1)].unbind(1)
        weaker = self._linked * batch.uniform(0, spread * (1 - _WEAKEST_LINKAGE), 1)
        put(self.torque_limit_nm, chosen, torque_nm * (1 - weaker))
        put(self._top_speed_rad_s, chosen, speed_rad_s)
        put(fields["dof_armature"][:, _ROOT_QVEL:], chosen, armature_kg_m2 * batch.spread(0.22 * spread, 1).exp())
        if self._settings.joint_friction_nm:
            friction_nm = self._settings.joint_friction_nm * batch.uniform(0.05, 1, 1) ** 2
            size = (torque_nm / g1.M_5020.torque_limit_nm).sqrt()
            put(fields["dof_frictionloss"][:, _ROOT_QVEL:], chosen, friction_nm * size)
        kp = self._nominal["actuator_gainprm"][:, 0] * (1 + batch.spread(0.13 * spread, joints))
        minus_kd = self._nominal["actuator_biasprm"][:, 2] * (1 + batch.spread(0.2 * spread, joints))
        put(fields["actuator_gainprm"][..., 0], chosen, kp)
        put(fields["actuator_biasprm"][..., 1:3], chosen, torch.stack([-kp, minus_kd], -1))
