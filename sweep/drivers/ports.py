"""Ports on this machine: choosing free ones, and knowing who listens on them."""

import ipaddress
import random
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

LOOPBACK = "127.0.0.1"
# Below the range from which systems take ports for outgoing connections, which a slow starter would race.
_CHOICES = range(12000, 30000)
_RANDOM = random.SystemRandom()


def can_listen(host: str, port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError:
            return False
    return True


def free_ports(count: int) -> list[int]:
    ports = [port for port in _RANDOM.sample(_CHOICES, count + 20) if can_listen(LOOPBACK, port)]
    if len(ports) < count:
        raise OSError(f"no port is free on {LOOPBACK}")
    return ports[:count]


@dataclass(frozen=True)
class ListeningSocket:
    host: str
    port: int
    descriptor: Path
    socket_name: str

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.host.removeprefix("::ffff:")).is_loopback

    def is_surely_open(self) -> bool:
        """A check that costs one system call, where there is a /proc."""
        return bool(self.socket_name) and _socket_name(self.descriptor) == self.socket_name


def _socket_name(descriptor: Path) -> str:
    with suppress(OSError):
        return str(descriptor.readlink())
    return ""


def listeners(processes: Iterable[psutil.Process]) -> list[ListeningSocket]:
    found = []
    for process in processes:
        with suppress(psutil.Error, OSError):
            for connection in process.net_connections("tcp"):
                if connection.status == psutil.CONN_LISTEN and connection.laddr:
                    descriptor = Path(f"/proc/{process.pid}/fd/{connection.fd}")
                    host, port = connection.laddr
                    found.append(ListeningSocket(host, port, descriptor, _socket_name(descriptor)))
    return found


def is_open(host: str, port: int, seconds: float = 1.0) -> bool:
    try:
        socket.create_connection((host, port), timeout=seconds).close()
    except OSError:
        return False
    return True
