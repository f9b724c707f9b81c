"""Prints each time that a core stands still for long enough to trip a bridge. It runs ahead of the whole stack."""

import os
import sys
from itertools import pairwise

from teleop.realtime import raise_priority, ticks

os.sched_setaffinity(0, {int(sys.argv[1])})
if raise_priority(50):
    for before_s, now_s in pairwise(ticks(0.01)):
        if now_s - before_s > 0.08:
            print(f"{1000 * (now_s - before_s):.0f} ms", flush=True)
