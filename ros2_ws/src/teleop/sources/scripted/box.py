"""The box task: walk to it, lift it with both hands, turn, squat, put it down."""

import numpy as np

from teleop.record import Array
from teleop.sources.scripted.person import Person, Steps, both, together
from teleop.sources.scripted.sight import turned

RESTING_M = 0.42  # the height of the box's centre on the platform
PALM_M = np.array([0.145, -0.044, 0.0])  # the left hand's fingertips
TO_BOX_M, TO_PLATFORM_M, BACK_OFF_M = 0.45, 0.45, 0.2
WALK_M_S, CARRY_M_S = 0.45, 0.35
# How far each of the person's wrists is from their middle, and the fingers' turn inward.
OPEN_M, HOLDING_M, CARRYING_M, TOE_IN_RAD = 0.3, 0.15, 0.125, 0.6
GRIP_ABOVE_M, LIFT_M = 0.015, 0.12
SQUAT_M, LEAN_RAD = 0.3, 0.6
LEVEL_PER_S = 1.0
_TRIES = 3


def carry_box(person: Person) -> Steps:
    sight = person.sight
    on_table_m = sight.position_m("box")[2]
    for _ in range(_TRIES):
        yield from _approach(person)
        yield from _take(person)
        if sight.position_m("box")[2] > on_table_m + LIFT_M / 3:
            break
        yield from _try_again(person)
    else:
        return
    for _ in _keeping_level(person, _carry(person)):
        if sight.position_m("box")[2] < on_table_m - 0.2:  # dropped
            return
        yield
    yield from _keeping_level(person, _put_down(person))
    yield from _let_go(person)


def _approach(person: Person) -> Steps:
    person.doing, sight = "walking to the box", person.sight
    place = sight.place("box", TO_BOX_M)
    ready = person.move_to(1.5, wrists_m=both(0.03, OPEN_M, 0.86), droop_rad=0.1)
    yield from together(ready, person.face(place[2]), person.walk_to(place, WALK_M_S))
    yield from person.settle()


def _take(person: Person) -> Steps:
    person.doing, sight = "taking the box", person.sight

    def miss_m() -> Array:
        return sight.position_m("box") + np.array([0, 0, GRIP_ABOVE_M]) - sight.hands_m(PALM_M).mean(0)

    yield from together(person.move(1.0, lean_rad=0.15), person.guide(miss_m, 0.02, 4))
    close = person.move(1.5, wrists_m=both(0, HOLDING_M - OPEN_M, 0), splay_rad=-TOE_IN_RAD)
    yield from together(close, person.guide(miss_m, 0, 1.2))
    yield from person.wait(0.4)
    yield from person.move(1.0, wrists_m=both(0, 0, LIFT_M))
    yield from person.wait(0.3)


def _try_again(person: Person) -> Steps:
    yield from person.move(1.0, wrists_m=both(0, OPEN_M - HOLDING_M, 0), splay_rad=TOE_IN_RAD, lean_rad=-0.15)
    yield from _back_off(person)


def _back_off(person: Person) -> Steps:
    back = turned(person.pose.place[2], np.array([-BACK_OFF_M, 0, 0]))
    yield from person.walk_to(person.sight.robot + back, CARRY_M_S)


def _carry(person: Person) -> Steps:
    person.doing, goal = "carrying the box", person.sight.place("platform", TO_PLATFORM_M)
    hug = person.move_to(1.5, wrists_m=both(0.2, CARRYING_M, 0.86 + LIFT_M), lean_rad=0)
    yield from together(hug, _back_off(person))
    yield from person.face(goal[2])
    lower = person.move(1.5, wrists_m=both(0, 0, -0.08))  # to see over the box
    yield from together(lower, person.walk_to(goal, CARRY_M_S))
    yield from person.settle()


def _keeping_level(person: Person, action: Steps) -> Steps:
    pose = person.pose
    for _ in action:
        ahead, left, _ = turned(-pose.place[2], person.sight.up("box")) * LEVEL_PER_S * person.dt_s
        pose.droop_rad = np.clip(pose.droop_rad - ahead, -0.6, 0.6)
        pose.wrists_m[:, 2] += left * np.array([CARRYING_M, -CARRYING_M]) / 2
        yield


def _put_down(person: Person) -> Steps:
    person.doing, sight = "putting the box down", person.sight

    def miss_m(above_m: float) -> Array:
        return np.array([*sight.place("platform", 0.03)[:2], RESTING_M + above_m]) - sight.position_m("box")

    down_m = both(0.1, 0, miss_m(0.08)[2])
    yield from person.move(2.5, squat_m=SQUAT_M, lean_rad=LEAN_RAD, wrists_m=down_m)
    yield from person.guide(lambda: miss_m(0.05), 0.08, 2)
    yield from person.guide(lambda: miss_m(-0.04) * (0, 0, 1), 0.06, 2)


def _let_go(person: Person) -> Steps:
    person.doing = "letting go"
    yield from person.move(1.0, wrists_m=both(0, OPEN_M - CARRYING_M, 0), splay_rad=TOE_IN_RAD)
    yield from person.wait(0.2)
    yield from person.move_to(2.0, squat_m=0, lean_rad=0, wrists_m=both(0.08, OPEN_M, 0.82), droop_rad=0.4)
