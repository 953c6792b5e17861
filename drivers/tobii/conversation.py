"""Requests to the helper, one at a time and each with a deadline, without ever waiting for an answer.

An exchange is a generator: it yields a request, and is given the reply or thrown a `Refusal`.
"""

import json
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import Any

from gazerig.core.clock import Clock
from gazerig.core.errors import TrackerError
from gazerig.core.traffic import Tap, Traffic
from gazerig.drivers.tobii.link import HelperLink

Exchange = Generator[dict[str, Any], Any, None]

_PATIENCE_S = {"load": 30, "find": 30, "open": 20, "collect": 10, "compute": 30, "time": 3}
_USUAL_PATIENCE_S = 10
ABSENCE_US = 1_000_000
"""After a longer time without a call, the whole process may have stood still, with its reading threads."""
_SHORTEST_NAP_US, _LONGEST_NAP_US = 500, 100_000


class Refusal(TrackerError):
    """A request failed. The message is a clause, for the caller to put into a sentence."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


class Conversation:
    """`hear` is given the kind and content of all that is not an answer, and "ended" when a helper is lost.

    Attributes
    ----------
    has_helper : bool
        False until `begin`, and after a crash or a hang.
    """

    def __init__(
        self, link: HelperLink, clock: Clock, hear: Callable[[str, Any], None], tap: Tap | None
    ) -> None:
        self.has_helper = False
        self._link, self._clock, self._hear, self._tap = link, clock, hear, tap
        self._exchanges: deque[Exchange] = deque()
        self._asked: str | None = None
        self._asked_us = self._deadline_us = self._pumped_us = 0
        self._was_excused = False
        self._unfinished_line = b""

    @property
    def is_idle(self) -> bool:
        return not self._exchanges

    def begin(self) -> Exchange:
        """A new helper, with the SDK loaded."""
        try:
            self._link.restart()
        except TrackerError as error:
            raise Refusal(str(error)) from error
        self._unfinished_line, self.has_helper = b"", True
        try:
            yield {"do": "load"}
        except Refusal as refusal:
            self.has_helper = False
            raise Refusal(f"the SDK would not load: {refusal}", "load") from refusal

    def add(self, exchange: Exchange) -> None:
        """It runs after those before it, and must catch its own refusals."""
        self._exchanges.append(exchange)

    def pump(self) -> None:
        """Take in what has come, and ask what is next."""
        self._receive()
        now_us = self._clock.now_us()
        if now_us - self._pumped_us > ABSENCE_US and not self._was_excused:
            # A helper that is replaced takes with it every sample that it has kept for us.
            self._deadline_us, self._was_excused = max(self._deadline_us, now_us + ABSENCE_US), True
        self._pumped_us = now_us
        if self._asked and now_us > self._deadline_us:
            self._lose_helper(f"the Tobii SDK hung in `{self._asked}`")
        if self._exchanges and not self._asked:
            self._resume(None)
            self._receive()

    def wait(self, is_done: Callable[[], bool], patience_s: float = float("inf")) -> bool:
        start_us = self._clock.now_us()
        self.pump()
        while not is_done():
            now_us = self._clock.now_us()
            if now_us - start_us >= patience_s * 1e6:
                return False
            nap_us = (now_us - max(start_us, self._asked_us)) // 4
            self._clock.sleep_until(now_us + min(max(nap_us, _SHORTEST_NAP_US), _LONGEST_NAP_US))
            self.pump()
        return True

    def run(self, exchange: Exchange) -> None:
        """Wait for an exchange, and raise its refusal."""
        refusals = []

        def guarded() -> Exchange:
            try:
                yield from exchange
            except Refusal as refusal:
                refusals.append(refusal)

        self.add(guarded())
        self.wait(lambda: self.is_idle)
        if refusals:
            raise refusals[0]

    def close(self) -> None:
        self._exchanges.clear()
        self._asked, self.has_helper = None, False
        self._link.close()

    def _receive(self) -> None:
        has_answer = True
        while has_answer:  # an answer leads to the next request, which an emulator answers at once
            has_answer = False
            for kind, content in self._messages():
                if kind == "ended":
                    self._lose_helper(f"the Tobii SDK crashed ({content})")
                    break
                if kind not in ("reply", "error"):
                    self._hear(kind, content)
                elif self._asked:
                    self._resume(content if kind == "reply" else _refusal(content))
                    has_answer = bool(self._asked)

    def _messages(self) -> list[tuple[str, Any]]:
        pieces = self._link.receive()
        lines: list[bytes] = []
        for piece in pieces if self.has_helper else ():
            self._note("received", piece)
            *whole, self._unfinished_line = (self._unfinished_line + piece).split(b"\n")
            lines += whole
        return [message for line in lines if (message := parse_line(line))]

    def _resume(self, answer: Any) -> None:
        self._asked = None
        while self._exchanges:
            exchange = self._exchanges[0]
            try:
                request = exchange.throw(answer) if isinstance(answer, Refusal) else exchange.send(answer)
            except StopIteration:
                self._exchanges.popleft()
                answer = None
                continue
            if self.has_helper:
                return self._ask(request)
            answer = Refusal("the Tobii SDK is not running")
        return None

    def _ask(self, request: dict[str, Any]) -> None:
        self._asked, self._asked_us = request["do"], self._clock.now_us()
        self._deadline_us = self._asked_us + _PATIENCE_S.get(request["do"], _USUAL_PATIENCE_S) * 10**6
        self._was_excused = False
        line = json.dumps(request).encode() + b"\n"
        self._note("sent", line)
        self._link.send(line)

    def _lose_helper(self, reason: str) -> None:
        self.has_helper = False
        self._hear("ended", reason)
        if self._asked:
            self._resume(Refusal(reason))

    def _note(self, direction: Any, data: bytes) -> None:
        if self._tap:
            self._tap(Traffic(self._clock.now_us(), direction, data))


def ask_new_helper(link: HelperLink, clock: Clock, *requests: dict[str, Any]) -> list[Any]:
    """Load the SDK in a helper of its own, and return its replies or raise a `Refusal`. The helper then ends."""
    replies: list[Any] = []

    def ask() -> Exchange:
        yield from conversation.begin()
        for request in requests:
            replies.append((yield request))

    with closing(Conversation(link, clock, lambda kind, content: None, None)) as conversation:
        conversation.run(ask())
    return replies


def parse_line(line: bytes) -> tuple[str, Any] | None:
    """None for what is not the helper's, such as a greeting from its interpreter."""
    with suppress(ValueError, AttributeError, RecursionError):
        (message,) = json.loads(line).items()
        return message
    return None


def _refusal(error: dict[str, str]) -> Refusal:
    return Refusal(error["message"].strip().rstrip(".") or error["type"], error["type"])
