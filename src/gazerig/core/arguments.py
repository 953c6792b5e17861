"""Checks the arguments of public functions and classes against their annotations.

`gazerig.__getattr__` passes each public name through `guarded`, and the methods that users call are decorated with it.
Calls that gazerig makes itself are not checked.
"""

import functools
import inspect
import numbers
import os
import reprlib
import sys
import types
import typing
from collections import abc
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from types import NoneType
from typing import Any, TypeVar, get_args, get_origin

from gazerig.core import progress  # noqa: F401  # its filter words the notes
from gazerig.core.errors import ArgumentError, GazerigError
from gazerig.core.flag_names import Call, current_call
from gazerig.core.inputs import DataFrame, TableInMemory

_Public = TypeVar("_Public")
_OWN_CALLERS = ("gazerig.", "dataclasses")
_IDS = ("participant", "id", "trial", "doc_id")  # text that may be given as a number
_LISTS = (abc.Sequence, abc.Collection, abc.Iterable, abc.Set, list, tuple, set, frozenset)
_WORDS: dict[Any, str] = {
    NoneType: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "a string",
    Path: "a path",
    os.PathLike: "a path",
    DataFrame: "a polars or pandas DataFrame",
    TableInMemory: "",
    abc.Callable: "a function",
}


class _Unfit(Exception):
    """Holds the value, or the item of it, that does not fit its annotation."""


def guarded(public: _Public) -> _Public:
    """A function or method in a wrapper that checks it, or a plain class with its constructor so wrapped."""
    if inspect.isfunction(public):
        is_method = "." in public.__qualname__
        title = f"`{public.__name__}`" if is_method else _public_name(public)
        wrapper = _checking(public, title, public.__module__, int(is_method))
        if not is_method:
            wrapper.__module__ = "gazerig"  # where pickle will find it
        return typing.cast(_Public, wrapper)
    if inspect.isclass(public) and not get_origin(public) and not _is_protocol(public):
        method = "__new__" if issubclass(public, tuple) else "__init__"
        make = getattr(public, method)
        if inspect.isfunction(make) and not hasattr(public, "model_fields"):  # pydantic checks its own
            checking = _checking(inspect.unwrap(make), _public_name(public), public.__module__, skip=1)
            setattr(public, method, staticmethod(checking) if method == "__new__" else checking)
    return public


def _public_name(public: Any) -> str:
    package = "gazerig.testing" if public.__module__.startswith("gazerig.testing") else "gazerig"
    return f"{package}.{public.__name__}"


def _checking(function: Callable[..., Any], title: str, module: str, skip: int = 0) -> Callable[..., Any]:
    parameters = _Parameters(function, title, module, skip)

    @functools.wraps(function)
    def checking(*args: Any, **keywords: Any) -> Any:
        if sys._getframe(1).f_globals.get("__name__", "").startswith(_OWN_CALLERS):
            return function(*args, **keywords)
        given, keywords = parameters.checked(args[skip:], keywords)
        texts = [str(value) for value in (*given, *keywords.values()) if isinstance(value, str | Path)]
        token = current_call.set(call := Call(parameters.named.keys(), texts))
        try:
            return function(*args[:skip], *given, **keywords)
        except GazerigError as error:
            error.call = error.call or Call(tuple(call.parameters), texts)
            raise
        finally:
            current_call.reset(token)

    return checking


class _Parameters:
    def __init__(self, function: Callable[..., Any], title: str, module: str, skip: int) -> None:
        self._title, self._module = title, module
        listed = list(inspect.signature(function).parameters.values())[skip:]
        self._rest = {
            each.kind: each for each in listed if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }
        self.named = {each.name: each for each in listed if each.kind not in self._rest}
        self._positional = [name for name, each in self.named.items() if each.kind != each.KEYWORD_ONLY]
        self._required = [name for name, each in self.named.items() if each.default is each.empty]
        self._hints: dict[str, Any] = {}

    def checked(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The arguments in the types that are annotated."""
        placed = dict(zip(self._positional, args, strict=False))
        if len(args) > len(placed) and inspect.Parameter.VAR_POSITIONAL not in self._rest:
            raise ArgumentError(
                f"{self._title} takes {', '.join(f'`{name}`' for name in placed) or 'nothing'} by position, and was "
                f"given {len(args)} values. Give the others by name."
            )
        for name in keywords:
            if name in placed:
                raise ArgumentError(f"{self._title} was given `{name}` twice, by position and by name.")
            if name not in self.named and inspect.Parameter.VAR_KEYWORD not in self._rest:
                near = get_close_matches(name, self.named, 1)
                hint = f"Did you mean `{near[0]}`?" if near else f"It has {', '.join(self.named) or 'none'}."
                raise ArgumentError(f"{self._title} has no argument `{name}`. {hint}")
        for name in self._required:
            if name not in placed and name not in keywords:
                takes = _in_words(self._hint(name))
                raise ArgumentError(f"{self._title} needs `{name}`{takes and f', which takes {takes}'}.")
        given = [self._value(name, value) for name, value in placed.items()]
        return [*given, *args[len(placed) :]], {
            name: self._value(name, value) for name, value in keywords.items()
        }

    def _value(self, name: str, value: Any) -> Any:
        hint = self._hint(name)
        default = self.named[name].default if name in self.named else ...
        if type(value) is hint or value is default:
            return value
        if (
            value is None
            and isinstance(default, str | tuple)
            and not default
            and NoneType not in _choices(hint)
        ):
            return default
        if name in _IDS and isinstance(value, numbers.Integral) and str in _choices(hint):
            return value if int in _choices(hint) else str(value)
        try:
            return _fitted(value, hint)
        except _Unfit as unfit:
            (wrong,) = unfit.args
            is_short = isinstance(wrong, str | numbers.Number | tuple | list | dict | None)
            shown = reprlib.repr(wrong) if is_short else f"an object of the class {type(wrong).__name__}"
            if inspect.isclass(wrong):
                shown = f"the class {wrong.__name__} itself"
            raise ArgumentError(
                f"`{name}` of {self._title} takes {_in_words(hint)}, "
                f"but {'is' if wrong is value else 'holds'} {shown}."
            ) from None

    def _hint(self, name: str) -> Any:
        if name not in self._hints:
            hint = self.named.get(name, self._rest.get(inspect.Parameter.VAR_KEYWORD)).annotation  # type: ignore[union-attr]
            holder = types.SimpleNamespace(__annotations__={name: hint})
            try:
                hint = typing.get_type_hints(holder, vars(sys.modules[self._module]))[name]
            except NameError:  # imported only for type checkers, since it is slow to load
                hint = Any
            self._hints[name] = Any if hint is inspect.Parameter.empty else hint
        return self._hints[name]


def _choices(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (typing.Union, types.UnionType) else (hint,)


def _is_protocol(kind: type) -> bool:
    return getattr(kind, "_is_protocol", False)


def _is_array(kind: Any) -> bool:
    return getattr(kind, "__name__", "") == "ndarray"  # by name, so that numpy need not be loaded


def _fitted(value: Any, hint: Any) -> Any:
    """`value` if it fits. Otherwise the same thing in a type that does, such as an int for a numpy integer."""
    choices = _choices(hint)
    if any(_is_instance(value, choice) for choice in choices):
        return value
    unfit = _Unfit(value)
    for choice in choices:
        try:
            return _converted(value, get_origin(choice) or choice, get_args(choice))
        except _Unfit as error:
            unfit = unfit if error.args[0] is value else error
    raise unfit


def _is_instance(value: Any, hint: Any) -> bool:
    """False for containers, whose items must be looked at."""
    kind = get_origin(hint) or hint
    if kind is typing.Literal:
        return isinstance(value, abc.Hashable) and value in get_args(hint)
    if kind is Any or kind in _LISTS or kind in (abc.Mapping, dict) or not inspect.isclass(kind):
        return kind is Any or not inspect.isclass(kind)
    if _is_protocol(kind):
        members = (name for name in vars(kind) if name == "__call__" or not name.startswith("_"))
        return all(hasattr(value, name) for name in members) and value is not None
    return isinstance(value, (int, float) if kind is float else kind)


def _converted(value: Any, kind: Any, inner: tuple[Any, ...]) -> Any:
    number = value.item() if getattr(value, "shape", None) == () else value  # numpy's scalars
    if kind is bool and isinstance(number, int | None):
        return bool(number)
    if kind is int and isinstance(number, numbers.Real) and number % 1 == 0:
        return int(typing.cast(float, number))
    if kind is float and isinstance(number, numbers.Real):
        return float(number)
    if kind in (str, Path) and isinstance(value, str | os.PathLike):
        return kind(os.fspath(value))
    if kind in (abc.Mapping, dict) and isinstance(value, abc.Mapping):
        keys, values = inner or (Any, Any)
        fitted = {_fitted(key, keys): _fitted(item, values) for key, item in value.items()}
        return value if _are_same([*fitted, *fitted.values()], [*value, *value.values()]) else fitted
    if hasattr(kind, "_fields") and type(value) in (tuple, list) and len(value) == len(kind._fields):
        return kind(*value)  # a named tuple, such as `Box`
    if kind in _LISTS:
        return _listed(value, kind, inner)
    if _is_array(kind) and isinstance(value, abc.Collection) and not isinstance(value, str):
        return sys.modules["numpy"].asarray(value)
    raise _Unfit(value)


def _listed(value: Any, kind: Any, inner: tuple[Any, ...]) -> Any:
    """Any iterable serves as a list, and one item alone as a list of one."""
    hint = inner[0] if inner else Any
    if value is None:
        raise _Unfit(value)
    if isinstance(value, abc.Mapping) and hint is Any:
        return value
    is_one = isinstance(value, str | bytes | abc.Mapping | DataFrame) or not isinstance(value, abc.Iterable)
    items = [value] if is_one or (hint is not Any and _is_instance(value, hint)) else list(value)
    hints = inner if kind is tuple and inner and inner[-1] is not ... else [hint] * len(items)
    if len(hints) != len(items):
        raise _Unfit(value)
    fitted = list(map(_fitted, items, hints))
    if isinstance(value, list | tuple | abc.Set) and isinstance(value, kind) and _are_same(fitted, value):
        return value
    return fitted if inspect.isabstract(kind) else kind(fitted)


def _are_same(first: abc.Collection[Any], second: abc.Collection[Any]) -> bool:
    return list(map(id, first)) == list(map(id, second))


def _in_words(hint: Any) -> str:
    choices = _choices(hint)
    if str in choices and any((get_origin(choice) or choice) in (Path, os.PathLike) for choice in choices):
        choices = tuple(choice for choice in choices if choice is not str)
    words = list(dict.fromkeys(word for choice in choices for word in _names(choice, choices) if word))
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _names(hint: Any, beside: tuple[Any, ...]) -> list[str]:
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind is typing.Literal:
        return list(map(repr, inner))
    if _is_array(kind):
        return ["an array"]
    if kind in _WORDS or kind is Any:
        return [_WORDS.get(kind, "")]
    if kind is tuple and inner and inner[-1] is not ...:
        return [f"{len(inner)} values"]
    if kind in (*_LISTS, abc.Mapping, dict):
        item = _in_words(inner[0 if kind in _LISTS else 1]) if inner else ""
        if kind in _LISTS and len(_choices(inner[0] if inner else Any)) > 1 and len(beside) > 2:
            return ["a list of those"]
        return [("a list" if kind in _LISTS else "a dict") + (item and f" (each {item})")]
    public = sys.modules["gazerig"].__all__
    kinds = [kind, *(child for child in type.__subclasses__(kind) if child.__name__ in public)]
    return [f"a {'gazerig.' * (each.__name__ in public)}{each.__name__}" for each in kinds]
