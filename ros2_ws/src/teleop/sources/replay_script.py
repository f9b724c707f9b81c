"""What the operator of a recorded run did, on the robot's clock."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from teleop.control import topics
from teleop.control.model_file import RATE_HZ
from teleop.control.modes import Mode, Reason, Request
from teleop.human.dropouts import FROZEN_S
from teleop.human.sample import Sample
from teleop.human.skeleton import HAND_TURNS, HEAD, HEAD_TURN, WRISTS
from teleop.human.tracker import EARLIEST_S, OLDEST_S
from teleop.record import Array

FIELDS: dict[topics.Topic, tuple[str, ...]] = {
    topics.OPERATOR: tuple(Sample.fields),
    topics.COMMAND: ("tick", "mode", "reason"),
}
_LEEWAY_S = 0.1  # within which a stall pauses the robot as it did before


class Cue(NamedTuple):
    from_s: float
    ask_s: float  # later than `from_s` for a pause that should come by itself
    request: Request


class Script:
    """Times count from the first sample."""

    def __init__(self, samples: Mapping[str, Array], commands: Mapping[str, Array]) -> None:
        ticks, first = np.unique(commands["tick"], return_index=True)
        wall_s, modes, reasons = (commands[name][first] for name in ("sent_s", "mode", "reason"))
        sent_s = samples["sent_s"]
        robot_s = np.interp(sent_s, wall_s, ticks / RATE_HZ) + sent_s - np.clip(sent_s, wall_s[0], wall_s[-1])
        ticks_s, sent_at_s = ticks / RATE_HZ - robot_s[0], robot_s - robot_s[0]
        follows = (modes >= Mode.ENGAGING) & (modes <= Mode.STALLED)

        # A new stamp must not make good a sample that came too late to be used.
        age_s = sent_s - samples["capture_s"]
        self._used = np.flatnonzero((age_s >= EARLIEST_S) & (age_s <= OLDEST_S))
        self._samples = {name: samples[name] for name in Sample.fields}
        self._samples["seen"] = _without_frozen_wrists(samples, np.interp(sent_at_s, ticks_s, follows) > 0)
        self.times_s = sent_at_s[self._used]
        self.cues = _cues(ticks_s, modes, reasons, follows)
        self.seconds = max(ticks_s[-1], sent_at_s[-1])

    def sample(self, index: int) -> Sample:
        return Sample(**{name: column[self._used[index]] for name, column in self._samples.items()})


def _cues(ticks_s: Array, modes: Array, reasons: Array, follows: Array) -> list[Cue]:
    """From what the policy did, not from what was asked: a refused request stays without effect, and whatever took
    the robot from the operator (heat, an emergency stop, a slow computer) is a pause or a stop again."""
    phases = np.where(follows, Mode.ENGAGED, modes)
    cues: list[Cue] = []
    for tick in np.flatnonzero(np.diff(phases, prepend=Mode.STANDING)):
        at_s = ticks_s[tick] - 0.5 / RATE_HZ
        request = Request.ENGAGE if follows[tick] else Request.PAUSE if phases[tick] == Mode.PAUSED else Request.STOP
        leeway_s = _LEEWAY_S * (request is Request.PAUSE and reasons[tick] in (Reason.NO_OPERATOR, Reason.UNUSABLE))
        cues.append(Cue(at_s - leeway_s, at_s + leeway_s, request))
    return cues


def _without_frozen_wrists(samples: Mapping[str, Array], followed: Array) -> Array:
    """`seen`. The tracker looks for a frozen controller only in live samples, which a replay's are not."""

    def moved(point: int, turn: int) -> Array:
        pose = np.hstack([samples["points_m"][:, point], samples["turns_wxyz"][:, turn]])
        return np.count_nonzero(np.diff(pose, axis=0, prepend=np.nan), axis=1) > 0

    seen, motion_s = samples["seen"].copy(), samples["motion_s"]
    head_moved_s = np.cumsum(np.diff(motion_s, prepend=motion_s[0]).clip(0, 1) * moved(HEAD, HEAD_TURN))
    for hand in range(2):
        frozen_s = head_moved_s - np.maximum.accumulate(head_moved_s * moved(WRISTS + hand, HAND_TURNS + hand))
        seen[(frozen_s >= FROZEN_S) & (samples["live"] > 0) & followed, WRISTS + hand] = 0
    return seen
