"""The keys that can answer a question, and the ways in which people write them."""

import re

_ARROWS = dict(zip("←→↑↓", ("left", "right", "up", "down"), strict=True))
NAMED_KEYS = (
    *("space", "return", "tab", "backspace", "home", "end", *_ARROWS.values()),
    *("left shift", "right shift", "left ctrl", "right ctrl"),
)
_OTHER_NAMES = {
    **{name.replace(" ", ""): name for name in NAMED_KEYS},
    **{"spacebar": "space", "enter": "return", "slash": "/", "comma": ",", "period": ".", "semicolon": ";"},
    **{
        spelling: f"{side} {key}"
        for side in ("left", "right")
        for key in ("shift", "ctrl")
        for spelling in (side[0] + key, key + side[0], key + side)
    },
}
_SEPARATORS = (r"\|", ";", ",", "/", r"\s+(?:or|and)\s+", r"\s+")


def key_name(written: str) -> str:
    """What the window calls a key that is written as "F", "LShift", "Left arrow" or "←"."""
    if len(written := written.strip()) <= 1:
        return _ARROWS.get(written, written.lower())
    plain = re.sub(r"[\s_-]|arrow|cursor|key", "", written.lower()).replace("control", "ctrl")
    return plain if len(plain) == 1 else _OTHER_NAMES.get(plain, written.lower())


def is_key(name: str) -> bool:
    return len(name) == 1 or name in NAMED_KEYS


def keys_in(text: str, options: list[str]) -> list[str] | None:
    """One key for each option, from "F/J", "z|/" or "No=J, Yes=F". None if the text is no such list."""
    names = [option.casefold() for option in options]
    for separator in _SEPARATORS:
        parts = re.split(separator, text.strip(), maxsplit=len(options) - 1)
        sides = [[side.strip() for side in re.split(r"(?<=.)[=:](?=.)", part, maxsplit=1)] for part in parts]
        if all(len(pair) == 2 for pair in sides):
            for step in (1, -1):
                by_option = {option.casefold(): key for option, key in (pair[::step] for pair in sides)}
                if by_option.keys() == set(names):
                    parts = [by_option[name] for name in names]
                    break
        keys = list(map(key_name, parts))
        if len(keys) == len(set(keys)) == len(options) and all(map(is_key, keys)):
            return keys
    return None
