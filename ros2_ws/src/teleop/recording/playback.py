"""Steps through an episode for a viewer."""

import time

from teleop.errors import TeleopError
from teleop.recording.episode_reader import Episode


class Playback:
    """One episode, at the pace of its own clock."""

    def __init__(self, episode: Episode) -> None:
        if not episode.info.ticks:
            raise TeleopError(f"{episode.path.name} is empty.")
        self.episode, self.playing, self.end_s = episode, True, float(episode.time_s[-1])
        self.seek(0.0)

    def seek(self, time_s: float) -> None:
        self._time_s, self._moved_s = min(max(time_s, 0.0), self.end_s), time.monotonic()
        self._ticks = self.episode.ticks(self._time_s)
        self.tick = next(self._ticks)

    def advance(self) -> None:
        before_s, self._moved_s = self._moved_s, time.monotonic()
        self._time_s = min(self._time_s + self.playing * (self._moved_s - before_s), self.end_s)
        while self.tick.time_s < self._time_s - 1e-6:
            self.tick = next(self._ticks)
        self.playing &= self._time_s < self.end_s

    def toggle(self) -> None:
        if self._time_s >= self.end_s:
            self.seek(0.0)
        self.playing = not self.playing
