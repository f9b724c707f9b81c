"""Seeded properties of the geometry, the wire format and the operator's state machine."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from operating import moved, network
from teleop import rotations as rot
from teleop.control import topics
from teleop.control.modes import Mode, Request
from teleop.control.supervisor import LOST_AFTER_S, Supervisor
from teleop.human.descriptor import Describer, put_rotation
from teleop.human.descriptor_layout import SPIN, VELOCITY, Descriptor
from teleop.human.playback import Playback
from teleop.human.procedural import demo_clip
from teleop.human.sample import Sample
from teleop.human.tracker import Tracker

seeds = st.integers(0, 2**32 - 1)
PLAYBACKS = {rig: Playback(demo_clip(), rig) for rig in ("full", "three")}


def stamped(sample, time_s):
    sample.capture_s = sample.motion_s = time_s
    return sample


@given(seeds)
def test_rotations_agree_with_scipy(seed):
    a, b = Rotation.random(2, rng=seed)
    qa, qb = a.as_quat(scalar_first=True), b.as_quat(scalar_first=True)
    six = np.zeros(6)
    put_rotation(six, 0, qa)
    assert Rotation.from_quat(rot.multiply(qa, rot.inverse(qb)), scalar_first=True).approx_equal(a * b.inv())
    assert rot.rotate(qa, 1.0, 2.0, 3.0) == pytest.approx(a.apply([1, 2, 3]))
    assert rot.rotation_vector(-qa) == pytest.approx(a.as_rotvec())
    assert six == pytest.approx(a.as_matrix()[:, :2].T.ravel())
    assert abs(rot.from_axes(six) @ qa) == pytest.approx(1)


@given(st.sampled_from(list(PLAYBACKS)), st.floats(0, 28), st.floats(-4, 4), st.floats(-50, 50))
def test_the_descriptor_is_the_same_wherever_the_operator_is(rig, start_s, yaw_rad, x_m):
    here, there = Describer(), Describer()
    for time_s in start_s + np.arange(5) / 50:
        a = PLAYBACKS[rig].sample(time_s)
        b = moved(a.copy(), yaw_rad, (x_m, 3, 0))
        first, second = (d.describe(time_s, s.points_m, s.turns_wxyz, s.seen) for d, s in ((here, a), (there, b)))
        assert first.values == pytest.approx(second.values, abs=1e-8)


@given(seeds, st.floats(20, 900))
def test_velocities_do_not_depend_on_the_rate(seed, rate_hz):
    describer = Describer()
    for time_s in np.cumsum(np.random.default_rng(seed).uniform(0.9, 1.1, int(rate_hz / 5))) / rate_hz:
        sample = moved(PLAYBACKS["three"].sample(0), 0.5 * time_s, (0, 0, 0.3 * time_s))
        values = describer.describe(time_s, sample.points_m, sample.turns_wxyz, sample.seen).values
    assert values[VELOCITY : SPIN + 3] == pytest.approx((0, 0, 0.3, 0, 0, 0.5), abs=1e-3)


@given(st.lists(st.tuples(st.integers(0, Sample.size - 1), st.floats()), min_size=1, max_size=4), st.booleans())
@settings(max_examples=400)
def test_no_sample_yields_a_wild_descriptor_or_harms_later_ones(damage, following):
    tracker, playback = Tracker(), PLAYBACKS["full"]
    tracker.update(stamped(playback.sample(0), 10), 10, following=False)
    bad = stamped(playback.sample(0), 10.02)
    for index, value in damage:
        bad.data[index] = value
    out = tracker.update(bad, 10.02, following=following)
    assert out is None or (np.isfinite(out.data).all() and np.abs(out.values).max() < 60)
    for time_s in (12, 12.02):
        out = tracker.update(stamped(playback.sample(0), time_s), time_s, following=False)
    assert np.isfinite(out.data).all()
    assert not out.problem


@pytest.mark.parametrize(
    "spoil",
    [
        lambda sample: sample.points_m.fill(np.nan),
        lambda sample: sample.turns_wxyz.fill(0),
        lambda sample: sample.turns_wxyz.__imul__(2),
        lambda sample: stamped(sample, 9.99),
        lambda sample: stamped(sample, 10.0001),
        lambda sample: stamped(sample, 11),
    ],
    ids=["nan", "zero rotation", "long rotation", "backwards", "flood", "future"],
)
def test_a_bad_sample_is_refused(spoil):
    tracker, sample = Tracker(), stamped(PLAYBACKS["full"].sample(0), 10.02)
    tracker.update(stamped(sample.copy(), 10), 10, following=False)
    bad = sample.copy()
    spoil(bad)
    assert tracker.update(bad, 10.02, following=True) is None
    assert tracker.update(sample, 10.02, following=True) is not None


@given(st.lists(st.sampled_from([*Request, "sample", "unusable", "silence", "gap", "must stop", "slow"]), max_size=60))
@settings(max_examples=200)
def test_the_robot_follows_only_on_request_and_only_a_living_link(events):
    good = Tracker().update(stamped(PLAYBACKS["three"].sample(0), 0), 0, following=False)
    good.live = 1
    supervisor, now_s, heard_s = Supervisor(0.0, network().outputs["recovered"]), 0.0, -1.0
    for event in events:
        now_s += 0.3 if event == "gap" else 0.02
        fresh = None if event in ("silence", "gap") else Descriptor(problem=3) if event == "unusable" else good
        heard_s, followed = now_s if fresh is good else heard_s, supervisor.mode.follows
        supervisor.update(now_s, fresh, must_stop=event == "must stop", realtime_factor=0.5 if event == "slow" else 1)
        if isinstance(event, Request):
            supervisor.request(event, now_s)
        assert np.isfinite(supervisor.guide.advance(now_s).values).all()
        if supervisor.mode.follows:
            assert followed or event is Request.ENGAGE
            assert now_s - heard_s <= LOST_AFTER_S
            assert event not in (Request.PAUSE, "slow")
        assert supervisor.mode is Mode.STOPPED or event not in (Request.STOP, Request.EMERGENCY_STOP, "must stop")


@given(seeds)
def test_our_bytes_are_a_ros_message(seed):
    from rclpy.serialization import deserialize_message, serialize_message
    from std_msgs.msg import Float64MultiArray

    sample, envelope = Sample(np.random.default_rng(seed).normal(size=Sample.size)), topics.Envelope(1.0, 2.0, 3.0)
    message = deserialize_message(topics.OPERATOR.pack(envelope, sample), Float64MultiArray)
    assert list(message.data) == [*envelope, *sample.data]
    again, same = topics.OPERATOR.unpack(serialize_message(message))
    assert (again, list(same.data)) == (envelope, list(sample.data))
