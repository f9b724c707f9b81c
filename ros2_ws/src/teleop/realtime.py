"""Loops that keep time, and that stop only when it is safe to."""

import ctypes
import os
import platform
import signal
import struct
import time
from collections.abc import Iterator
from pathlib import Path

_LOCK_PAGES_IN_USE = 1 | 4  # MCL_CURRENT | MCL_ONFAULT
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # Python has no name for this system call
_SCHED_ATTR = struct.Struct("IIQiIQQQ")  # size, policy, flags, nice, priority, runtime, deadline, period
SHORT_TURN_NS = 300_000


def ticks(period_s: float) -> Iterator[float]:
    """The monotonic time, once a period. Ticks that were missed are skipped, never made up in a burst."""
    due_s = time.monotonic()
    while True:
        now_s = time.monotonic()
        yield now_s
        due_s += period_s
        if due_s < now_s:
            due_s = now_s + period_s
        time.sleep(max(0.0, due_s - time.monotonic()))


def raise_priority(priority: int) -> bool:
    """Put every thread of this process ahead of ordinary programs and keep it in memory, if the system allows it."""
    ctypes.CDLL(None).mlockall(_LOCK_PAGES_IN_USE)
    try:
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setscheduler(int(thread.name), os.SCHED_FIFO, os.sched_param(priority))
    except OSError:
        return False
    return True


def ask_for_short_turns() -> None:
    """On waking, this thread and those that it starts go ahead of one that is in the middle of a longer turn.

    Niceness alone does not do that. It needs no privilege, and gives no greater share. Linux before 6.12 ignores it.
    """
    if (call := _SCHED_SETATTR.get(platform.machine())) and os.sched_getscheduler(0) == os.SCHED_OTHER:
        wish = _SCHED_ATTR.pack(_SCHED_ATTR.size, os.SCHED_OTHER, 0, os.nice(0), 0, SHORT_TURN_NS, 0, 0)
        ctypes.CDLL(None).syscall(call, 0, wish, 0)


class Interrupts:
    """Collects the signals that would end or suspend this process, so that it can finish in its own time."""

    def __init__(self) -> None:
        self.received: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP):
            signal.signal(number, lambda number, _: self.received.append(number))
