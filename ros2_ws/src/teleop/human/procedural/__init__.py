"""An operator made of simple actions, so that the demo and the tests need no recordings."""

from teleop.human.procedural.action import Action
from teleop.human.procedural.gait import Turn, Walk
from teleop.human.procedural.gestures import Lean, LiftFoot, Look, Reach, Squat, Stand, TPose, Wave
from teleop.human.procedural.script import compose, demo_clip

__all__ = [
    "Action", "Lean", "LiftFoot", "Look", "Reach", "Squat", "Stand", "TPose", "Turn", "Walk", "Wave",
    "compose", "demo_clip",
]  # fmt: skip
