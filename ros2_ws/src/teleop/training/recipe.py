"""A recipe: every setting of a training run, checked. config/train_default.yaml says what each one means."""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=0, le=1000)]
Rate = Annotated[float, Meta(gt=0, le=1)]
Scale = Annotated[float, Meta(ge=0, le=2)]
Count = Annotated[int, Meta(ge=1, le=4096)]
Widths = Annotated[tuple[Count, ...], Meta(min_length=1, max_length=16)]
Envs = Annotated[int, Meta(ge=2, le=1 << 18)]
HandKg = Annotated[float, Meta(ge=0, le=10)]
TorsoKg = Annotated[float, Meta(ge=-5, le=30)]

STAGES = ("teacher", "prior", "distil", "student", "coach", "aim")


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Library(Section, frozen=True):
    held_out: tuple[str, ...]
    passes: Count
    procedural: Annotated[int, Meta(ge=0, le=100_000)]
    procedural_seconds: Annotated[float, Meta(ge=3, le=600)]
    other_bodies: bool
    new_arms: Share
    reversed: Share
    adaptive: Share


class Robot(Section, frozen=True):
    revisions: Annotated[tuple[Literal[5, 11, 13, 15], ...], Meta(min_length=1)]
    hand_kg: HandKg
    hand_payload_kg: tuple[HandKg, HandKg]
    hand_payload_share: Share
    torso_payload_kg: tuple[TorsoKg, TorsoKg]
    longest_delay_ms: Annotated[int, Meta(ge=0, le=200, multiple_of=5)]
    speed_limits: bool
    joint_friction_nm: Scale
    push_m_s: Scale
    randomisation: Scale
    delayed_share: Share = 1.0


class Rigs(Section, frozen=True):
    full: Weight
    feet: Weight
    any: Weight
    head: Weight

    def __post_init__(self) -> None:
        if not self.full + self.feet + self.any + self.head:
            raise ValueError("At least one rig needs a share")


class Operator(Section, frozen=True):
    rigs: Rigs
    faults: Scale
    held_noise_m: Share
    pacing: Scale
    offset_share: Share
    episode_seconds: Annotated[float, Meta(ge=0.1, le=3600)]


class Teacher(Section, frozen=True):
    widths: Widths
    experts: Annotated[int, Meta(ge=0, le=64)]
    active: Count
    least_action_rad: Rate

    def __post_init__(self) -> None:
        if 0 < self.experts < self.active:
            raise ValueError(f"{self.active} experts cannot be active out of {self.experts}")


class Prior(Section, frozen=True):
    codebook: bool
    channels: Annotated[int, Meta(ge=1, le=1024)]
    entries: Annotated[int, Meta(ge=2, le=256)]
    width: Count
    dropout: Annotated[float, Meta(ge=0, lt=1)]
    history: bool
    gate: bool
    forecast: bool
    objective: Literal["robust", "squared"]


class Actor(Section, frozen=True):
    widths: Widths
    frame: Literal["operator", "base"]
    least_action_rad: Rate


class Networks(Section, frozen=True):
    teacher: Teacher
    critic: Widths
    prior: Prior
    actor: Actor
    aim: Widths = (256, 256)


class Heads(Section, frozen=True):
    velocity: Weight
    contact: Weight
    key_positions: Weight
    key_velocities: Weight
    next_joints: Weight


class Guidance(Section, frozen=True):
    legs: Weight
    arms: Weight


class Budget(Section, frozen=True):
    minutes: Annotated[float, Meta(gt=0, le=1e6)]
    samples: Annotated[int, Meta(ge=1)] | None


class Stage(Budget, frozen=True):
    epochs: Count
    minibatches: Count
    lr: tuple[Rate, Rate]


class Distil(Stage, frozen=True):
    huber: Annotated[float, Meta(gt=0, le=100)]
    codebook: Weight
    heads: Heads


class Coach(Budget, frozen=True):
    step: tuple[Weight, Weight]
    decisive: Annotated[float, Meta(gt=0, le=1000)]
    ridge: Rate


class AimLosses(Section, frozen=True):
    hand_turns: Weight
    joints: Weight
    speeds: Weight
    joint_limits: Weight


class Aiming(Stage, frozen=True):
    losses: AimLosses


class Ppo(Stage, frozen=True):
    first_lr: Rate
    kl: Rate
    std: tuple[Rate, Rate]
    gamma: Share
    gae: Share
    clip: Rate
    entropy: Weight
    bound: Weight
    critic_warm_up: Annotated[int, Meta(ge=0)]


class TeacherPpo(Ppo, frozen=True):
    balance: Weight


class StudentPpo(Ppo, frozen=True):
    guidance: Guidance
    heads: Heads


class Recipe(Section, frozen=True):
    seed: Annotated[int, Meta(ge=0, lt=1 << 32)]
    envs: Envs
    cpu_envs: Envs
    horizon: Annotated[int, Meta(ge=1, le=1024)]
    checkpoint_seconds: Annotated[float, Meta(ge=0)]
    cuda_graphs: bool
    library: Library
    robot: Robot
    operator: Operator
    rewards: dict[str, float]
    networks: Networks
    warm_lr_scale: Rate
    teacher: TeacherPpo | None
    prior: Stage | None
    distil: Distil | None
    student: StudentPpo | None
    coach: Coach | None = None
    aim: Aiming | None = None

    def __post_init__(self) -> None:
        if not any(self.rewards.values()) or not all(map(math.isfinite, self.rewards.values())):
            raise ValueError("Every reward needs a finite weight, and one of them a weight that is not 0")
        rollout = min(self.envs, self.cpu_envs) * self.horizon
        for name in STAGES:
            if isinstance(stage := getattr(self, name), Stage) and 2 * stage.minibatches > rollout:
                raise ValueError(f"{name}.minibatches is {stage.minibatches}, but a rollout has only {rollout} samples")
