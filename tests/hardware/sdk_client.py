"""A G1 program as owners write them, with Unitree's SDK and nothing of ours. Prints what it saw as JSON."""

import json
import sys
import time

from unitree_sdk2py.comm.motion_switcher.motion_switcher_client import MotionSwitcherClient
from unitree_sdk2py.core.channel import ChannelFactoryInitialize, ChannelPublisher, ChannelSubscriber
from unitree_sdk2py.idl.default import unitree_hg_msg_dds__LowCmd_
from unitree_sdk2py.idl.unitree_hg.msg.dds_ import BmsState_, LowCmd_, LowState_
from unitree_sdk2py.utils.crc import CRC

ELBOW = 18
ChannelFactoryInitialize(int(sys.argv[-1]), "lo")
states, battery = ChannelSubscriber("rt/lowstate", LowState_), ChannelSubscriber("rt/lf/bmsstate", BmsState_)
commands, switcher = ChannelPublisher("rt/lowcmd", LowCmd_), MotionSwitcherClient()
for channel in (states, battery, commands, switcher):
    channel.Init()
state = states.Read(30)
seen = {"crc": CRC().Crc(state) == state.crc, "mode_machine": state.mode_machine, "soc": battery.Read(30).soc}
switcher.SetTimeout(10)
seen["modes"] = [switcher.CheckMode()[1]["name"], switcher.ReleaseMode()[0], switcher.CheckMode()[1]["name"]]


def elbow_after(target_rad, *, mode_machine=state.mode_machine, crc_error=0):
    command = unitree_hg_msg_dds__LowCmd_()
    command.mode_machine, motor = mode_machine, command.motor_cmd[ELBOW]
    motor.mode, motor.q, motor.kp, motor.kd = 1, target_rad, 60, 2
    command.crc = CRC().Crc(command) ^ crc_error
    for _ in range(10):
        commands.Write(command)
        time.sleep(0.01)
    time.sleep(0.6)  # the motors hold the last command
    return states.Read(30).motor_state[ELBOW].q


seen["elbow"] = [elbow_after(-0.5), elbow_after(1, crc_error=1), elbow_after(1, mode_machine=4), elbow_after(1)]
print(json.dumps(seen))
