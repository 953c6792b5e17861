"""One attempt at calibration or validation, in which the tracker walks through its points.

The tracker leads: a point is shown when and where it says. No echo is waited for, a point may be announced
twice, and whatever arrived before the attempt began belongs to an earlier one.
"""

from collections.abc import Mapping
from typing import Any

from gazerig.core.abilities import CalibrationOutcome, Point
from gazerig.drivers.smi.codec import ReplyLine, command
from gazerig.drivers.smi.line import Line

POINT_COUNTS = (2, 5, 9, 13)
_ANSWER_US, _POINT_US, _OTHER_EYE_US = 3_000_000, 4_000_000, 500_000
# Long, since a repeat that crosses the tracker's answer would accept the next point unseen.
_REPEAT_US = 1_000_000
_VALIDATION_FIGURES = ("rms_x", "rms_y", "rms_distance", "deviation_x_deg", "deviation_y_deg")


class SmiCalibration:
    """Made once the command that begins it has been queued, to leave at `began_us`.

    Attributes
    ----------
    places : dict
        Each point by its number from 0, in the tracker's pixels.
    shown : int or None
        The point that the tracker wants on the screen.
    """

    def __init__(
        self, line: Line, began_us: int, places: Mapping[int, Point], validated_eyes: int = 0
    ) -> None:
        self.places = dict(places)
        self.shown: int | None = None
        self.outcome: CalibrationOutcome | None = None
        self._line, self._began_us, self._validated_eyes = line, began_us, validated_eyes
        self._seen: set[int] = set()
        self._figures: dict[str, Any] = {}
        self._deadline_us: int | None = began_us + _ANSWER_US
        self._repeat_us: int | None = None

    def collect(self) -> None:
        if self.shown is not None and self._repeat_us is None:
            sent_us = self._line.send(command("ACC"))
            self._repeat_us, self._deadline_us = sent_us + _REPEAT_US, sent_us + _POINT_US

    def hear(self, reply: ReplyLine) -> None:
        numbers = reply.numbers()
        if self.outcome or reply.t_us < self._began_us:
            return
        if reply.name == "PNT" and len(numbers) == 3 and 1 <= numbers[0] <= max(POINT_COUNTS):
            self.places[int(numbers[0]) - 1] = (numbers[1], numbers[2])
        elif reply.name == "CAL" and numbers and numbers[0] in POINT_COUNTS:
            for number in range(int(numbers[0]), max(POINT_COUNTS)):  # It may take fewer than we gave.
                self.places.pop(number, None)
        elif reply.name == "CHG" and len(numbers) == 1:
            self._show(int(numbers[0]) - 1)
        elif reply.name == "BRK":
            self._end("The tracker broke off. Check in iView X that it sees the eyes, and try again.")
        elif reply.name == "FIN" and self._seen:
            self._finish(reply.t_us, is_refused=numbers == [0])
        elif reply.name == "VLS" and self._validated_eyes and len(numbers) == len(_VALIDATION_FIGURES):
            self._figures[reply.words[0].lower()] = dict(zip(_VALIDATION_FIGURES, numbers, strict=True))
            self._await(reply.t_us + _OTHER_EYE_US)
            if len(self._figures) >= self._validated_eyes:
                self._end()

    def keep_time(self, now_us: int) -> None:
        if self._deadline_us is not None and now_us >= self._deadline_us:
            if self._figures:
                self._end()
            elif self.shown is None:
                self.abandon(f"The tracker did not answer. {self._line.link.trouble or 'Look at iView X.'}")
            else:
                failure = f"The tracker did not accept point {self.shown + 1}. Check that it sees the eyes."
                self.abandon(failure, (self.shown,))
        elif self._repeat_us is not None and now_us >= self._repeat_us:
            self._repeat_us = self._line.send(command("ACC")) + _REPEAT_US

    def abandon(self, failure: str, failed_points: tuple[int, ...] = ()) -> None:
        if not self.outcome:
            self._line.send(command("BRK"))
            self._end(failure, failed_points)

    def _show(self, number: int) -> None:
        if number not in self.places:
            self.abandon(f"The tracker asked for point {number + 1} without saying where. Calibrate again.")
        elif number != self.shown:
            self._await(None)
            self.shown = number
            self._seen.add(number)

    def _finish(self, t_us: int, is_refused: bool) -> None:
        if self._validated_eyes:
            self._await(t_us + _ANSWER_US)
        elif is_refused:
            self._end("The tracker could not calibrate. Check that it sees the eyes, and try again.")
        elif unseen := tuple(sorted(self.places.keys() - self._seen)):
            self._end("The tracker took points that were never shown. Check the link, and try again.", unseen)
        else:
            self._end()

    def _await(self, deadline_us: int | None) -> None:
        self.shown, self._repeat_us, self._deadline_us = None, None, deadline_us

    def _end(self, failure: str | None = None, failed_points: tuple[int, ...] = ()) -> None:
        self._await(None)
        detail = {"validation": self._figures} if self._figures else {}
        self.outcome = CalibrationOutcome(failure, failed_points, detail)
