"""Runs in LeRobot's environment: DATASET DECODER STEP OUT.npz. Saves what its reader gives for every STEP-th frame."""

import sys

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

root, decoder, step, out = sys.argv[1:]
dataset = LeRobotDataset("test/test", root=root, video_backend=decoder, delta_timestamps={"action": [0, 0.04]})
items = [dataset[index] for index in reversed(range(0, len(dataset), int(step)))][::-1]
np.savez(out, **{key: np.array([np.asarray(item[key]) for item in items]) for key in items[0]})
