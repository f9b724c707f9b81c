"""Pairing, the seat, the clock and the certificate, with time as an argument."""

import stat
from datetime import timedelta

import pytest
from cryptography.x509 import Name
from hypothesis import given
from hypothesis import strategies as st

from teleop.errors import TeleopError
from teleop.paths import state_dir
from teleop.web import certificate
from teleop.web.clock import PageClock
from teleop.web.pairing import Pairing, Seat


def test_wrong_codes_make_only_their_sender_wait():
    pairing = Pairing()
    code = pairing.code.encode()
    assert not any(pairing.pair(b"wrong", "a", second) for second in range(5))
    assert pairing.pair(code, "a", 59) is None
    assert pairing.knows(pairing.pair(code, "b", 59))
    assert pairing.knows(pairing.pair(code, "a", 60))
    assert not any(map(pairing.knows, ("", "é", pairing.code)))


def test_many_addresses_share_one_allowance():
    pairing = Pairing()
    for address in range(100):
        pairing.pair(b"wrong", str(address), 0)
    assert pairing.pair(pairing.code.encode(), "new", 3599) is None
    assert pairing.pair(pairing.code.encode(), "new", 3600)


def test_the_seat_changes_hands_only_when_empty_and_the_robot_follows_nobody():
    seat = Seat()
    assert seat.claim("a", present=True, following=False, now_s=0)
    assert not seat.claim("b", present=True, following=False, now_s=2)
    assert seat.claim("a", present=False, following=False, now_s=9)
    assert not seat.claim("b", present=True, following=True, now_s=10)
    assert seat.claim("b", present=True, following=False, now_s=10)
    assert not seat.claim("a", present=True, following=False, now_s=11)


delays = st.floats(0, 0.5)


@given(st.floats(-1e6, 1e6), st.lists(st.tuples(delays, delays), min_size=1, max_size=30))
def test_the_clock_is_as_good_as_its_quickest_echo(offset_s, trips):
    clock = PageClock()
    for sent_s, (down_s, up_s) in enumerate(trips):
        clock.add_echo(sent_s, sent_s + down_s - offset_s, sent_s + down_s + up_s)
    assert abs(clock.offset_s - offset_s) <= min(map(sum, trips)) / 2 + 0.007


def test_the_clock_follows_a_headset_that_slept_and_refuses_the_future():
    clock = PageClock()
    assert clock.host_time_s(0, 100) is None
    clock.add_echo(100, 0.001, 100.002)
    assert clock.host_time_s(5, 101) is None
    clock.add_echo(160, 1.001, 160.002)
    assert clock.host_time_s(2, 161.1) == pytest.approx(161, abs=0.002)


def test_the_certificate_is_private_and_kept():
    _, fingerprint = certificate.server_context()
    assert [stat.S_IMODE(path.stat().st_mode) for path in state_dir().iterdir()] == [0o600]
    assert certificate.server_context()[1] == fingerprint


@pytest.mark.parametrize("ours", [True, False])
def test_an_expired_certificate_is_replaced_unless_it_is_the_labs_own(monkeypatch, ours):
    with monkeypatch.context() as patch:
        patch.setattr(certificate, "NAME", certificate.NAME if ours else Name.from_rfc4514_string("CN=lab"))
        patch.setattr(certificate, "LIFETIME", timedelta(hours=1))
        _, expired = certificate.server_context()
    assert (certificate.server_context()[1] != expired) == ours


def test_a_damaged_certificate_is_named_and_left_alone():
    state_dir().mkdir(parents=True)
    (state_dir() / "headset.pem").write_text("mine")
    with pytest.raises(TeleopError, match=r"headset\.pem is not a key"):
        certificate.server_context()
    assert (state_dir() / "headset.pem").read_text() == "mine"
