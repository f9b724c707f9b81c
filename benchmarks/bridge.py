"""The bridge's tick beside the SDK's dataclasses, and its timing in a whole launch. docs/hardware.md gives the method.

python benchmarks/bridge.py [--seconds 60]
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from teleop.control.bridge import TICK_S, Bridge
from teleop.control.command import Command
from teleop.control.network import Network as Model
from teleop.control.safety import Findings, Phase
from teleop.paths import default_model
from teleop.realtime import raise_priority, ticks
from teleop.robot.unitree import dds
from teleop.robot.unitree.link import UnitreeLink
from unitree_rig import Network, Rehearsal

TICKS, ROUNDS = 500, 5
LATE_S = 1.5 * TICK_S


def our_tick(bus, info):
    """Everything that the bridge does but ROS: with each tenth tick, the safety rules and a command."""
    bridge = Bridge(UnitreeLink(bus), info)
    bridge.safety.update = lambda *_: None  # it has no policy and was never armed: keep it at its busiest
    bridge.safety.halt = bridge.safety.update
    bridge.safety.phase, bridge.safety.findings = Phase.BALANCING, Findings()

    def tick(count, now_s):
        bridge.tick(now_s)
        if count % 10 == 0 and (state := bridge.observe(now_s)):
            bridge.accept(Command(tick=state.tick, target_rad=info.default_pose_rad), now_s)

    return tick


def sdk_tick(bus, info):
    """Read a state and write a command as the SDK's examples do, with no checks."""
    from cyclonedds.pub import DataWriter
    from cyclonedds.sub import DataReader
    from cyclonedds.topic import Topic
    from unitree_sdk2py.idl.default import unitree_hg_msg_dds__LowCmd_
    from unitree_sdk2py.utils.crc import CRC

    reader = DataReader(bus.participant, Topic(bus.participant, dds.STATE, dds.hg.LowState_))
    writer = DataWriter(bus.participant, Topic(bus.participant, dds.COMMAND, dds.hg.LowCmd_))
    command, crc = unitree_hg_msg_dds__LowCmd_(), CRC()
    rows = np.column_stack([info.default_pose_rad, info.kp_nm_rad, info.kd_nm_s_rad]).tolist()

    def tick(count, now_s):
        for state in reader.take():
            command.mode_machine = state.mode_machine
        for motor, (q, kp, kd) in zip(command.motor_cmd, rows, strict=False):
            motor.mode, motor.q, motor.kp, motor.kd = 1, q, kp, kd
        command.crc = crc.Crc(command)
        writer.write(command)

    return tick


def tick_costs():
    """Mean CPU time of a tick at 500 Hz against the simulated G1, in alternating rounds."""
    info = Model(default_model()).info
    with Network() as net:
        net.teleop("hil", "run")
        net.truth()
        rivals = {"ours": our_tick(net.bus, info), "sdk": sdk_tick(net.bus, info)}
        costs_us = {name: [] for name in rivals}
        raise_priority(25)
        for name, tick in [*rivals.items()] * (ROUNDS + 1):
            spent_s = 0.0
            for count, now_s in zip(range(TICKS), ticks(TICK_S), strict=False):
                start_s = time.thread_time()
                tick(count, now_s)
                spent_s += time.thread_time() - start_s
            costs_us[name].append(1e6 * spent_s / TICKS)
        assert net.truth().commands > TICKS * ROUNDS and not net.truth().rejected
    ours_us, sdk_us = (float(np.median(costs[1:])) for costs in costs_us.values())
    return {"tick_us": round(ours_us), "sdk_tick_us": round(sdk_us), "ratio": round(ours_us / sdk_us, 3)}


def lateness(seconds):
    """Gaps between the write times of commands on the wire, while the demo drives the simulated G1."""
    with Rehearsal(console="on") as hil:
        hil.engage()
        reader, written_ns, end_s = hil.bus.reader(dds.COMMAND, depth=1000), [], time.monotonic() + seconds
        bridge = hil.process("bridge")
        before_s = sum(bridge.threads()[0][1:])
        while time.monotonic() < end_s:
            time.sleep(0.2)
            written_ns += [info.source_timestamp for _, info in dds.ddspy_take(reader._reader._ref, 1000)]
        node_s = sum(bridge.threads()[0][1:]) - before_s
        gaps_ms, mode = np.diff(written_ns) / 1e6, hil.status.mode
    return {
        "mode_at_end": mode,
        "ticks": len(written_ns),
        "tick_with_ros_us": round(1e6 * node_s / len(written_ns)),
        "late_share": round(float(np.mean(gaps_ms > 1000 * LATE_S)), 5),
        "gap_ms": {"p50": np.median(gaps_ms), "p99": np.percentile(gaps_ms, 99), "max": gaps_ms.max()},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of the whole launch; 0 to skip it")
    seconds = parser.parse_args().seconds
    print(json.dumps((lateness(seconds) if seconds else {}) | tick_costs(), indent=2))
