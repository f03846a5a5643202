"""The kernel's socket, spoken to without the `quiver` command."""

import socket
import struct

from .waiting import TIMEOUT


def frame(header):
    return struct.pack("<IIB", len(header), 0, 0) + header


def hello(protocol, version, pid):
    """The one message whose layout never changes."""
    number = bytes([pid & 127 | 128, pid >> 7 & 127 | 128, pid >> 14 & 127 | 128, pid >> 21])
    return frame(bytes([protocol, len(version)]) + version.encode() + number)


def connect(quiver):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(TIMEOUT)
    client.connect(str(quiver.state / "kernel.sock"))
    return client
