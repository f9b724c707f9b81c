"""The verbs that take steps."""

import math
from itertools import takewhile

import numpy as np

from teleop.errors import TeleopError
from teleop.human.procedural import Action, Curve, March, Turn, Walk
from teleop.sources.text.clause import METRES, NUMBER, RADIANS, Clause, MisfitError, Step

WALK = (
    "walk(?: out(?= [0-9]))?|go|move|come|stroll|stride|advance|proceed|head(?= forward)|retreat|back (?:up|off|away)|"
    "sidestep|strafe|shuffle|slide|step|pace|travel|reverse"
)
_STEP_M = {"forward": 0.35, "backward": 0.25, "left": 0.2, "right": 0.2}
_TOP_M_S = {"forward": 0.9, "backward": 0.6, "left": 0.23, "right": 0.23}  # that the gait gives
_USUAL_M_S = {"forward": 0.6, "backward": 0.4, "left": 0.17, "right": 0.17}
_TO = "(?:to |towards? )?(?:the |your )?"
LEFT, RIGHT = f"{_TO}left(?:ward| side)?", f"{_TO}right(?:ward| side)?"
_WAYS = {"(?:straight )?(?:forward|ahead)|straight(?: on)?": "forward", "(?:straight )?backward|in reverse": "backward"}
_WAYS |= {"back": "back", LEFT: "left", RIGHT: "right"}
_ROUND = {f"{LEFT}|anticlockwise": "left", f"{RIGHT}|clockwise": "right"}
_ON_THE_SPOT = "in place|on the spot"
HOME = "(?:back )?to (?:where (?:you|they|he|she|it) (?:started|began)|(?:the|your) start(?:ing (?:point|position))?)"
LITTLE = "a (?:little )?bit|a little|slightly"


def walk(clause: Clause) -> Step:
    home = clause.take(HOME)
    steps = None if home else clause.amount({"step|pace|sidestep": 1.0})
    verb = found[0] if (found := clause.take(rf"(?<!\bin )(?:{WALK})")) else ""
    way, usual_m = _way_home(clause) if home else _way(clause, verb, named=bool(verb or clause.take("take")))
    speed_m_s = _speed_m_s(clause, way)
    if home:
        distance_m = usual_m
    elif steps is not None:
        distance_m = steps * _STEP_M[way]
    elif (given_m := clause.amount(METRES)) is not None:
        distance_m = given_m
    elif seconds := clause.seconds(0.0):
        distance_m = seconds * speed_m_s
    else:
        distance_m = _STEP_M[way] if verb.endswith("step") or clause.take(LITTLE) else usual_m
    forward, left = {"forward": (1, 0), "backward": (-1, 0), "left": (0, 1), "right": (0, -1)}[way]
    words = f"{'sidestep' if left else 'walk'} {way} {distance_m:.3g} m"
    return Step(words, [Walk(forward * distance_m, left * distance_m, speed_m_s)])


def _speed_m_s(clause: Clause, way: str = "forward") -> float:
    found = clause.take(rf"at ({NUMBER}) (?:m/s|met(?:er|re)s? (?:per|a) second)")
    speed_m_s = float(found[1]) if found else _USUAL_M_S[way] / clause.slowness
    if not 0.1 <= speed_m_s <= _TOP_M_S[way]:
        raise TeleopError(f"It goes {way} at 0.1 to {_TOP_M_S[way]:g} m/s.")
    return speed_m_s


def _way(clause: Clause, verb: str, *, named: bool) -> tuple[str, float]:
    """And how far, unless the clause says."""
    sideways = clause.take("sideway") or verb in ("sidestep", "strafe", "slide")
    implied = (
        "backward" if verb.startswith(("back", "retreat", "reverse")) else "forward" if named and not sideways else ""
    )
    way = clause.choose(_WAYS, implied)
    if sideways and way not in ("left", "right"):
        raise TeleopError("Say left or right.")
    if not way or (implied == "backward" and way not in ("backward", "back")):
        raise MisfitError
    if way != "back":
        return way, 1.0
    return ("backward", 1.0) if verb == "step" or implied == "backward" else _way_back(clause)


def _way_home(clause: Clause) -> tuple[str, float]:
    moves = [action for action in clause.before if isinstance(action, Walk | Curve)]
    if len(moves) != 1 or isinstance(moves[0], Curve):
        raise TeleopError("It finds its way back only along one straight walk of the same prompt.")
    return _way_back(clause)


def _way_back(clause: Clause) -> tuple[str, float]:
    """Undoes the last straight leg: after "walk 2 m, turn around", the way back is 2 m forward."""
    turned_rad, leg_m = 0.0, np.zeros(2)
    for action in clause.before:
        if isinstance(action, Walk):
            turned_rad, leg_m = 0.0, leg_m * (turned_rad == 0) + (action.forward_m, action.left_m)
        elif isinstance(action, Turn | Curve):
            turned_rad += action.angle_rad
    if abs(math.sin(turned_rad)) > 0.01 or np.abs(leg_m).min() > 1e-6:
        raise TeleopError("There, back could mean two things. Say forward or backward.")
    forward_m, left_m = -round(math.cos(turned_rad)) * (leg_m if np.abs(leg_m).max() > 1e-6 else np.array([1.0, 0]))
    ways = {"forward": forward_m, "backward": -forward_m, "left": left_m, "right": -left_m}
    return max(ways.items(), key=lambda way: way[1])


def turn(clause: Clause) -> Step:
    turns = clause.amount({"(?:full )?(?:turn|circle|rotation)s?": math.tau}) if _counts_turns(clause) else None
    spins = clause.take("spin|twirl")
    if not (clause.take("(?:turn|rotate|pivot)(?: to face)?|face") or spins or turns):
        clause.need("do|make")  # a 180
    clause.take(_ON_THE_SPOT)
    side, angle_rad = clause.choose(_ROUND, ""), turns or clause.amount(RADIANS)
    if angle_rad is None and (bare := clause.take(r"45|90|135|180|270|360")):
        angle_rad = math.radians(int(bare[0]))
    whole = clause.take("all the way a?round|(?:in )?(?:a )?full(?: circle)?|in a circle")
    about = clause.take("a?round|about|back|backward|u|the (?:other|opposite) (?:way|direction)")
    if about and about[0] == "back" and (undo_rad := _turn_back_rad(clause)):
        side, angle_rad = side or ("left" if undo_rad > 0 else "right"), angle_rad or abs(undo_rad)
    if angle_rad is None:
        slight = side and clause.take(LITTLE)
        angle_rad = math.tau if whole or spins else math.pi if about else math.pi / 6 if slight else math.pi / 2
        if not (side or whole or spins or about):
            raise TeleopError("Say left, right or around.")
    side = side or "left"
    signed_rad = angle_rad if side == "left" else -angle_rad
    return Step(f"turn {side} {math.degrees(angle_rad):.4g}°", [Turn(signed_rad, clause.slowness)])


def _turn_back_rad(clause: Clause) -> float:
    """Undoes the turns since the last walk, as in "turn left, wave, turn back"; 0 if there are none."""
    since = takewhile(lambda action: not isinstance(action, Walk | Curve), reversed(clause.before))
    angles_rad = [action.angle_rad for action in since if isinstance(action, Turn)]
    if angles_rad and abs(sum(angles_rad)) < 1e-6:
        raise TeleopError("It has turned back already.")
    return -sum(angles_rad)


def _counts_turns(clause: Clause) -> bool:
    """As in "half a turn". A plain "make a turn to the left" is a quarter of one."""
    return any(word[0].isdigit() for word in clause.left_over) and not {"45", "90", "180", "360"} & {*clause.left_over}


def lap(clause: Clause) -> Step:
    clause.need("walk|go|move|stroll")
    side, size_m = clause.choose(_ROUND, "left"), clause.amount(METRES)
    sign = 1 if side == "left" else -1
    clause.take("a?round")
    if clause.take("(?:in )?(?:a )?(?:_ )?square"):
        if size_m:
            clause.take("(?:with |of )?(?:_ )?(?:long )?sides?(?: length)?(?: of)?")
        sides: list[Action] = [
            Walk(size_m or 1.0, speed_m_s=_speed_m_s(clause)),
            Turn(sign * math.pi / 2, clause.slowness),
        ]
        return Step(f"walk a square of {size_m or 1:.3g} m to the {side}", 4 * sides)
    share = 0.5 if clause.take("(?:in )?(?:0.5 circle|(?:a )?semicircle)") else 1.0
    if share == 1:
        clause.need("(?:in )?(?:a )?(?:_ )?(?:full )?circles?")
    radius_m = 0.7
    if size_m is not None:
        radius_m = size_m if clause.take("(?:of |with )?(?:a )?radius(?: of)?") else size_m / 2
        clause.take("(?:of |with )?(?:a )?diameter(?: of)?|wide|across")
    words = f"walk {'a' if share == 1 else 'half a'} circle {2 * radius_m:.3g} m across to the {side}"
    return Step(words, [Curve(radius_m, sign * share * math.tau, clause.slowness)])


def march(clause: Clause) -> Step:
    verb = clause.need("march|walk|step")[0]
    if not clause.take(_ON_THE_SPOT) and verb != "march":
        raise MisfitError
    seconds = clause.seconds(5.0)
    return Step(f"march on the spot for {seconds:g} s", [March(seconds, clause.slowness)])
