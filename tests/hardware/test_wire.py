"""Our bytes against the SDK's own encoder and CRC library."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from unitree_sdk2py.idl import default
from unitree_sdk2py.utils.crc import CRC

from teleop.robot.unitree.wire import LowCommand, LowState

seeds = st.integers(0, 2**32)


def fill(view, sample, random):
    """The same random values into our view and the SDK's dataclass, whose fields come in the same order."""
    for name, theirs in zip(view.dtype.names, sample.__dataclass_fields__, strict=True):
        ours = view[name]
        if ours.dtype.names and ours.shape:
            for index, item in enumerate(getattr(sample, theirs)):
                fill(ours[index, ...], item, random)
        elif ours.dtype.names:
            fill(ours, getattr(sample, theirs), random)
        else:
            ours[...] = (
                random.normal(0, 50, ours.shape) if ours.dtype.kind == "f" else random.integers(2**32, size=ours.shape)
            )
            setattr(sample, theirs, ours.tolist())


PAIRS = [(LowCommand, default.unitree_hg_msg_dds__LowCmd_), (LowState, default.unitree_hg_msg_dds__LowState_)]


@pytest.mark.parametrize(("frame_type", "sample_type"), PAIRS)
@given(seed=seeds)
def test_bytes_equal_the_sdks(frame_type, sample_type, seed):
    ours, theirs = frame_type(), sample_type()
    fill(ours.fields, theirs, np.random.default_rng(seed))
    theirs.crc = CRC().Crc(theirs)
    assert ours.encode() == theirs.serialize()
    decoded = frame_type()
    assert decoded.decode(theirs.serialize())
    assert decoded.fields == ours.fields


def test_known_checksums():
    command = LowCommand()
    assert command.encode()[-4:] == (0xFE172F9F).to_bytes(4, "little")
    assert command.damp(5)[-4:] == (0xE61896D2).to_bytes(4, "little")


def test_servo_addresses_29_motors_by_the_sdks_names():
    values = np.arange(29.0)
    sample = type(default.unitree_hg_msg_dds__LowCmd_()).deserialize(
        LowCommand().servo(5, values, 2 * values, 3 * values)
    )
    assert (sample.mode_pr, sample.mode_machine) == (0, 5)
    seen = [(motor.mode, motor.q, motor.kp, motor.kd, motor.dq, motor.tau) for motor in sample.motor_cmd]
    assert seen == [(1, k, 2 * k, 3 * k, 0, 0) for k in range(29)] + [(0,) * 6] * 6


@given(at=st.integers(4, 2091), bit=st.integers(0, 7))
def test_a_flipped_bit_never_changes_what_is_read(at, bit):
    sent, read = LowState(), LowState()
    sent.motors["q"][:], sent.fields["tick"] = np.linspace(-1, 1, 29), 1234
    message = bytearray(sent.encode())
    assert read.decode(bytes(message))
    message[at] ^= 1 << bit
    read.decode(bytes(message))
    assert read.fields == sent.fields


def test_padding_may_hold_anything():
    message = bytearray(LowState().encode())
    message[4 + 10] = message[4 + 71] = 0xAA
    assert LowState().decode(bytes(message))


@given(st.binary(max_size=64) | st.binary(min_size=2092, max_size=2092))
def test_other_bytes_are_refused(message):
    assert not LowState().decode(message)
