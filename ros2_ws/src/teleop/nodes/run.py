"""The process of one node: `python -m teleop.nodes.run MODULE:CLASS`."""

import ctypes
import pkgutil
import signal
import sys

_PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    signal.signal(signal.SIGINT, lambda *_: sys.exit(0))  # Ctrl-C during the imports is no failure
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGINT)  # a killed launch leaves no node behind
    from teleop.nodes.base import run_node
    from teleop.nodes.lifeline import outlasting_the_bridge

    run_node(outlasting_the_bridge(pkgutil.resolve_name(sys.argv[1])))
