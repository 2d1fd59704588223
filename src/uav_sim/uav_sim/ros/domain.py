"""One world to a ROS domain, so that runs never hear each other."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from uav_core.support.errors import InputError

SECOND_WORLD = "a world is already running in ROS domain {}. Stop it, or set another ROS_DOMAIN_ID."

_FREE_CHOICES = range(101, 0, -1)  # above 101, DDS ports fall among Linux's ephemeral ones
_LAST_DOMAIN = 232


def users_domain() -> int | None:
    """Return the checked value of ROS_DOMAIN_ID, or None if it is not set."""
    text = os.environ.get("ROS_DOMAIN_ID", "").strip()
    if text and not (text.isdecimal() and int(text) <= _LAST_DOMAIN):
        raise InputError(f"ROS_DOMAIN_ID is '{text}'; it must be from 0 to {_LAST_DOMAIN}")
    return int(text) if text else None


def _claim(domain_id: int) -> socket.socket:
    """Lock a domain by binding a socket name, which the system frees however this process ends."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0uav-world-{domain_id}")
    except OSError as error:
        claim.close()
        raise InputError(SECOND_WORLD.format(domain_id)) from error
    return claim


def _has_participants(domain_id: int) -> bool:
    """Try the discovery port that the RTPS standard gives a domain's first participant."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", 7410 + 250 * domain_id))
        except OSError:
            return True
    return False


def _claim_free() -> tuple[socket.socket, int]:
    for domain_id in _FREE_CHOICES:
        with suppress(InputError):
            claim = _claim(domain_id)
            if not _has_participants(domain_id):
                return claim, domain_id
            claim.close()
    raise InputError("every ROS domain on this machine is in use")


@contextmanager
def claim_domain(domain_id: int | None) -> Iterator[int]:
    """Lock the given ROS domain, or else a free one, against other worlds, and yield its id."""
    claim, claimed_id = _claim_free() if domain_id is None else (_claim(domain_id), domain_id)
    with claim:
        yield claimed_id
