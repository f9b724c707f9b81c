"""Stands in for the cable between a PC and the robot, each on a loopback DDS domain. SIGSTOP pulls it."""

import sys

from teleop.realtime import raise_priority, ticks
from teleop.robot.unitree import dds

pc, robot = dds.Bus("lo", int(sys.argv[1])), dds.Bus("lo", int(sys.argv[-1]))
outward = (dds.COMMAND, dds.BRIDGE_PULSE, dds.SWITCHER_REQUEST)
inward = (dds.STATE, dds.BATTERY, dds.WATCHDOG_PULSE, dds.SWITCHER_RESPONSE)
wires = [(pc.reader(name), robot.writer(name)) for name in outward]
wires += [(robot.reader(name), pc.writer(name)) for name in inward]
raise_priority(20)
for _ in ticks(0.002):
    for reader, writer in wires:
        for message in reader.take():
            writer.write(message)
