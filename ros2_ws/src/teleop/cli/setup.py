"""`teleop setup`"""

import argparse

from teleop.control.network import Network
from teleop.control.warm_up import warm_up_policy
from teleop.nodes import portable
from teleop.paths import default_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = portable.TERMS


def run(arguments: argparse.Namespace) -> int:
    if portable.is_portable():
        portable.install()
    print("Compiling the control step for this processor.", flush=True)
    warm_up_policy(Network(default_model()))
    print("Ready. Try: teleop demo")
    return 0
