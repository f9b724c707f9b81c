"""Loading compiled code takes longer than the bridge waits for a command, so none may load during a run."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
import gc

from numba.core.dispatcher import Dispatcher
from operating import Session, network, setting

from teleop.control.modes import Request
from teleop.control.warm_up import warm_up_policy
from teleop.human.procedural import TPose, Walk


def loaded():
    return {(item.__name__, types) for item in gc.get_objects() if type(item) in KINDS for types in item.overloads}


KINDS = Dispatcher.__subclasses__()
warm_up_policy(network())
before = loaded()
assert before
for rig in ("full", "three"):
    session = Session(TPose(3), Walk(1), rig=rig, engage=False, device=setting(head_height_m=0))
    session.run(3)
    session.engage()
    for device in (setting(walk=1), setting(clutch=1), setting(present=0), setting(origin=1), setting(seen=1)):
        session.run(0.4, device=device)
    session.stall(0.3)
    for request in (Request.PAUSE, Request.ENGAGE, Request.STOP, Request.ENGAGE):
        session.request(request)
        session.run(0.3)
print(sorted(map(str, loaded() - before)))
"""


def test_warming_up_loads_all_that_a_run_needs():
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert (result.stdout.strip(), result.stderr) == ("[]", "")
