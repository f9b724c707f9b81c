"""Keeps a launch apart from the network and from other launches."""

import os
import socket

from teleop.errors import TeleopError
from teleop.paths import share_dir

_LAST_DOMAIN = 101  # higher ones use ports that Linux hands out to anyone
_UNITREE_DOMAIN = 1  # the hardware-in-the-loop robot speaks Unitree's protocol there, also on loopback


def loopback_environment() -> dict[str, str]:
    """Makes a ROS process bind 127.0.0.1 only."""
    return {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(share_dir() / "config" / "loopback.xml"),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }


def wanted_domain() -> int:
    text = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not text.isdecimal() or int(text) > 232:
        raise TeleopError(f"ROS_DOMAIN_ID={text} is not a number from 0 to 232.")
    return int(text)


def claim_domain() -> tuple[int, socket.socket]:
    """The wanted ROS domain or, if another launch has it, the next free one. It is held while the socket is open."""
    wanted = wanted_domain()
    others = [*range(wanted + 1, _LAST_DOMAIN + 1), *range(2, min(wanted, _LAST_DOMAIN))]
    for domain in [wanted, *(other for other in others if other != _UNITREE_DOMAIN)]:
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0teleop/domain/{domain}")  # an abstract name: shared by all users, freed by any death
        except OSError:
            claim.close()
        else:
            return domain, claim
    raise TeleopError("Every ROS domain on this host has a teleop launch. End one of them.")
