"""`teleop video FILE CLIP.npz`: a video of a person as a clip, to play, retarget or train on."""

import argparse
from functools import partial
from pathlib import Path

from teleop.errors import TeleopError
from teleop.human.formats import write_clip
from teleop.sources.video.files import read_video
from teleop.sources.video.gvhmr import Gvhmr


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", type=Path, help="a video of a person, or a result of GVHMR's")
    parser.add_argument("clip", type=Path, help="the .npz to write")
    parser.add_argument("--overlay", type=Path, metavar="OUT.mp4", help="draw what MediaPipe saw")
    parser.add_argument("--fps", type=float, help="for a result of GVHMR's, the frame rate of its video")
    parser.add_argument("--gvhmr", type=Path, metavar="DIR", help="run this checkout of GVHMR in place of MediaPipe")
    parser.add_argument("--gvhmr-python", default="", metavar="PATH", help="the Python of GVHMR's environment")
    parser.add_argument("--gvhmr-camera", choices=("moving", "still"), default="moving", help="still needs no DPVO")


def run(arguments: argparse.Namespace) -> int:
    if arguments.clip.suffix != ".npz":
        raise TeleopError(f"A clip's name must end in .npz: {arguments.clip}")
    for output in filter(None, (arguments.clip, arguments.overlay)):
        if output.exists() and arguments.video.exists() and output.samefile(arguments.video):
            raise TeleopError(f"{output} is the input. Choose another name.")
    gvhmr = arguments.gvhmr and Gvhmr(arguments.gvhmr, arguments.gvhmr_python, arguments.gvhmr_camera == "still")
    clip = read_video(arguments.video, partial(print, flush=True), gvhmr, arguments.fps, arguments.overlay)
    write_clip(clip, arguments.clip)
    print(f"Wrote {arguments.clip}.")
    return 0
