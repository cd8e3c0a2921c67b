"""Ports on loopback for a test's own daemons."""

import socket

from support.paths import ROOT


def free_ports(count):
    """The first of so many in a row, below those that the kernel hands out."""
    for first in range(20000 + hash(str(ROOT)) % 10000, 32000, count):
        try:
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first
        except OSError:
            continue
