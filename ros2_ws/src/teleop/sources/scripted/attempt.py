"""One go at a task, and the tally of several."""

from dataclasses import asdict, dataclass
from typing import Any

from teleop.human.sample import Sample
from teleop.robot.scenes.state import SceneState
from teleop.robot.scenes.world import FALLEN_PELVIS_M
from teleop.sources.scripted.box import carry_box
from teleop.sources.scripted.cup import move_cup
from teleop.sources.scripted.person import Person
from teleop.sources.scripted.sight import Sight

VERDICT_S = 2.0  # after the script, for the object to come to rest
_SCRIPTS = {"box": carry_box, "cup": move_cup}
_LONGEST_STEP_S = 0.05  # on a busy computer the person slows down, and does not jump


@dataclass(frozen=True)
class Outcome:
    seed: int
    success: bool  # by the scene's judge, not by the script
    seconds: float  # of the robot's clock, from the layout to the verdict
    ended: str  # what the person was doing

    def __str__(self) -> str:
        return f"{'done' if self.success else f'failed ({self.ended})'} in {self.seconds:.0f} s, seed {self.seed}"


class Attempt:
    """Starts with a new layout, and the robot at its start."""

    def __init__(self, task: str, sight: Sight, scene: SceneState) -> None:
        self.person = Person(sight)
        self._script, self._first, self._finished_s = _SCRIPTS[task](self.person), scene, 0.0

    def sample(self, dt_s: float, *, engaged: bool) -> Sample:
        """The person holds still until the robot follows."""
        self.person.dt_s = min(dt_s, _LONGEST_STEP_S)
        if engaged and next(self._script, True):
            self._finished_s += dt_s
        sample = self.person.sample()
        sample.origin = self._first.layout  # each attempt starts from the middle of the person's room
        return sample

    def outcome(self, scene: SceneState, *, tripped: bool = False) -> Outcome | None:
        """None while it goes on. `tripped` says that the bridge has taken the robot from its operator."""
        seconds, success = scene.time_s - self._first.time_s, bool(self._finished_s and scene.success)
        fallen = scene.robot_qpos[2] < FALLEN_PELVIS_M or (tripped and self.person.doing != "waiting")
        if not (success or fallen or self._finished_s > VERDICT_S):
            return None
        return Outcome(
            int(self._first.seed), success, round(seconds, 2), f"{'fell ' * bool(fallen)}{self.person.doing}"
        )


def tally(task: str, outcomes: list[Outcome]) -> dict[str, Any]:
    successes = sum(outcome.success for outcome in outcomes)
    return {"task": task, "episodes": len(outcomes), "successes": successes, "outcomes": [*map(asdict, outcomes)]}
