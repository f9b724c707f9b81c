"""Prints the CPU time of a picture, with the thinned meshes and with the whole ones: python tests/views/measure.py"""

import time
from unittest.mock import patch

import numpy as np
import psutil

from teleop.robot import g1, mujoco_model
from teleop.robot.pictures import VIEWS, Renderer, jpeg

STANDING = np.r_[0, 0, g1.STANDING_PELVIS_HEIGHT_M, 1, 0, 0, 0, g1.DEFAULT_POSE_RAD]


def picture_ms(renderer, view):
    start_s = time.process_time()
    jpeg(renderer.render(STANDING, view))
    return 1000 * (time.process_time() - start_s)


def measure(name):
    renderer = Renderer()
    medians_ms = {view: round(float(np.median([picture_ms(renderer, view) for _ in range(30)])), 1) for view in VIEWS}
    print(f"{name}: {medians_ms} ms, {psutil.Process().memory_info().rss >> 20} MB")
    renderer.close()
    return sum(medians_ms.values())


if __name__ == "__main__":
    thinned_ms = measure("thinned")
    with patch.object(mujoco_model, "thin_meshes"):
        print(f"whole / thinned: {measure('whole') / thinned_ms:.1f}")
