"""The rules of cleaning, and how they are written."""

from typing import Annotated, Any

from pydantic import Field, ValidationError

from gazerig.core.errors import InputError
from gazerig.core.settings import Settings, mistakes_in_file

_Positive = Annotated[float, Field(gt=0)] | None
_USUAL = {
    "merge_ms": 80,
    "merge_letters": 1,
    "second_merge_ms": 40,
    "second_merge_letters": 3,
    "min_ms": 80,
    "max_ms": 800,
    "blinks": True,
    "loss_ms": 100,
    "beside_words": 1,
    "changes": True,
}
Merge = tuple[str, float, float, str]
"""A round of merging: its name, duration, distance, and "letters" or "deg"."""
_STAGES = ("merge", "second_merge")
_EXAMPLE = "usual,max_ms=1200 or min_ms=80,blinks=on"


class Cleaning(Settings):
    """Rules for `clean=`. Each is off unless it is given. docs/how-to/cleaning.md describes them.

    Parameters
    ----------
    merge_ms, second_merge_ms : float, optional
        A shorter fixation is merged into a neighbour that is not, in a first and a second round.
    merge_letters, second_merge_letters, merge_deg, second_merge_deg : float, optional
        How near that neighbour must be, in letters or in degrees.
    min_ms, max_ms : float, optional
        Shorter and longer fixations are then left out.
    blinks : bool
        Blank the measures of a word, area or region that was fixated just before or after a blink.
    loss_ms : float, optional
        The same for any stretch without gaze that lasts this long.
    beside_words : int
        Also blank this many words on either side along the line, and the regions that hold them.
    first_pass_only : bool
        Only for a blink or loss up to the end of its first visit.
    changes : bool
        Blank the words and regions of a trial whose boundary did not change the display unseen.

    Examples
    --------
    >>> gazerig.Cleaning.usual(max_ms=1200, blinks=False).min_ms
    80.0
    """

    merge_ms: _Positive = None
    merge_letters: _Positive = None
    merge_deg: _Positive = None
    second_merge_ms: _Positive = None
    second_merge_letters: _Positive = None
    second_merge_deg: _Positive = None
    min_ms: _Positive = None
    max_ms: _Positive = None
    blinks: bool = False
    loss_ms: _Positive = None
    beside_words: Annotated[int, Field(ge=0, le=20)] = 0
    first_pass_only: bool = False
    changes: bool = False

    @classmethod
    def usual(cls, **changes: float | bool | None) -> "Cleaning":
        """The usual rules, with these changed. None turns one off."""
        return cls(**_usual_with(changes))

    def model_post_init(self, context: Any, /) -> None:
        for stage in _STAGES:
            ms, letters, deg = (getattr(self, f"{stage}_{unit}") for unit in ("ms", "letters", "deg"))
            if bool(ms) != bool(letters) + bool(deg):
                raise ValueError(f"merging needs {stage}_ms, and one of {stage}_letters and {stage}_deg")
        if self.min_ms and self.max_ms and self.min_ms >= self.max_ms:
            raise ValueError("min_ms must be less than max_ms")
        if (self.beside_words or self.first_pass_only) and not self.excludes:
            raise ValueError("beside_words and first_pass_only need blinks or loss_ms")

    @property
    def merges(self) -> list[Merge]:
        """The rounds that are on."""
        return [
            (stage, getattr(self, f"{stage}_ms"), distance, unit)
            for stage in _STAGES
            for unit in ("letters", "deg")
            if (distance := getattr(self, f"{stage}_{unit}"))
        ]

    @property
    def excludes(self) -> bool:
        return bool(self.blinks or self.loss_ms)


def parse_rules(text: str) -> Cleaning:
    """From such as "usual,max_ms=1200"."""
    is_usual, given = False, dict[str, Any]()
    for part in text.lower().split(","):
        name, equals, value = (side.strip() for side in part.partition("="))
        name = name.replace("-", "_")
        if name == "usual" and not equals:
            is_usual = True
        elif name not in Cleaning.model_fields or not value:
            raise InputError(
                f"Cannot read {part.strip()!r} in --clean. Write it like {_EXAMPLE}. "
                f"The rules are {', '.join(Cleaning.model_fields)}."
            )
        elif name in given:
            raise InputError(f"--clean gives {name} twice. Give it once.")
        else:
            given[name] = Cleaning.model_fields[name].default if value in ("off", "no", "false") else value
    try:
        return Cleaning.model_validate(_usual_with(given) if is_usual else given)
    except ValidationError as error:
        raise InputError(f"Cannot use --clean: {mistakes_in_file(error)}.") from None


def _usual_with(changes: dict[str, Any]) -> dict[str, Any]:
    """A usual value goes when the changes leave it nothing to do."""
    rules = _USUAL | changes
    idle = [f"{stage}_letters" for stage in _STAGES if rules.get(f"{stage}_deg") or not rules[f"{stage}_ms"]]
    idle += ["beside_words"] * (not rules["blinks"] and not rules["loss_ms"])
    return {name: value for name, value in rules.items() if name in changes or name not in idle}
