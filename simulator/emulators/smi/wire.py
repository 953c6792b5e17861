"""The way from the tracker to its client, and what goes wrong on it."""

import re
from collections import deque

from gazerig.core.seeds import random_stream
from gazerig.simulator.emulators.smi.schedule import Schedule

_BUFFER_BYTES = 4096
_JUNK = [byte for byte in range(256) if chr(byte) not in "0123456789.- \t\r\n"]
_STAMP = re.compile(rb"\d{7,}")


class Wire:
    """A serial line at `baud`, or with None a network, on which each message is one piece.

    A line that is given more than it can carry queues 4 kB, and then drops samples.
    """

    def __init__(self, baud: int | None, schedule: Schedule) -> None:
        self._schedule = schedule
        self.byte_us = 10e6 / baud if baud else 0.0
        self._ending = b"\r\n" if baud else b"\n"
        self._rng = random_stream(schedule.seed, "smi", "wire")
        self._free_us = self._arrival_us = float("-inf")
        self._travelling: deque[tuple[int, bytes]] = deque()

    def send_reply(self, t_us: int, text: str) -> None:
        self._transmit(t_us, text.encode("latin-1") + self._ending)

    def send_sample(self, t_us: int, text: str) -> None:
        is_full = self.byte_us and self._free_us - t_us > _BUFFER_BYTES * self.byte_us
        if is_full or self._schedule.at("stall", t_us):
            return
        line = text.encode("latin-1") + self._ending
        if self._is_hit_by("duplicate", t_us):
            self._transmit(t_us, line)
        self._transmit(t_us, self._spoil(line) if self._is_hit_by("garbage", t_us) else line)

    def arrivals(self, until_us: int) -> list[tuple[int, bytes]]:
        arrived = []
        while self._travelling and self._travelling[0][0] <= until_us:
            arrived.append(self._travelling.popleft())
        return arrived

    def _is_hit_by(self, kind: str, t_us: int) -> bool:
        fault = self._schedule.at(kind, t_us)
        return fault is not None and self._rng.random() < fault.size

    def _transmit(self, t_us: int, data: bytes) -> None:
        parts = [data]
        if self.byte_us and len(data) > 1 and self._is_hit_by("split", t_us):
            cut = self._rng.integers(1, len(data))
            parts = [data[:cut], data[cut:]]
        jitter = self._schedule.at("jitter", t_us)
        late_us = self._rng.uniform(0, 1000 * jitter.size) if jitter else 0
        for part in parts:
            self._free_us = max(self._free_us, t_us) + len(part) * self.byte_us
            arrival_us = round(max(self._free_us + late_us, self._arrival_us))
            if burst := self._schedule.at("burst", arrival_us):
                arrival_us = burst.end_us
            self._arrival_us = arrival_us
            if not (self._schedule.at("unplug", arrival_us) or self._schedule.at("one-way", arrival_us)):
                self._travelling.append((arrival_us, part))

    def _spoil(self, line: bytes) -> bytes:
        """In ways that a client can notice. With no checksum, none could notice another digit in the gaze."""
        rng, stamp = self._rng, _STAMP.search(line)
        junk = bytes(rng.choice(_JUNK, rng.integers(1, 12)).tolist())
        inside = rng.integers(1, len(line) - len(self._ending))
        ways = [
            junk + line,
            junk + self._ending + line,
            line[:inside] + junk + line[inside:],
            line[:inside],
            junk + line[inside:],
        ]
        if stamp:
            seconds = rng.integers(stamp.start(), stamp.end() - 6)
            other = b"%d" % ((int(chr(line[seconds])) + rng.integers(1, 10)) % 10)
            ways += [line[:seconds] + digit + line[seconds + 1 :] for digit in (other, b"")]
        return ways[rng.integers(len(ways))]
