"""The portable ROS's `ros2` command, and the `launch` verb that no registry has."""

import argparse
import os
import sys
from pathlib import Path

from ros2cli.command import CommandExtension

from teleop.errors import FAILURE_PREFIX
from teleop.nodes.isolation import loopback_environment


class LaunchCommand(CommandExtension):
    """Run a launch file."""

    def add_arguments(self, parser: argparse.ArgumentParser, cli_name: str) -> None:
        parser.add_argument("words", nargs="+", metavar="[PACKAGE] FILE [NAME:=VALUE ...]")
        parser.add_argument("-s", "--show-args", "--show-arguments", action="store_true", help="list its arguments")
        parser.add_argument("-d", "--debug", action="store_true")
        parser.add_argument("-n", "--noninteractive", action="store_true", default=not sys.stdin.isatty())

    def main(self, *, parser: argparse.ArgumentParser, args: argparse.Namespace) -> int | str:
        from launch.actions import IncludeLaunchDescription
        from launch.launch_description import LaunchDescription
        from launch.launch_description_sources import AnyLaunchDescriptionSource
        from launch.launch_service import LaunchService

        names = [word for word in args.words if ":=" not in word]
        pairs = [tuple(word.split(":=", 1)) for word in args.words if ":=" in word]
        files = _launch_files(names[0]) if len(names) == 2 else {name: Path(name) for name in names}
        if not 1 <= len(names) <= 2 or names[-1] not in files or not files[names[-1]].is_file():
            known = f" It has: {', '.join(sorted(files))}." if len(names) == 2 and files else ""
            return f"{FAILURE_PREFIX}`{' '.join(names)}` names no launch file.{known} Arguments go as NAME:=VALUE."
        source = AnyLaunchDescriptionSource(str(files[names[-1]]))
        if args.show_args:
            for argument in source.try_get_launch_description_without_context().get_launch_arguments():
                default = "".join(getattr(part, "text", "") for part in argument.default_value or ())
                print(f"{argument.name}:={default}\n    {argument.description}")
            return 0
        service = LaunchService(noninteractive=args.noninteractive, debug=args.debug)
        service.include_launch_description(
            LaunchDescription([IncludeLaunchDescription(source, launch_arguments=pairs)])
        )
        return service.run()


def _launch_files(package: str) -> dict[str, Path]:
    shares = (Path(prefix) / "share" / package for prefix in os.environ["AMENT_PREFIX_PATH"].split(os.pathsep))
    return {path.name: path for share in shares for path in (share / "launch").glob("*launch.*")}


if __name__ == "__main__":
    from ros2cli.cli import main

    os.environ["AMENT_PREFIX_PATH"] = sys.prefix
    # A launch decides for itself; other verbs must be on loopback to find it.
    if sys.argv[1:2] != ["launch"] and "ROS_AUTOMATIC_DISCOVERY_RANGE" not in os.environ:
        os.environ.update(loopback_environment())
    sys.exit(main())
