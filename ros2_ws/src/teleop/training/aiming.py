"""Teaches the aim which arm angles put the palms in their place, however the trunk leans. It needs no physics."""

from torch import Tensor

from teleop.control.model_file import HISTORY_ROWS
from teleop.robot import g1
from teleop.training import recipe, scene
from teleop.training.palms import Palms
from teleop.training.prior import PROPRIO_SIZE, Inputs
from teleop.training.seen import AIM_SEES, ARM_JOINTS, WAIST_JOINTS
from teleop.training.stage import Figures, Workshop
from teleop.training.supervised import OperatorsOnly
from teleop.training.tensors import Rows, axes, compose, constant, gravity, heading, length, rotation, times, turn, undo

_TICKS_APART = 7  # nearer samples are much the same
_AHEAD_TICKS = 1.0
# About how far a robot's trunk strays from its reference.
_STRAY_TILT_RAD, _STRAY_WAIST_RAD = (0.05, 0.08, 0.0), 0.07
_DEFAULT_WAIST_RAD = tuple(g1.DEFAULT_POSE_RAD[WAIST_JOINTS].tolist())
_WAIST_AT = slice(6 + WAIST_JOINTS.start, 6 + WAIST_JOINTS.stop)  # in a row of proprioception


class Aiming(OperatorsOnly):
    trains = ("aim",)

    def __init__(self, shop: Workshop, settings: recipe.Aiming) -> None:
        super().__init__(shop, settings)
        self._weights, self._palms = settings.losses, Palms(shop.team.device)

    def collect(self) -> Figures:
        for step in range(self.rollout.horizon):
            for _ in range(_TICKS_APART):
                self.tick()
            reference = self.playhead.reference(_AHEAD_TICKS)
            back = undo(heading(reference.pelvis_wxyz))
            pelvis_wxyz, waist_rad = self._stray_trunk(reference, back)
            x = self._see(pelvis_wxyz, waist_rad, back)
            if not self._warm and self.iteration == 0:
                self.adapt(self.networks.aim, x, step)
            self.rollout.store(
                step,
                x=x,
                pelvis_wxyz=pelvis_wxyz,
                waist_rad=waist_rad,
                palms_m=turn(back[:, None], reference.keys_m[:, scene.PALMS] - reference.pelvis_m[:, None]),
                hands_wxyz=compose(back[:, None], reference.links_wxyz[:, 1:]),
                arms_rad=reference.joint_rad[:, ARM_JOINTS],
                arms_rad_s=reference.joint_rad_s[:, ARM_JOINTS] * self.playhead.rate[:, None],
            )
        return {}

    def losses(self, samples: Figures, done: float) -> Figures:
        arms_rad, arms_rad_s = self.networks.aim(samples["x"])
        palms_m, hands_wxyz = self._palms(samples["pelvis_wxyz"], samples["waist_rad"], arms_rad)
        miss_rad, weights = arms_rad - samples["arms_rad"], self._weights
        return {
            "palm_m": length(palms_m - samples["palms_m"]).mean(),
            "hand_turns": weights.hand_turns
            * 2
            * length(compose(undo(hands_wxyz), samples["hands_wxyz"])[..., 1:]).mean(),
            "joints": weights.joints * (miss_rad.abs() + miss_rad.square()).mean(),
            "speeds": weights.speeds * (arms_rad_s - samples["arms_rad_s"]).abs().mean(),
            "joint_limits": weights.joint_limits * (arms_rad - arms_rad.clamp(*self._palms.range_rad)).abs().mean(),
        }

    def _stray_trunk(self, reference: Rows, back: Tensor) -> tuple[Tensor, Tensor]:
        """The pelvis's rotation in its own heading frame, and the waist's angles."""
        batch = self.shop.batch
        size = batch.uniform(0.2, 1.8, 1)
        tilted = compose(
            rotation(times(size * batch.normal(3), *_STRAY_TILT_RAD)), compose(back, reference.pelvis_wxyz)
        )
        waist_rad = reference.joint_rad[:, WAIST_JOINTS] + _STRAY_WAIST_RAD * size * batch.normal(3)
        return compose(undo(heading(tilted)), tilted), waist_rad

    def _see(self, pelvis_wxyz: Tensor, waist_rad: Tensor, back: Tensor) -> Tensor:
        batch, rig = self.shop.batch, self.rig
        now = batch.zeros(1, PROPRIO_SIZE)
        now[:, 0, 3:6], now[:, 0, _WAIST_AT] = (
            gravity(pelvis_wxyz),
            waist_rad - constant(_DEFAULT_WAIST_RAD, now.device),
        )
        facing = axes(compose(back, rig.facing))[:, :2]
        inputs = Inputs(now.expand(-1, HISTORY_ROWS, -1), rig.history, rig.mask, facing, batch.zeros(3))
        return self.networks.actor.see(self.networks.prior, inputs)[:, constant(AIM_SEES, now.device)]
