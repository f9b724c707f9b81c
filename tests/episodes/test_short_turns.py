import os
import platform
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from teleop.realtime import SHORT_TURN_NS, ask_for_short_turns


def in_a_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def turn_ns_and_niceness():
    text = Path(f"/proc/self/task/{threading.get_native_id()}/sched").read_text()
    return int(re.search(r"se\.slice\s*:\s*(\d+)", text)[1]), os.nice(0)


@pytest.mark.skipif(
    [*map(int, re.findall(r"\d+", platform.release())[:2])] < [6, 12] or not Path("/proc/self/sched").exists(),
    reason="needs Linux 6.12, showing its scheduler's figures",
)
def test_short_turns_pass_to_new_threads_and_leave_the_niceness():
    def ask():
        niceness = os.nice(1)
        ask_for_short_turns()
        assert in_a_new_thread(turn_ns_and_niceness) == (SHORT_TURN_NS, niceness)

    in_a_new_thread(ask)
