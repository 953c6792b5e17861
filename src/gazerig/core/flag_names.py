"""Messages are written once, with the command line's flags. In Python, each flag is replaced by its argument."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

ARGUMENTS = {
    "open_data": "columns time_unit gaze_unit y_up screen period_start period_end",
    "text_encoding": "encoding",
    "join": "fixations words areas labels",
    "import_data": "salvage",
    "present": "resume collect menu show model_chooses allow_programs trigger_port group lsl_out lsl_wait_s",
    "simulate": "fixations_only jobs scheduler norms readers pages tastes",
    "images": "favourites mode study tasks wanted x0 glances_to_selected",
    "search": "condition hide_query qrels retriever topics",
    "browse": "minutes related",
    "emulate_smi": "udp port reply_port baud",
    "setup_tobii": "sdk python emulation_only",
    "check": "save_traffic",
    "power": "contrast effect_fraction effect_ms items measure participants region runs sub_experiment",
    "measures": "corrections line_column first_line clean",
    "": "by collection corpus correct_drift detector device features folds font format fullscreen gain gaze_overlay "
    "headless interest label language language_model level model monitor operator_monitor order_features out participant "
    "pool query rate_hz ratings real_time refresh_hz repeats seconds seed settings timeout_ms tracker trust",
}
"""The arguments that flags stand for, under the function that is named if the one called has no such argument."""
_OWNERS = {name: function for function, names in ARGUMENTS.items() for name in names.split()}
_IRREGULAR = {
    "screen-mm": "screen",
    "distance-mm": "screen",
    "rate": "rate_hz",
    "overlay": "gaze_overlay",
    "windowed": "fullscreen",
}
_SWITCHES = re.compile(
    "allow_programs|average_features|collect|correct_drift|emulation_only|fixations_only|fullscreen|gaze_overlay|layout_features|"
    "glances_to_selected|headless|hide_query|menu|model_chooses|order_features|real_time|resume|salvage|strict|study|tastes|udp|y_up"
)
# What tells a flag's value from the next word of the sentence.
_VALUES = {
    "by": "participant|page|document",
    "columns": r"\w+=\w+(,\w+=\w+)*",
    "encoding": r"cp\d+",
    "format": "csv|parquet|bids",
    "gaze-unit": "px|fraction",
    "label": '"[^"]*"',
    "language": r"[a-z]{2,3}(?=\.)",
    "model": r"none|logistic|buscher|\w+=\.\.\.",
    "seconds": r"\d+",
    "show": "meter",
    "tracker": "sim",
    "trust": r"\w+\.\w+([.,]\w+)*",
}
_GEOMETRY = {
    "screen": "width_px={}, height_px={}",
    "screen-mm": "width_mm={}, height_mm={}",
    "distance-mm": "distance_mm={}",
}
_QUOTED = r"""`[^`]*`|(?<!\w)'[^']*'(?!\w)|"[^"]*\""""
_WITH_VALUE = "|".join(rf"--{flag} (?:{value})" for flag, value in _VALUES.items())
_SIZE = rf"--(?:{'|'.join(_GEOMETRY)}) \d+(?:x\d+)?"
_FLAG = rf"(?<![^\s(])(?P<flag>{_SIZE}(?: {_SIZE})*|{_WITH_VALUE}|--[a-z][a-z0-9-]*)(?=[.,;:)]*(?:\s|$))"
_IMPORT_COMMAND = re.compile(r"`gazerig import (?P<flags>[^`]*--[^`]*)`(?: or `(?P<other>--\w+)`)?")


class Call(NamedTuple):
    """The public function that the user called: its parameters, and the texts and paths that it was given."""

    parameters: Collection[str] = ()
    texts: Collection[str] = ()


current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)
_keeps_flags = False  # not a ContextVar, which other threads would not see


@contextmanager
def keeping_flags() -> Iterator[None]:
    """For the command line."""
    global _keeps_flags
    before, _keeps_flags = _keeps_flags, True
    try:
        yield
    finally:
        _keeps_flags = before


def for_caller(message: str, call: Call | None = None) -> str:
    """`message` in the user's terms. Quotations, other commands than `import` and the user's own texts stay."""
    message = re.sub("^the table `", "The table `", message)
    if _keeps_flags or "--" not in message:
        return message
    parameters, texts = call or current_call.get() or Call()
    message = _IMPORT_COMMAND.sub(_import_call, message)
    kept = "|".join([*(re.escape(text) for text in texts if "--" in text), _QUOTED])
    return re.sub(
        f"{kept}|{_FLAG}",
        lambda found: _argument(found[0], parameters) if found["flag"] else found[0],
        message,
    )


def _import_call(found: re.Match[str]) -> str:
    """Such as `gazerig.import_data(FOLDER, salvage=True, out=NEW)`."""

    def call(written: str) -> str:
        first, *flags = (part.split() for part in written.split("--"))
        named = [
            f"{name}={value[0] if value else bool(_SWITCHES.fullmatch(name)) or '...'}"
            for name, *value in flags
        ]
        return f"`gazerig.import_data({', '.join([*first, *named])})`"

    return " or ".join(map(call, filter(None, found.groups())))


def _argument(written: str, parameters: Collection[str]) -> str:
    flag, _, text = written.removeprefix("--").partition(" ")
    stem = flag.removeprefix("no-")
    name = _IRREGULAR.get(stem, stem.replace("-", "_"))
    if name not in _OWNERS and name not in parameters:  # another program's flag
        return written
    if name == "model" and name not in parameters and ("models" in parameters or text == "none"):
        name = "models"
    is_on = stem == flag and flag != "windowed"
    value = str(is_on) if _SWITCHES.fullmatch(name) else text and _value(name, text, written)
    if name == "out" and "path" in parameters:
        return "`path`"
    if name not in parameters and _OWNERS.get(name):
        return f"`gazerig.{_OWNERS[name]}({name}={value or '...'})`"
    return f"`{name}={value}`" if value else f"`{name}`"


def _value(name: str, text: str, written: str) -> str:
    if name == "screen":
        sizes = re.findall(r"--(\S+) (\S+)", written)
        return (
            f"gazerig.Screen({', '.join(_GEOMETRY[flag].format(*size.split('x')) for flag, size in sizes)})"
        )
    value: object = text.strip('"')
    if name == "columns":
        value = dict(pair.split("=") for pair in text.split(","))
    elif name in ("models", "trust"):
        value = [] if text == "none" else text.split(",")
    return text if text.isdigit() else repr(value).replace("'", '"')
