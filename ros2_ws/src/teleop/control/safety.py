"""Who may drive the motors, and when. One machine for every link; docs/safety.md has its diagram."""

import math
from dataclasses import dataclass
from enum import StrEnum

RELEASE_TIMEOUT_S = 10.0
DAMPING_S = 0.5  # long enough to hear a second bridge that was armed by the same button
RAMP_S = 2.0
SECOND_INTERRUPT_S = 1.0  # one Ctrl-C can arrive twice: from the terminal, and forwarded by the launch
LAST_DAMPING_S = 0.3


class Phase(StrEnum):
    DISARMED = "disarmed"  # nothing is sent
    RELEASING = "releasing"  # nothing is sent until the built-in controller has let go
    DAMPING = "damping"
    RAMPING = "ramping"  # to the default pose
    HOLDING = "holding"  # the default pose, which cannot stand unsupported
    BALANCING = "balancing"  # the policy's targets reach the motors
    DAMPED = "damped"  # by a fault or the emergency stop


SILENT = (Phase.DISARMED, Phase.RELEASING)
AT_REST = (Phase.DISARMED, Phase.DAMPED)
STIFF = (Phase.RAMPING, Phase.HOLDING, Phase.BALANCING)


@dataclass(frozen=True)
class Findings:
    """What is wrong now, in words for a person; empty where nothing is."""

    fault: str = ""  # the motors must be damped
    contested: str = ""  # another controller has the motors: a fault, once we have taken them
    stop: str = ""  # the robot may keep standing, but must leave the operator
    obstacle: str = ""  # only keeps it from being armed
    warning: str = ""


class Safety:
    """Only `arm`, which a person calls, leads out of rest, into balancing, or clears `reason`."""

    def __init__(self, phase: Phase = Phase.DISARMED) -> None:
        self.phase, self.since_s = phase, 0.0
        self.findings = Findings(obstacle="Waiting for the robot.")
        self.reason = ""  # why it was stopped or damped
        self.exiting, self._interrupted_s = False, math.inf

    @property
    def must_stop(self) -> bool:
        return bool(self.reason) or self.exiting

    @property
    def refusal(self) -> str:
        """Why `arm` would do nothing now."""
        found = self.findings
        if self.exiting:
            return "Shutting down."
        if self.phase is Phase.BALANCING:
            return found.stop
        return found.fault or found.stop or found.obstacle

    def may_exit(self, now_s: float) -> bool:
        damped = self.phase is Phase.DAMPED and now_s - self.since_s >= LAST_DAMPING_S
        return self.exiting and (self.phase is Phase.DISARMED or damped)

    def arm(self, now_s: float) -> None:
        """From rest, take the motors; from holding, balance; while balancing, lift a stop whose cause has gone."""
        if self.refusal:
            return
        if self.phase in AT_REST:
            self._enter(Phase.RELEASING, now_s)
        elif self.phase is Phase.HOLDING:
            self._enter(Phase.BALANCING, now_s)
        self.reason = ""

    def halt(self, now_s: float, reason: str) -> None:
        """Damp, if the motors are ours. The first reason is kept."""
        if self.phase not in AT_REST:
            self._enter(Phase.DISARMED if self.phase is Phase.RELEASING else Phase.DAMPED, now_s)
            self.reason = reason

    def wind_up(self, now_s: float) -> None:
        """The run is over. A balancing robot keeps standing until a person damps it."""
        self.exiting = True
        if self.phase is not Phase.BALANCING:
            self.halt(now_s, "Shut down.")

    def interrupt(self, now_s: float) -> None:
        """Ctrl-C: the first winds up, the second damps."""
        self.wind_up(now_s)
        self._interrupted_s = min(self._interrupted_s, now_s)
        if now_s - self._interrupted_s >= SECOND_INTERRUPT_S:
            self.halt(now_s, "Shut down.")

    def update(self, now_s: float, found: Findings) -> None:
        self.findings, elapsed_s = found, now_s - self.since_s
        if found.fault or (found.stop and self.phase is not Phase.BALANCING):  # until it balances, it is supported
            self.halt(now_s, found.fault or found.stop)
        elif found.contested:
            if self.phase is not Phase.RELEASING or elapsed_s > RELEASE_TIMEOUT_S:
                self.halt(now_s, found.contested)
        elif self.phase is Phase.RELEASING:
            self._enter(Phase.DAMPING, now_s)
        elif self.phase is Phase.DAMPING and elapsed_s >= DAMPING_S:
            self._enter(Phase.RAMPING, now_s)
        elif self.phase is Phase.RAMPING and elapsed_s >= RAMP_S:
            self._enter(Phase.HOLDING, now_s)
        elif self.phase is Phase.BALANCING:
            self.reason = self.reason or found.stop

    def _enter(self, phase: Phase, now_s: float) -> None:
        self.phase, self.since_s = phase, now_s
