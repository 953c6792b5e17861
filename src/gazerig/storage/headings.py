"""Comparing a table's headings with ours."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from gazerig.core.errors import InputError
from gazerig.core.inputs import File

# "trial_no" is the trial, while "target_index" or "topic_id" says something about a target or a topic.
_OTHER_NAMES = re.compile(
    r"(participant|trial|page|item)(?:id|no|nr|num|number|index)|(question|condition|area)(?:text|name)"
)


def plain_heading(heading: str) -> str:
    """The form in which headings are compared."""
    return re.sub(r"[\s-]+", "_", heading.strip().lower().lstrip("# "))


def squashed(heading: str) -> str:
    """Letters and digits only, as tools rewrite "Gaze X [µm]" in many ways."""
    return re.sub("[^a-z0-9]", "", re.sub("[µμ]", "u", heading.lower()))


def refuse_near_misses(path: File, unknown: Iterable[str], absent: Mapping[str, Sequence[str]]) -> None:
    """A misspelt optional column would be passed over in silence. `absent` has the spellings of those not found."""
    for heading in unknown:
        for name, spellings in absent.items():
            if any(is_near_miss(heading, spelling) for spelling in spellings):
                raise InputError(
                    f"{path} has a column {heading!r}, and none called {name}. If that is meant, rename it to "
                    f"{name}. If it is a column of your own, give it a name such as own_{plain_heading(heading)}."
                )


def is_near_miss(heading: str, ours: str) -> bool:
    """A plural, a number after it, or one slip of the keys. "age" is not "page", nor "corrected" "correct"."""
    theirs, ours = squashed(heading), squashed(ours)
    if theirs == ours or ((other := _OTHER_NAMES.fullmatch(theirs)) and ours in other.groups()):
        return True
    if len(ours) < 4 or theirs[:1] != ours[0]:
        return False
    is_anagram = sorted(theirs) == sorted(ours)
    if is_anagram or re.fullmatch(rf"{ours.rstrip('s')}(s|0?1)|{ours[:-1]}ies", theirs):
        return True
    # With fewer letters, one changed letter makes another word: "topic" and "toxic".
    is_like = len(ours) > 4 and SequenceMatcher(None, theirs, ours).ratio() > 0.8
    return is_like and abs(len(theirs) - len(ours)) <= 1 and not theirs.startswith(ours)
