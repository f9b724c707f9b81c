"""`teleop VERB`. A verb is a module here with `add_arguments(parser)` and `run(arguments) -> int`."""

import argparse
import importlib
import sys

from teleop.errors import FAILURE_PREFIX, TeleopError

VERBS = {
    "setup": "finish a pip install: add ROS 2's launch and command-line tools",
    "doctor": "check each part, and say how to mend it",
    "demo": "run the simulated robot with a procedural operator",
    "inspect": "say what a motion file holds",
    "episodes": "list the episodes in a folder",
    "video": "turn a video of a person into a motion file",
    "retarget": "convert motion files to G1 joint angles",
    "bench": "time a whole control step",
    "latency": "measure each hop's delay and the wrists' lag in a recorded bag",
    "eval": "score a policy on motion files, in simulation",
    "train": "train a policy, from motion files to a model file",
    "export": "write recorded episodes as a LeRobot dataset, or the model file of a checkpoint",
    "ego": "turn a person's egocentric videos into a LeRobot dataset for the G1",
    "hil": "run the simulated G1 that speaks Unitree's protocol, or work its remote and gantry",
    "watchdog": "damp the motors if the bridge falls silent; run it on the robot's own computer",
}


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="teleop", description="Whole-body teleoperation for the Unitree G1.")
    verbs = parser.add_subparsers(metavar="VERB", required=True)
    try:
        for name, summary in VERBS.items():
            verb = verbs.add_parser(name, help=summary, description=summary)
            if argv[:1] == [name]:  # importing only the chosen verb keeps start-up short
                module = importlib.import_module(f"teleop.cli.{name}")
                module.add_arguments(verb)
                verb.set_defaults(run=module.run)
        arguments = parser.parse_args(argv)
        return arguments.run(arguments)
    except (TeleopError, OSError) as error:
        print(f"{FAILURE_PREFIX}{error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
