"""The verbs of the trunk and legs."""

import math
import re

from teleop.errors import TeleopError
from teleop.human.procedural import Action, Bend, Kick, LiftFoot, LowerArms, Squat, Stand, Turn, Walk
from teleop.sources.text.clause import METRES, RADIANS, Clause, MisfitError, Step, opposite
from teleop.sources.text.travel import LEFT, LITTLE, RIGHT

RISE = "(?:stand|get|come|rise|straighten) (?:back )?up(?: straight)?|rise|stand (?:straight|upright|tall)"
AT_EASE = "(?:(?:return|go)(?: back)? to (?:the |your |a )?)?(?:neutral|default) (?:pose|stance)|(?:stand )?at ease"
DEEPEST_M, _TWIST_RAD = 0.4, 0.8
_SIGN = {"left": 1, "right": -1}
_SIDES: dict[str, tuple[str, ...]] = {LEFT: ("left",), RIGHT: ("right",)}
_LEG = "leg|foot|knee"


def squat(clause: Clause) -> Step:
    """A crouch is kept, and so is a squat if a later clause stands up."""
    verb = clause.need("squat|crouch|duck|bend (?:your |the )?knees|knee bend|get (?:down )?low")[0]
    clause.take("down|up_down")
    depth_m = clause.amount(METRES)
    if depth_m is None:
        depth_m = clause.choose({f"{LITTLE}|shallow|0.5|halfway": 0.15, "deep|deeply|low|all the way": 0.38}, 0.28)
    if depth_m > DEEPEST_M:
        raise TeleopError(f"It squats by up to {DEEPEST_M} m.")
    clause.count()
    hold_s = clause.seconds(0.0)
    keeps = verb in ("crouch", "duck") or any(re.search(RISE, later) for later in clause.after)
    actions: list[Action] = [Squat(depth_m, 1.4 * clause.slowness, stay=True), Stand(hold_s or 0.4)]
    if keeps and not hold_s and clause.times is None:
        return Step(f"crouch by {depth_m:.2g} m", actions)
    return Step(f"squat by {depth_m:.2g} m", [*actions, Squat(0.0, 1.4 * clause.slowness, stay=True)])


def rise(clause: Clause) -> Step:
    clause.need(RISE)
    return Step("stand up", [Squat(0.0, 1.4 * clause.slowness, stay=True)])


def stand_at_ease(clause: Clause) -> Step:
    clause.need(AT_EASE)
    return Step("stand at ease", [LowerArms("both", clause.slowness), Squat(0.0, 1.4 * clause.slowness, stay=True)])


def wait(clause: Clause) -> Step:
    if not clause.take("(?:stand|stay|hold|keep) still|stand|wait|pause|rest|stop|halt|freeze"):
        clause.need("hold(?: it| that| the pose)?|stay")
        if clause.before and not isinstance(clause.before[-1], Stand | Walk | Turn):  # that pose has been left already
            raise MisfitError
    clause.take("there")
    seconds = clause.seconds(1.0)
    return Step(f"keep still for {seconds:g} s", [Stand(seconds)])


def bow(clause: Clause) -> Step:
    clause.need("bow(?: down| forward)?|bend (?:over|forward|down)")
    bow_rad = clause.choose({LITTLE: 0.4, "deep|deeply|low": 1.0}, 0.75)
    clause.take("(?:at|from) the (?:waist|hips)")
    clause.take("politely|to (?:me|us|the audience)")
    clause.count()
    move_s = 1.3 * clause.slowness
    return Step("bow", [Bend(bow_rad, 0, move_s), Stand(clause.seconds(0.6)), Bend(0, 0, move_s)])


def look(clause: Clause) -> Step:
    """The G1 has no neck, so it turns to look, and turns back."""
    clause.need("look|glance")
    if not (sides := clause.choose(_SIDES | {"around": ("left", "right")}, ())):
        raise TeleopError("The G1 has no neck: it looks left, right or around, by turning.")
    angle_rad, hold = clause.amount(RADIANS) or math.radians(45), Stand(clause.seconds(0.8))
    turns = [[Turn(sign * angle_rad, clause.slowness) for sign in (_SIGN[side], -_SIGN[side])] for side in sides]
    words = f"turn {math.degrees(angle_rad):.4g}° and back to look {' and '.join(sides)}"
    return Step(words, [action for there, back in turns for action in (there, hold, back)])


def twist(clause: Clause) -> Step:
    verb = clause.need("twist|turn|rotate")[0]
    if not clause.take("(?:at )?(?:your |the )?(?:torso|waist|upper body|trunk)") and verb != "twist":
        raise MisfitError
    sides, move_s = clause.choose(_SIDES, ("left", "right")), 1.2 * clause.slowness
    hold, back = Stand(clause.seconds(0.6)), Bend(0, 0, move_s)
    actions = [action for side in sides for action in (Bend(0, _SIGN[side] * _TWIST_RAD, move_s), hold, back)]
    return Step(f"twist {' and '.join(sides)}", actions)


def lean(clause: Clause) -> Step:
    verb = clause.need("lean|sway|rock|tilt|bend")[0]
    way = clause.choose({"forward": "forward", "back|backward": "backward", LEFT: "left", RIGHT: "right"}, "")
    if not way and verb not in ("sway", "rock"):
        raise TeleopError("Say forward, backward, left or right.")
    size = 0.6 if clause.take(LITTLE) else 1.0
    leans_rad = {"forward": (0.4, 0), "backward": (-0.25, 0), "left": (0, 0.35), "right": (0, -0.35)}
    ways, move_s, hold_s = [way] if way else ["left", "right"], 1.1 * clause.slowness, clause.seconds(0.5)
    actions: list[Action] = []
    for bow_rad, tilt_rad in map(leans_rad.__getitem__, ways):
        actions += [Bend(size * bow_rad, 0, move_s, size * tilt_rad), Stand(hold_s), Bend(0, 0, move_s)]
    return Step(f"lean {' and '.join(ways)}", actions)


def lift_foot(clause: Clause) -> Step:
    standing = clause.need("raise|lift|(?:stand|balance) on")[0].endswith("on")
    side = clause.limb(_LEG)
    if side is None:
        raise MisfitError
    if not standing:
        clause.take("up|off the (?:ground|floor)")
    side = opposite(side or "left") if standing else side or "right"
    seconds = clause.seconds(1.5 * clause.slowness)
    return Step(f"lift the {side} foot for {seconds:g} s", [LiftFoot(side, seconds + 2, 0.22)])


def kick(clause: Clause) -> Step:
    clause.need("kick")
    clause.count()
    clause.take("forward|front")
    side = clause.limb(_LEG) or "right"
    return Step(f"kick with the {side} leg", [Kick(side, 2.2 * clause.slowness)])
