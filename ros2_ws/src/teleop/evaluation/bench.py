"""Times a whole control step, from an operator's sample to joint targets, on one thread."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from teleop.control.modes import Mode, Request
from teleop.control.network import Network
from teleop.control.policy import TICK_S, Policy
from teleop.evaluation.closed_loop import ClosedLoop
from teleop.evaluation.twist2 import INPUT_SIZE, Twist2
from teleop.human.playback import Playback
from teleop.human.procedural import demo_clip
from teleop.human.sample import Sample
from teleop.human.tracker import Tracker
from teleop.robot.state import RobotState

WARM_UP_STEPS, TIMED_STEPS = 30, 400  # the paper's protocol, which takes the median
_ROUNDS = 4  # the contenders take turns, so that a change in the machine's load falls on both
_ENGAGING_STEPS = 110

Step = Callable[[], object]


def measure(model: Path, peer: Path | None = None, device: str = "cpu") -> dict[str, float]:
    """Medians in milliseconds: back to back, and once every 20 ms, when the weights have left the cache."""
    network = Network(model, device)
    steps = {"step": _our_step(network, _record(network, 2 * _ROUNDS * WARM_UP_STEPS + 2 * TIMED_STEPS))}
    if peer is not None:
        steps["peer"] = _peer_step(peer)
    times_ms: dict[str, list[float]] = {}
    for period_s in (0.0, TICK_S):
        for name, step in [*steps.items()] * _ROUNDS:
            key = {"step": "paced_ms", "peer": "peer_paced_ms"}[name] if period_s else f"{name}_ms"
            timed = islice(_times_ms(step, period_s), WARM_UP_STEPS, WARM_UP_STEPS + TIMED_STEPS // _ROUNDS)
            times_ms.setdefault(key, []).extend(timed)
    return {key: round(float(np.median(values)), 4) for key, values in times_ms.items()}


def _times_ms(step: Step, period_s: float) -> Iterator[float]:
    while True:
        start_s = time.perf_counter()
        step()
        took_s = time.perf_counter() - start_s
        yield 1000 * took_s
        if period_s:
            time.sleep(max(0.0, period_s - took_s))


def _record(network: Network, steps: int) -> list[tuple[Sample, RobotState]]:
    """A real run of the demo, so that the timed steps see a moving operator and robot but pay for no physics."""
    loop, playback, run = ClosedLoop(network), Playback(demo_clip()), []
    loop.request(Request.ENGAGE)
    for _ in range(_ENGAGING_STEPS + steps):
        run.append((playback.sample(loop.time_s), loop.state))
        loop.send(run[-1][0])
        loop.tick()
    return run


def _our_step(network: Network, run: list[tuple[Sample, RobotState]]) -> Step:
    tracker, policy, ticks = Tracker(), Policy(network), iter([(*tick, tick[1].time_s) for tick in run])

    def step(following: bool = True) -> object:
        sample, state, now_s = next(ticks)
        return policy.step(state, tracker.update(sample, now_s, following=following), now_s)

    policy.request(Request.ENGAGE)
    for _ in range(_ENGAGING_STEPS):
        step(following=False)
    assert policy.supervisor.mode is Mode.ENGAGED
    return step


def _peer_step(path: Path) -> Step:
    peer = Twist2(path)
    feed = {peer.input_name: np.random.default_rng(0).normal(size=(1, INPUT_SIZE)).astype(np.float32)}
    return lambda: peer.session.run(None, feed)
