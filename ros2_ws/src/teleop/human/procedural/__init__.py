"""An operator made of simple actions, so that the demo, prompts and the tests need no recordings."""

from teleop.human.procedural.action import Action
from teleop.human.procedural.gait import Curve, March, Turn, Walk
from teleop.human.procedural.gestures import Lean, LiftFoot, Look, Reach, Squat, Stand, TPose, Wave
from teleop.human.procedural.poses import Bend, CircleArms, Kick, LowerArms, PoseArms
from teleop.human.procedural.script import Meanwhile, compose, demo_clip

__all__ = [
    "Action", "Bend", "CircleArms", "Curve", "Kick", "Lean", "LiftFoot", "Look", "LowerArms", "March", "Meanwhile",
    "PoseArms", "Reach", "Squat", "Stand", "TPose", "Turn", "Walk", "Wave", "compose", "demo_clip",
]  # fmt: skip
