"""The base of settings that users write, in a file or in Python, and the wording of their mistakes."""

import reprlib
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from gazerig.core.errors import ArgumentError, InputError

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

_MOST_MISTAKES = 5
_IN_A_FILE = {
    "extra_forbidden": "no such key",
    "unexpected_keyword_argument": "no such key",
    "missing": "this key is needed",
    "model_type": "needs keys and values in braces",
}


# Not an `__init__`, which pydantic would also call for the settings within others, and without their context.
class _PlainErrors(ModelMetaclass):
    def __call__(cls: Any, *positional: Any, **values: Any) -> Any:
        title = f"gazerig.{cls.__name__}"
        if positional:
            raise ArgumentError(f"{title} takes its arguments by name: {', '.join(cls.model_fields)}.")
        # One step, stimulus or question serves as a list. Pydantic would go through its fields.
        values |= {
            name: [values[name]]
            for name, field in cls.model_fields.items()
            if get_origin(field.annotation) is tuple and isinstance(values.get(name), BaseModel)
        }
        try:
            return super().__call__(**values)
        except ValidationError as error:
            told = (_in_python(mistake, title, list(cls.model_fields)) for mistake in _mistakes(error))
            raise InputError(" ".join(told)) from None


class Settings(BaseModel, metaclass=_PlainErrors):
    """Making one with a mistake raises an `InputError`. `model_validate` is for files: see `mistakes_in_file`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    def __setattr__(self, name: str, value: Any) -> None:
        raise InputError(f"`{name}` cannot be changed. Make a new gazerig.{type(self).__name__} that has it.")


def mistakes_in_file(error: ValidationError) -> str:
    """Such as "steps #2, stimuli #1, trigger: no such key"."""
    told = []
    for mistake in _mistakes(error):
        place = "".join(f" #{part + 1}" if isinstance(part, int) else f", {part}" for part in mistake["loc"])
        problem = _IN_A_FILE.get(mistake["type"], mistake["msg"])
        told.append(f"{place[2:]}: {problem}" if place else problem)
    return "; ".join(told)


def _mistakes(error: ValidationError) -> list[dict[str, Any]]:
    # A list whose only item is wrong is also reported as too short, which would mislead.
    found = [mistake for mistake in error.errors() if mistake["type"] != "too_short"] or error.errors()
    return [
        {**mistake, "loc": _without_type(mistake["loc"]), "msg": _problem(mistake)}
        for mistake in found[:_MOST_MISTAKES]
    ]


def _without_type(place: tuple[str | int, ...]) -> tuple[str | int, ...]:
    """After the number of an experiment's step, pydantic puts the step's type."""
    return (*place[:2], *place[3:]) if place[:1] == ("steps",) else place


def _problem(mistake: Any) -> str:
    match mistake["type"]:
        case "too_long":
            return f"{len(mistake['input']):,} are listed, and the limit is {mistake['ctx']['max_length']:,}"
        case "too_short":
            return "needs at least one"
        case "union_tag_not_found":  # only an experiment's steps are of several types
            return "needs a type, one of instructions, question, block, break"
        case "tuple_type":
            return "Input should be a list"
        case "path_type":
            return "Input should be a path"
        case "string_pattern_mismatch" if mistake["ctx"]["pattern"].startswith("^#"):
            return 'Input should be a colour such as "#e6e6e6"'
    return mistake["msg"].removeprefix("Value error, ").replace("The table `", "the table `", 1)


def _in_python(mistake: dict[str, Any], title: str, arguments: list[str]) -> str:
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in mistake["loc"])[1:]
    problem = mistake["msg"].removesuffix(".")
    if mistake["type"] == "missing":
        return f"{title} needs `{place}`."
    if mistake["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        near = get_close_matches(place, arguments, 1) if len(mistake["loc"]) == 1 else []
        return f"{title} has no argument `{place}`." + (f" Did you mean `{near[0]}`?" if near else "")
    subject = f"`{place}` of {title}" if place else title
    if mistake["type"] == "model_type":
        problem = f"Input should be a gazerig.{mistake['ctx']['class_name']}"
    if mistake["type"] in ("union_tag_not_found", "model_attributes_type"):
        problem = "Input should be a gazerig.Instructions, Question, Block or Break"
    if problem.startswith("Input should"):
        wanted = problem.removeprefix("Input ").partition(", unable")[0]
        return f"{subject} {wanted}, but is {reprlib.repr(mistake['input'])}."
    return f"{subject}: {problem}."
