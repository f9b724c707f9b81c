"""Where the time goes between an operator's sample and the robot's command."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from teleop.control.model_file import RATE_HZ
from teleop.record import Array

Columns = Mapping[str, Array]

HOPS = {
    "link": "capture to source (a live device)",
    "descriptor": "source to descriptor",
    "wait": "descriptor to the next state",
    "policy": "state to command",
    "delivery": "command to bridge",
    "host": "source to bridge",
    "sample_age": "capture to bridge",
    "loop": "state to bridge",
    "tick_jitter": f"a tick's distance from {1000 // RATE_HZ} ms",
}


class Series(NamedTuple):
    at_s: Array  # on the recording host's monotonic clock
    seconds: Array


def first_of_each_tick(columns: Columns) -> dict[str, Array]:
    """An unanswered state is repeated, and its answer too."""
    _, first = np.unique(columns["tick"], return_index=True)
    return {name: column[first] for name, column in columns.items()}


def lookup(keys: Array, among: Array, values: Array) -> Array:
    """For each key, the value at its first place in `among`; NaN if it has none, as when a message was lost."""
    known, first = np.unique(among, return_index=True)
    if not len(known):
        return np.full((len(keys), *values.shape[1:]), np.nan)
    place = np.searchsorted(known, keys).clip(max=len(known) - 1)
    found = values[first[place]].astype(float)
    found[known[place] != keys] = np.nan
    return found


def measure_hops(samples: Columns, descriptors: Columns, states: Columns, commands: Columns) -> dict[str, Series]:
    """One Series for each of HOPS. `states` and `commands` have one row a tick."""
    # The first state waits for the policy to start.
    tick, capture_s, command_s = (commands[name][1:] for name in ("tick", "capture_s", "sent_s"))
    state_s = lookup(tick, states["tick"], states["sent_s"])
    next_s, loop_s, age_s = (lookup(tick + 1, states["tick"], states[n]) for n in ("sent_s", "loop_s", "sample_age_s"))
    loop_s[loop_s <= 0], age_s[age_s <= 0] = np.nan, np.nan
    # A state tells of the last command to reach the bridge, which after a late answer is an older one.
    arrival_s = np.where((state_s + loop_s >= command_s) & (command_s < next_s), state_s + loop_s, np.nan)
    sample_s = lookup(capture_s, samples["capture_s"], samples["sent_s"])
    descriptor_s = lookup(capture_s, descriptors["capture_s"], descriptors["sent_s"])
    described_s = lookup(descriptors["capture_s"], samples["capture_s"], samples["sent_s"])
    link_s = np.where(samples["live"] > 0, samples["sent_s"] - samples["capture_s"], np.nan)
    hops = {
        "link": (samples["sent_s"], link_s),
        "descriptor": (descriptors["sent_s"], descriptors["sent_s"] - described_s),
        "wait": (command_s, np.maximum(state_s - descriptor_s, 0)),
        "policy": (command_s, command_s - state_s),
        "delivery": (command_s, arrival_s - command_s),
        "host": (command_s, arrival_s - sample_s),
        "sample_age": (command_s, age_s),
        "loop": (command_s, loop_s),
        "tick_jitter": (command_s, np.abs(next_s - state_s - 1 / RATE_HZ)),
    }
    return {name: Series(at_s[np.isfinite(s)], s[np.isfinite(s)]) for name, (at_s, s) in hops.items()}
