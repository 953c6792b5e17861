"""Puts an emulated tracker where other programs can reach it, in real time."""

import os
import select
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from gazerig.core.clock import Clock
from gazerig.core.errors import InputError, TrackerError
from gazerig.simulator.emulators.smi.device import IViewX

_BUSY_WAKE_S, _IDLE_WAKE_S = 0.001, 0.004
_LOOPBACK = "127.0.0.1"


class Outlet(Protocol):
    """`name` is what a client needs to find it. Neither `take` nor `give` blocks."""

    name: str

    def fileno(self) -> int: ...

    def take(self) -> bytes: ...

    def give(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class Terminal:
    """A pseudo-terminal. Its far end is held open too, so that clients may come and go."""

    def __init__(self) -> None:
        try:
            import tty
        except ImportError:
            raise InputError("This system has no pseudo-terminals. Add --udp.") from None
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.name = os.ttyname(self._far)

    def fileno(self) -> int:
        return self._near

    def take(self) -> bytes:
        with suppress(BlockingIOError):
            return os.read(self._near, 4096)
        return b""

    def give(self, data: bytes) -> None:
        with suppress(BlockingIOError):  # As on a cable, what nobody reads is lost.
            os.write(self._near, data)

    def close(self) -> None:
        os.close(self._near)
        os.close(self._far)


class UdpPort:
    """On loopback. It answers the latest sender and, as iView X does, the fixed `reply_port` (0 for none).

    A client that sends `ET_PNG sender` is answered on its own socket alone.
    """

    def __init__(self, port: int, reply_port: int) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((_LOOPBACK, port))
        except OSError as error:
            self._socket.close()
            raise TrackerError(
                f"Cannot listen on UDP port {port}: {error}. Choose another --port."
            ) from error
        self._socket.setblocking(False)
        own_port = self._socket.getsockname()[1]
        self.name = str(own_port)
        # Answering ourselves would echo for ever.
        self._fixed = {(_LOOPBACK, reply_port)} if reply_port not in (0, own_port) else set()
        self._self_sufficient: tuple[str, int] | None = None
        self._listeners: set[tuple[str, int]] = set()

    def fileno(self) -> int:
        return self._socket.fileno()

    def take(self) -> bytes:
        try:
            data, sender = self._socket.recvfrom(65_535)
        except OSError:  # Windows reports here that an earlier datagram found no listener.
            return b""
        if data.split() == [b"ET_PNG", b"sender"]:
            self._self_sufficient = sender
        self._listeners = {sender} if sender == self._self_sufficient else {sender, *self._fixed}
        return data + b"\n"  # A datagram is a whole message, however it ends.

    def give(self, data: bytes) -> None:
        for listener in self._listeners:
            with suppress(OSError):
                self._socket.sendto(data, listener)

    def close(self) -> None:
        self._socket.close()


def serve(device: IViewX, outlet: Outlet, clock: Clock, is_over: Callable[[], bool]) -> None:
    while not is_over():
        wake_s = _BUSY_WAKE_S if device.settings.every_nth else _IDLE_WAKE_S
        if select.select([outlet], [], [], wake_s)[0] and (data := outlet.take()):
            device.write(data, clock.now_us())
        for _, data in device.read(clock.now_us()):
            outlet.give(data)
