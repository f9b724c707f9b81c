"""The process of one node: `python -m teleop.nodes.run MODULE:CLASS`."""

import ctypes
import os
import pkgutil
import signal
import sys

_PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    # Ctrl-C during the imports is no failure. An extension that is loading would turn SystemExit into ImportError.
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGINT)  # a killed launch leaves no node behind
    from teleop.nodes.base import run_node
    from teleop.nodes.lifeline import outlasting_the_bridge

    run_node(outlasting_the_bridge(pkgutil.resolve_name(sys.argv[1])))
