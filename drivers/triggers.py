"""Trigger bytes on a serial port, for an EEG amplifier or another recorder."""

from contextlib import suppress

import serial

from gazerig.core.clock import Clock
from gazerig.core.errors import InputError


class SerialTriggers:
    """Sends a code, and 0 after `pulse_ms`, since trigger boxes hold their lines. A context manager.

    A port that fails never stops a run. It is opened again for the next code.
    """

    def __init__(self, port: str, baud: int, pulse_ms: float, clock: Clock) -> None:
        self._clock, self._pulse_us = clock, round(pulse_ms * 1000)
        self._reset_us: int | None = None
        try:
            self._port = serial.serial_for_url(port, baud, write_timeout=0.005)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot open the trigger port {port}: {error}. `gazerig trackers` lists ports."
            ) from error

    def __enter__(self) -> "SerialTriggers":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._reset_us is not None:
            self._write(0)
        self._port.close()

    def send(self, code: int) -> str | None:
        """Return why it could not be sent, or None."""
        self._reset_us = self._clock.now_us() + self._pulse_us if self._pulse_us else None
        return self._write(code)

    def tick(self) -> None:
        if self._reset_us is not None and self._clock.now_us() >= self._reset_us:
            self._reset_us = None
            self._write(0)

    def _write(self, code: int) -> str | None:
        try:
            if not self._port.is_open:
                self._port.open()
            self._port.write(bytes([code]))
        except OSError as error:
            with suppress(OSError):
                self._port.close()
            return str(error)
        return None
