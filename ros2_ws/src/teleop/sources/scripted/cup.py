"""The cup task: grasp it with the right hand, and put it in the basket."""

import numpy as np

from teleop.record import Array
from teleop.sources.scripted.person import Person, Steps, together

PALM_M = np.array([0.115, -0.058, 0.0])  # where the left hand would hold the cup's axis
GRIP_ABOVE_M, LIFT_M, BEFORE_M, ASIDE_M = 0.025, 0.1, 0.1, 0.015
RESTING_M = 0.85  # the height of the cup's centre in the basket
LEAN_RAD = 0.25
_RIGHT = np.array([[0], [1]])


def move_cup(person: Person) -> Steps:
    yield from _take(person)
    yield from _put_in_basket(person)
    person.doing = "letting go"
    yield from person.move_to(0.8, grip=0)
    yield from person.move(1.2, wrists_m=_RIGHT * (-0.04, -0.02, 0.13))


def _take(person: Person) -> Steps:
    person.doing, sight = "taking the cup", person.sight

    def miss_m(before_m: float, aside_m: float) -> Array:
        wanted_m = sight.position_m("cup") + np.array([-before_m, -aside_m, GRIP_ABOVE_M])
        return _RIGHT * (wanted_m - sight.hands_m(PALM_M)[1])

    raised_m = np.array([(0.03, 0.21, 0.77), (0.06, -0.21, 0.92)])
    yield from person.move_to(1.5, wrists_m=raised_m, droop_rad=np.array([0.8, 0]))
    yield from together(
        person.move(1.5, lean_rad=LEAN_RAD), person.guide(lambda: miss_m(BEFORE_M, 2 * ASIDE_M), 0.012, 5)
    )
    yield from person.guide(lambda: miss_m(0, ASIDE_M), 0.012, 4)
    yield from person.guide(lambda: miss_m(0, 0), 0.008, 1)
    yield from person.move(0.8, grip=np.array([0, 1]))
    yield from person.wait(0.3)
    yield from person.move(1.0, wrists_m=_RIGHT * (0, 0, LIFT_M))


def _put_in_basket(person: Person) -> Steps:
    person.doing, sight = "carrying the cup", person.sight

    def miss_m(above_m: float) -> Array:
        return _RIGHT * (np.array([*sight.position_m("basket")[:2], RESTING_M + above_m]) - sight.position_m("cup"))

    yield from person.guide(lambda: miss_m(LIFT_M), 0.03, 5)
    yield from person.guide(lambda: miss_m(0), 0.02, 3)
