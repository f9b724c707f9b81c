"""The verbs of the arms. Offsets are from the shoulder: forward, outward and up, in arm's lengths."""

from collections.abc import Sequence

from teleop.human.procedural import Action, CircleArms, LowerArms, PoseArms, Stand, Wave
from teleop.sources.text.clause import Clause, MisfitError, Step
from teleop.sources.text.travel import LEFT, RIGHT

Offset = tuple[float, float, float]
_POSES: dict[str, Offset] = {
    "up": (0.25, 0.25, 0.9),
    "forward": (0.95, 0.05, 0.0),
    "out": (0.05, 0.98, 0.0),
    "down": (0.5, 0.2, -0.8),
    "bent": (0.48, 0.12, -0.5),
    "flexed": (0.1, 0.52, 0.45),
}
_ABOVE = "overhead|(?:above|over) your head|in(?:to)? the air|(?:to|at) the (?:sky|ceiling)"
_WHERE = {
    "(?:straight )?(?:out )?(?:forward|ahead|in front(?: of you)?)": "forward",
    "(?:straight )?(?:out )?(?:to (?:the|your) sides?|sideway)|outward|wide": "out",
    f"(?:high |straight )?(?:up )?(?:{_ABOVE})": "up",
}
_GUARD, _FIST = (0.45, -0.05, 0.0), (0.95, -0.15, 0.05)


def wave(clause: Clause) -> Step:
    clause.take("(?:(?:little|small|friendly) )?wave")
    clause.take("(?:say )?(?:hello|hi|goodbye|good bye|bye)|greet")
    clause.take("(?:at |to )?(?:me|us|everyone|the (?:camera|audience|crowd))")
    side, seconds = _arm(clause), clause.seconds(1.5)
    return Step(f"wave {_named(side)}", [Wave(side, seconds + 2, clause.slowness)])  # 1 s up, and 1 s down


def raise_arms(clause: Clause) -> Step:
    """They stay up until they are lowered, or the prompt ends."""
    verb = found[0] if (found := clause.take("raise|lift|put|hold|keep|extend|stretch|spread|stick")) else ""
    side = clause.limb("arm|hand", "arms|hands")
    if side is None:
        raise MisfitError
    side, where = side or "right", clause.choose(_WHERE, "")
    up, out = clause.take("up(?:ward)?|high|up_down"), not where and clause.take("out")
    if where in ("", "out", "forward") and clause.take("(?:to|at) shoulder (?:height|level)"):
        where = where or ("out" if side == "both" else "forward")
    elif out or (verb in ("extend", "stretch", "spread") and not (up or where)):
        where = "out" if side == "both" and verb != "extend" else "forward"
    if not (where or up or verb in ("raise", "lift")):
        raise MisfitError
    return _held(clause, side, where or "up", lowered=bool(up and up[0] == "up_down"))


def _held(clause: Clause, side: str, where: str, *, lowered: bool = False) -> Step:
    seconds = clause.seconds(0.0)
    actions: list[Action] = [PoseArms(side, _POSES[where], 1.4 * clause.slowness), Stand(seconds or 0.8)]
    if seconds or (clause.times or 1) > 1 or lowered:
        actions.append(LowerArms(side, 1.3 * clause.slowness))
    return Step(f"hold {_named(side)} {where}", actions)


def bend_elbows(clause: Clause) -> Step:
    """They stay, as raised arms do."""
    where = "flexed" if clause.need("flex|bend")[0] == "flex" and "elbow" not in " ".join(clause.left_over) else "bent"
    side = clause.limb("elbow", "elbows") if where == "bent" else clause.limb("arm|biceps?", "arms|biceps|muscles")
    if side is None:
        raise MisfitError
    if where == "bent":
        clause.take("(?:to |at )?(?:90 deg(?:rees)?|a right angle)")
    return _held(clause, side or "right", where)


def circle_arms(clause: Clause) -> Step:
    clause.need("circles?")
    clause.take("with")
    side = clause.limb("arm", "arms")
    if side is None:
        raise MisfitError
    clause.count()
    side, circles, clause.times = side or "both", clause.times or 3, None
    if circles % 1 or circles > 50:
        raise MisfitError
    rounds = int(circles) * [CircleArms(side, 1.8 * clause.slowness)]
    return Step(f"circle {_named(side)} ×{circles:g}", [PoseArms(side, (-0.1, 0.95, 0.0)), *rounds, LowerArms(side)])


def lower_arms(clause: Clause) -> Step:
    verb, down = clause.take("lower|drop|relax"), clause.take("(?:back )?down")
    clause.take("put|bring")
    side = clause.limb("arm|hand", "arms|hands")
    if not (verb or down) or (side is None and not (raised_arms(clause.before) and clause.take("it|them"))):
        raise MisfitError
    return Step(f"lower {_named(side or 'both')}", [LowerArms(side or "both", 1.3 * clause.slowness)])


def t_pose(clause: Clause) -> Step:
    clause.need("(?:(?:stand in|strike|hold) (?:a )?)?t ?pose")
    return Step("T-pose", _there_and_back(clause, "both", _POSES["out"], clause.seconds(2.0)))


def point(clause: Clause) -> Step:
    verb, side = clause.need("point|reach(?: out)?")[0], clause.limb("arm|hand", "arms|hands")
    down = "(?:down )?(?:at|to|towards?) the (?:floor|ground)|" * (verb == "point") + "down(?:ward)?"
    where = clause.choose(_WHERE | {"up(?:ward)?": "up", down: "down", LEFT: "left", RIGHT: "right"}, "forward")
    if where in ("left", "right"):
        if side == "both":
            raise MisfitError
        side = side or where
        offset = _POSES["out"] if side == where else (0.7, -0.65, 0.0)
    else:
        side, offset = side or "right", _POSES[where]
    words = f"{verb.split()[0]} {where} with {_named(side)}"
    return Step(words, _there_and_back(clause, side, offset, clause.seconds(1.0)))


def clap(clause: Clause) -> Step:
    """The hands stop short of each other."""
    clause.need("clap|applaud")
    clause.take("hands(?: together)?")
    clause.count()
    beat_s = 0.3 * clause.slowness
    claps, clause.times = clause.times or max(1, round(clause.seconds(6 * beat_s) / (2 * beat_s))), None
    if claps % 1 or claps > 200:
        raise MisfitError
    apart, together = (0.78, 0.42, -0.3), (0.87, 0.12, -0.3)
    beats = [PoseArms("both", together, beat_s), PoseArms("both", apart, beat_s)]
    return Step(f"clap ×{claps:g}", [PoseArms("both", apart), *int(claps) * beats, LowerArms()])


def punch(clause: Clause) -> Step:
    clause.need("punch|jab")
    side = clause.limb("arm|hand|fist", "arms|hands|fists") or clause.choose(
        {"left": "left", "right": "right"}, "right"
    )
    clause.count()
    clause.take("throw")
    clause.take("forward|the air")
    beat_s = 0.4 * clause.slowness
    poses = [PoseArms(side, _GUARD, 0.9), PoseArms(side, _FIST, beat_s, 1.0), PoseArms(side, _GUARD, beat_s)]
    return Step(f"punch with {_named(side)}", [*poses, LowerArms(side, 0.9)])


def shake_hands(clause: Clause) -> Step:
    clause.need("shake (?:my hand|hands)(?: with me)?|(?:offer a )?hand ?shake")
    side, beat_s = _arm(clause), 0.3 * clause.slowness
    low, high = (0.7, -0.1, -0.55), (0.75, -0.1, -0.38)
    shakes = 3 * [PoseArms(side, high, beat_s), PoseArms(side, low, beat_s)]
    return Step(f"shake hands with {_named(side)}", [PoseArms(side, low), Stand(0.5), *shakes, LowerArms(side)])


def high_five(clause: Clause) -> Step:
    clause.need("(?:give me a )?high 5(?: me)?")
    side = _arm(clause)
    return Step(f"high five with {_named(side)}", _there_and_back(clause, side, (0.6, 0.1, 0.55), clause.seconds(1.0)))


def salute(clause: Clause) -> Step:
    clause.need("salute")
    side = _arm(clause)
    return Step(f"salute with {_named(side)}", _there_and_back(clause, side, (0.35, 0.12, 0.42), clause.seconds(1.0)))


def _there_and_back(clause: Clause, side: str, offset: Offset, hold_s: float) -> list[Action]:
    return [PoseArms(side, offset, 1.2 * clause.slowness), Stand(hold_s), LowerArms(side, 1.2 * clause.slowness)]


def _arm(clause: Clause) -> str:
    clause.count()
    return clause.limb("arm|hand", "arms|hands") or raised_arms(clause.before) or "right"


def raised_arms(actions: Sequence[Action]) -> str:
    """A side, "both" or "", after these actions."""
    raised = set[str]()
    for action in actions:
        if isinstance(action, PoseArms | LowerArms):
            sides = {"left", "right"} if action.side == "both" else {action.side}
            raised = raised | sides if isinstance(action, PoseArms) else raised - sides
    return "both" if len(raised) == 2 else "".join(raised)


def _named(side: str) -> str:
    return "both arms" if side == "both" else f"the {side} arm"
