"""Which episodes go into a dataset."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from teleop.errors import TeleopError
from teleop.recording.episode_info import EpisodeInfo, Gap


@dataclass(frozen=True)
class Choice:
    flagged: bool = False  # also the sound stretches of interrupted episodes, and of those with gaps
    cameras: tuple[str, ...] | None = None  # None for all
    hands: str | None = None

    def gaps(self, info: EpisodeInfo) -> list[Gap]:
        """A camera that is left out does not count."""
        unused = set(info.cameras).difference(info.cameras if self.cameras is None else self.cameras)
        return [gap for gap in info.gaps if gap.what not in {f"camera {name}" for name in unused}]

    def objection(self, info: EpisodeInfo) -> str:
        """Why the episode stays out; empty if it goes in."""
        if info.outcome not in ("kept", "interrupted"):
            return "it is still being recorded" if info.outcome == "recording" else "it was discarded"
        if self.hands not in (None, info.hands):
            return f"its hands are {info.hands}"
        if missing := sorted(set(self.cameras or ()) - set(info.cameras)):
            return f"it has no camera {missing[0]}"
        if not self.flagged and (info.outcome == "interrupted" or self.gaps(info)):
            return f"it is flagged ({info.flags}); --flagged takes its sound stretches"
        return ""

    def common_cameras(self, episodes: Sequence[tuple[Path, EpisodeInfo]]) -> tuple[str, ...]:
        """Refuses episodes that one policy could not learn from."""
        _require_alike([info.hands for _, info in episodes], "hands")
        if self.cameras is not None:
            return tuple(sorted(set(self.cameras)))
        _require_alike([",".join(sorted(info.cameras)) or "none" for _, info in episodes], "cameras")
        return tuple(sorted(episodes[0][1].cameras))


def _require_alike(values: list[str], option: str) -> None:
    if len(counts := Counter(values)) > 1:
        kinds = "; ".join(f"{count} with {value}" for value, count in counts.most_common())
        raise TeleopError(f"The episodes differ in their {option}: {kinds}. Choose with --{option}.")
