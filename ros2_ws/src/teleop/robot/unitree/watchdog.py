"""Damps the motors when a bridge that was driving them falls silent: left alone, they hold its last command."""

from teleop.robot.unitree import dds
from teleop.robot.unitree.wire import LowCommand, LowState

PERIOD_S = 0.01
SILENCE_S = 0.1
DAMP_FOR_S = 1.0
# What bridge and watchdog tell each other.
DRIVING, DAMPING, WATCHING = map(dds.text, ("driving", "damping", "watching"))


class Watchdog:
    """Call `tick` every PERIOD_S. It never sends anything but damping, and only after a bridge has said DRIVING."""

    def __init__(self, bus: dds.Bus) -> None:
        self._bridge, self._pulse = bus.reader(dds.BRIDGE_PULSE), bus.writer(dds.WATCHDOG_PULSE)
        self._states, self._commands = bus.reader(dds.STATE), bus.writer(dds.COMMAND)
        self._state, self._command = LowState(), LowCommand()
        self._driving, self._silent_ticks, self._damping_ticks = False, 0, 0

    @property
    def damping(self) -> bool:
        return self._damping_ticks > 0

    @property
    def needed(self) -> bool:
        return self._driving or self.damping

    def tick(self) -> None:
        # Silence is counted in our own ticks, so that a pause of this process does not look like one of the bridge.
        self._silent_ticks += 1
        for pulse in self._bridge.take():
            self._driving, self._silent_ticks = pulse == DRIVING, 0
        if self._driving and self._silent_ticks * PERIOD_S >= SILENCE_S:
            self._driving, self._damping_ticks = False, round(DAMP_FOR_S / PERIOD_S)
        for message in self._states.take():
            self._state.decode(message)
        mode_machine = int(self._state.fields["mode_machine"])
        if self.damping:
            self._damping_ticks -= 1
            self._pulse.write(DAMPING)
            self._commands.write(self._command.damp(mode_machine))
        elif mode_machine:  # without it the robot would ignore us
            self._pulse.write(WATCHING)
