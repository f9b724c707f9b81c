"""Stage 1: from a person's camera and hands to the robot's whole-body motion."""

from collections.abc import Callable
from pathlib import Path

from teleop.egocentric import poses
from teleop.egocentric.arms import refine_arms
from teleop.egocentric.contacts import find_contacts
from teleop.egocentric.controllers import TICKS_PER_FRAME, Goal
from teleop.egocentric.costs import Units
from teleop.egocentric.episode import Episode
from teleop.egocentric.fingers import retarget_hands
from teleop.egocentric.own_controller import OwnController
from teleop.egocentric.record import CanonicalRecord
from teleop.egocentric.references import references_for
from teleop.egocentric.rollouts import Rig
from teleop.egocentric.scores import motion_errors
from teleop.egocentric.search import Effort, Search
from teleop.egocentric.tracks import tracks_of
from teleop.errors import TeleopError

WORST_MISS_M = 0.04
UNITS = Units(head=(0.06, 0.3), wrists=(0.02, 0.3))
EFFORT = Effort(generations=5, population=3)


def generate_motion(
    episode: Episode, model: Path, effort: Effort = EFFORT, progress: Callable[[float], None] = lambda seconds: None
) -> CanonicalRecord:
    tracks = tracks_of(episode)
    contacts = find_contacts(episode, len(tracks.camera))
    hands = retarget_hands(tracks, contacts)
    references = references_for(tracks, hands.wrists)
    goal = Goal(references.ends[::TICKS_PER_FRAME], hands.grip[::TICKS_PER_FRAME])
    _, trace = Search(Rig(OwnController(model)), goal, UNITS, effort).run(progress)
    record = CanonicalRecord(
        qpos=refine_arms(trace.qpos, references.ends[:, poses.WRISTS]),
        finger_rad=hands.finger_rad,
        grip=hands.grip,
        contact=contacts.reliable,
        reference=references.ends,
        working=references.working,
        human_to_robot=references.human_to_robot,
        instruction=episode.instruction,
    )
    if (miss_m := motion_errors(record)["wrist_error_m"]) > WORST_MISS_M:
        raise TeleopError(f"the robot cannot follow its hands: the wrists miss by {100 * miss_m:.0f} cm on average.")
    return record
