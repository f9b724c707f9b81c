"""Waits for a condition, not for a time."""

import time


def wait(condition, timeout_s, poll_s):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(poll_s)
    return result
