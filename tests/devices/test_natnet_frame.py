"""Our reader of NatNet frames agrees with the natnet package's."""

import contextlib
import struct

import natnet
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from devices.servers import u32
from teleop.sources.devices.natnet_frame import decode


def agree(packet, version):
    theirs = natnet.DataFrame.read_from_buffer(natnet.PacketBuffer(packet[4:]), natnet.Version(*version))
    time_s, skeletons = decode(packet, version)
    assert time_s == theirs.suffix.timestamp
    assert list(skeletons) == [skeleton.id_num for skeleton in theirs.skeletons]
    for ours, skeleton in zip(skeletons.values(), theirs.skeletons, strict=True):
        bones = [(bone.id_num & 0xFFFF, [*bone.pos, *bone.rot], bone.tracking_valid) for bone in skeleton.rigid_bodies]
        assert bones == [(bone["id"], bone["pose"].tolist(), bone["flags"] & 1) for bone in ours]
    return time_s


def busy_frame(version, counts):
    """With `counts` items in each section."""
    random = np.random.default_rng(0)

    def floats(count):
        return random.random(count, np.float32).tobytes()

    def bone(index):
        return u32(0x30001 + index) + floats(8) + struct.pack("<H", index % 4)

    def channels(index):
        return u32(index, 2, 3) + floats(3) + u32(1) + floats(1)

    sections = [
        lambda index: b"set\0" + u32(index) + floats(3 * index),
        lambda _: floats(3),
        bone,
        lambda index: u32(index, 3 * index) + b"".join(map(bone, range(3 * index))),
        lambda index: u32(index, 1) + bone(0) + u32(0),
        lambda index: u32(index) + floats(4) + bytes(6),
        channels,
        channels,
    ]
    packet, sized = bytes(8), version >= (4, 1)
    for section, (item, count) in enumerate(zip(sections, counts, strict=True)):
        if sized or section != 4:
            body = b"".join(map(item, range(count)))
            packet += u32(count) + u32(len(body)) * sized + body
    return packet + struct.pack("<IId", 0, 0, 12.5) + bytes(30 + 8 * sized)


versions = st.sampled_from([(3, 0), (3, 1), (4, 0), (4, 1), (4, 2)])


@given(versions, st.lists(st.integers(0, 3), min_size=8, max_size=8))
def test_on_frames_with_every_kind_of_section(version, counts):
    assert agree(busy_frame(version, counts), version) == 12.5


@pytest.mark.parametrize("name", ["mocapframe_packet", "mocapframe_packet_occluded"])
def test_on_motives_own_packets(name, outside_data):
    assert agree((outside_data / "samples" / "natnet" / f"{name}_v3.bin").read_bytes(), (3, 0)) > 1000


@given(versions, st.integers(0, 600), st.binary(max_size=8), st.integers(0, 900))
def test_a_damaged_frame_is_refused_or_stays_inside_the_packet(version, at, junk, kept):
    packet = busy_frame(version, [2] * 8)
    packet = (packet[:at] + junk + packet[at + len(junk) :])[:kept]
    with contextlib.suppress(ValueError, struct.error):
        assert sum(bones.nbytes for bones in decode(packet, version)[1].values()) < len(packet)
