"""What a clip's body does, at one size and from where it starts, so that two clips can be compared."""

import numpy as np

from teleop.human.skeleton import JOINT

HEAD_HEIGHT_M = 1.55


class Measures:
    def __init__(self, clip, times_s=None):
        own_s = np.arange(clip.frames) / clip.fps
        self.times_s = own_s if times_s is None else times_s
        flat = clip.positions_m.reshape(clip.frames, -1) * HEAD_HEIGHT_M / clip.head_height_m
        at_m = np.column_stack([np.interp(self.times_s, own_s, each) for each in flat.T]).reshape(-1, len(JOINT), 3)
        floor_m = at_m[..., 0] + 1j * at_m[..., 1]
        left, right = JOINT["left_hip"], JOINT["right_hip"]
        hips_m = (floor_m[:, left] + floor_m[:, right]) / 2
        heading_rad = np.unwrap(np.angle((floor_m[:, left] - floor_m[:, right]) / 1j))
        self.turn_deg = np.degrees(heading_rad - heading_rad[0])
        self.travel_m = (hips_m - hips_m[0]) * np.exp(-1j * heading_rad[0])  # forward + i × left
        self.hips_m = at_m[:, [left, right], 2].mean(1)
        local_m = (floor_m - hips_m[:, None]) * np.exp(-1j * heading_rad)[:, None]
        self._local_m = np.stack([local_m.real, local_m.imag, at_m[..., 2]], -1)

    def joint_m(self, name):
        """From the floor under the hips, facing their way."""
        return self._local_m[:, JOINT[name]]

    def errors(self, truth):
        """Means over the clip. Which way a video's world faces is arbitrary, so that is taken out."""
        offset_deg = np.mean(truth.turn_deg - self.turn_deg)
        errors = {
            "heading_deg": np.abs(self.turn_deg + offset_deg - truth.turn_deg).mean(),
            "travel_m": np.abs(self.travel_m * np.exp(1j * np.radians(offset_deg)) - truth.travel_m).mean(),
            "hip_height_m": np.abs(self.hips_m - truth.hips_m).mean(),
        }
        for part in ("wrist", "ankle"):
            gaps_m = [self.joint_m(f"{side}_{part}") - truth.joint_m(f"{side}_{part}") for side in ("left", "right")]
            errors[f"{part}_m"] = np.linalg.norm(gaps_m, axis=-1).mean()
        return errors

    def assert_stays(self, travel_m=0.1, turn_deg=10, height_m=0.03):
        assert np.abs(self.travel_m).max() < travel_m
        assert np.abs(self.turn_deg).max() < turn_deg
        assert np.ptp(self.hips_m) < height_m
