"""Stage 3: one controller's actions for a canonical motion, and the states that they bring about."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from teleop.egocentric import poses
from teleop.egocentric.controllers import TICKS_PER_FRAME, Controller, Goal
from teleop.egocentric.costs import Units, fallen
from teleop.egocentric.record import CanonicalRecord
from teleop.egocentric.rollouts import NOMINAL, Physics, Rig, Trace
from teleop.egocentric.scores import motion_errors, rollout_errors
from teleop.egocentric.search import Effort, Search
from teleop.egocentric.storage import load_fields, save_fields
from teleop.errors import TeleopError
from teleop.record import Array
from teleop.robot.observation import state_features

VERSION_KEY, VERSION = "teleop_labels_version", 1
UNITS = Units(head=(0.025, 0.2), wrists=(0.01, 0.15), links=(0.08, 0.5))
EFFORT = Effort(generations=10, population=3)
SCENARIOS, UNSEEN_SCENARIOS = 4, 3
WORST_MISS_M = 0.05  # past this the states would belie the pictures


@dataclass(frozen=True)
class Labels:
    """A row for each of the dataset's frames."""

    states: Array
    actions: Array
    errors_json: str

    @property
    def errors(self) -> dict[str, float]:
        return json.loads(self.errors_json)

    def save(self, path: Path) -> None:
        save_fields(path, self, VERSION_KEY, VERSION)

    @classmethod
    def load(cls, path: Path) -> "Labels":
        return cls(**load_fields(path, VERSION_KEY, VERSION))


def generate_labels(
    record: CanonicalRecord,
    controller: Controller,
    effort: Effort = EFFORT,
    progress: Callable[[float], None] = lambda seconds: None,
) -> Labels:
    """The states and errors come from a replay of the actions as stored, not from the search."""
    goal, random = Goal.of_motion(record.qpos, record.grip), np.random.default_rng(0)
    rig = Rig(controller, [NOMINAL, *(Physics.drawn(random) for _ in range(SCENARIOS - 1))])
    actions, _ = Search(rig, goal, UNITS, effort).run(progress)
    trace = replay(controller, goal, actions)
    errors = rollout_errors(goal, trace)
    if fallen(goal.ends, trace.ends).any():
        raise TeleopError("the robot falls when its actions are replayed.")
    if (miss_m := errors["wrist_error_m"]) > WORST_MISS_M:
        raise TeleopError(f"the controller cannot track it: the wrists miss by {100 * miss_m:.0f} cm on average.")
    direct = rollout_errors(goal, replay(controller, goal, direct_actions(controller, goal)))
    unseen = [
        rollout_errors(goal, replay(controller, goal, actions, Physics.drawn(random))) for _ in range(UNSEEN_SCENARIOS)
    ]
    errors |= {f"direct_{name}": value for name, value in direct.items()}
    errors |= {f"unseen_{name}": float(np.mean([each[name] for each in unseen])) for name in direct}
    errors |= {f"motion_{name}": value for name, value in motion_errors(record).items()}
    return Labels(state_features(trace.states[:-1:TICKS_PER_FRAME]), actions, json.dumps(errors))


def direct_actions(controller: Controller, goal: Goal) -> Array:
    """The canonical motion in the controller's terms, with no correction."""
    controller.aim_at(goal)
    return controller.actions(0, np.zeros((goal.frames + 1, len(controller.spread))))


def replay(controller: Controller, goal: Goal, actions: Array, physics: Physics = NOMINAL) -> Trace:
    """In a new simulation, by a controller with no memory. The actions are all that it is told."""
    rig = Rig(controller, [physics])
    start = rig.begin(actions[0], goal.ends[0, poses.HEAD])
    return Trace.joined([start, rig.play(controller.cues(actions))])
