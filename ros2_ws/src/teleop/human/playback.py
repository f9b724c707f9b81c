"""A clip as the samples that a device would give."""

import numpy as np

from teleop.human.clip import Clip
from teleop.human.sample import Sample
from teleop.human.skeleton import HEAD, JOINT, POINTS, SEGMENT, TURNS, WRISTS

FULL_BODY = np.ones(len(POINTS))
HEAD_AND_WRISTS = np.isin(np.arange(len(POINTS)), (HEAD, WRISTS, WRISTS + 1)).astype(float)
RIGS = {"full": FULL_BODY, "three": HEAD_AND_WRISTS}


class Playback:
    def __init__(self, clip: Clip, rig: str = "full") -> None:
        self.clip = clip
        self.seen = RIGS[rig] if clip.has_body else HEAD_AND_WRISTS
        self._points_m = clip.positions_m[:, [JOINT[name] for name in POINTS]].astype(float)
        self._turns = clip.orientations_wxyz[:, [SEGMENT[name] for name in TURNS]].astype(float)
        # q and -q are one rotation; interpolation needs neighbours on the same side.
        flipped = np.einsum("tkq,tkq->tk", self._turns[1:], self._turns[:-1]) < 0
        self._turns[1:] *= np.cumprod(np.where(flipped, -1, 1), axis=0)[..., None]

    def sample(self, clip_s: float) -> Sample:
        """The pose at a time of the clip, held outside it. The caller sets the sample's own times."""
        frame = min(max(clip_s * self.clip.fps, 0), self.clip.frames - 1)
        before, share = int(frame), frame % 1
        after = min(before + 1, self.clip.frames - 1)
        turns = (1 - share) * self._turns[before] + share * self._turns[after]
        return Sample(
            present=1,
            head_height_m=self.clip.head_height_m,
            points_m=(1 - share) * self._points_m[before] + share * self._points_m[after],
            seen=self.seen if self.clip.seen is None else self.seen * self.clip.seen[before],
            turns_wxyz=turns / np.sqrt((turns * turns).sum(1, keepdims=True)),
        )
