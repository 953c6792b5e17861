"""A driver for the made-up Acme tracker, at the address `acme:PORT`.

After `GO`, the device sends `milliseconds x y` a hundred times a second, with gaze in fractions of the monitor
and `nan nan` for none. `HALT` ends that, and `TIME` asks for its clock, which it gives as `TIME milliseconds`.
"""

import gazerig
import numpy as np
import serial
from serial.tools import list_ports

RATE_HZ = 100
USB_VENDOR = 0xAC3E


class AcmeBackend(gazerig.TrackerBackend):
    def __init__(self, address: gazerig.Address) -> None:
        super().__init__(address)
        self._baud = address.read_options(baud=int).get("baud", 115_200)

    @classmethod
    def discover(cls) -> list[tuple[str, str]]:
        ports = [port for port in list_ports.comports() if port.vid == USB_VENDOR]
        return [(f"acme:{port.device}", "An Acme tracker") for port in ports]

    def connect(self, surroundings: gazerig.Surroundings) -> gazerig.Connection:
        name = self.address.target
        try:
            port = serial.serial_for_url(name, self._baud, timeout=1)
        except serial.SerialException as error:
            raise gazerig.TrackerError(f"Cannot open {name}: {error}. Check the cable.") from error
        return gazerig.Connection(AcmeTracker(port, surroundings))


class Parser:
    """Turns bytes, cut anywhere, into rows of milliseconds, x and y. Other lines are left out."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> np.ndarray:
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished, rows = rest[:100], []
        for line in lines:
            try:
                stamp, x, y = line.split()
                rows.append((int(stamp), float(x), float(y)))
            except ValueError:
                continue
        return np.reshape(rows, (-1, 3))


class AcmeTracker(gazerig.Tracker):
    info = gazerig.TrackerInfo("Acme", RATE_HZ, "cyclopean", pupil_unit=None, simulated=False)

    def __init__(self, port: serial.SerialBase, surroundings: gazerig.Surroundings) -> None:
        self._port, self._clock, self._viewport = port, surroundings.clock, surroundings.viewport
        self._parser, self._offset_us = Parser(), 0

    def _start(self) -> None:
        self._port.reset_input_buffer()
        self._port.write(b"TIME\n")
        if not (reply := self._port.readline()).startswith(b"TIME "):
            raise gazerig.TrackerError("The Acme tracker does not answer. Switch it on.")
        self._offset_us = self._clock.now_us() - 1000 * int(reply.split()[1])
        self._send(b"GO\n")

    def _read(self) -> gazerig.Samples:
        try:
            data = self._port.read(self._port.in_waiting)
        except OSError as error:  # once started, a device's fault never raises
            data, self.trouble = b"", f"The Acme tracker has gone: {error}"
        device_ms, x, y = self._parser.feed(data).T
        x_px, y_px = self._viewport().to_pixels(x, y)
        return gazerig.Samples.from_columns(
            {"t_us": 1000 * device_ms + self._offset_us, "device_t_us": 1000 * device_ms}
            | {"left_x_px": x_px, "left_y_px": y_px, "right_x_px": x_px, "right_y_px": y_px}
        )

    def _stop(self) -> None:
        self._send(b"HALT\n")

    def _close(self) -> None:
        self._port.close()

    def _send(self, command: bytes) -> None:
        try:
            self._port.write(command)
        except OSError as error:
            self.trouble = f"The Acme tracker has gone: {error}"
