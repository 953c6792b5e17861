"""Writes the reference of the commands from the Typer app, in the place of a page's `<!-- commands -->`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import typer
from sphinx.application import Sphinx

import gazerig
from gazerig.cli.main import app as command_line

_MARK = "<!-- commands -->"


def _prose(text: str | None) -> str:
    """Help is plain text, apart from its code spans."""
    parts = " ".join((text or "").split()).split("`")
    parts[::2] = [re.sub(r"([*_<\[])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts).replace("|", r"\|")


def _form(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {value}"


def _default(parameter: Any) -> str:
    if parameter.required:
        return "Required"
    if isinstance(parameter.show_default, str):
        return _prose(parameter.show_default)
    value = parameter.default
    return "" if value is None or isinstance(value, bool) or value in ("", [], ()) else f"`{value}`"


def _usage(name: str, parameters: list[Any]) -> str:
    arguments = [each for each in parameters if each.param_type_name == "argument"]
    needed = [each for each in parameters if each.required and each not in arguments]
    forms = [_form(each) if each.required else f"[{_form(each)}]" for each in arguments + needed]
    return " ".join(["gazerig", name, *forms, "[OPTIONS]"])


def _section(name: str, command: Any) -> Iterator[str]:
    parameters = [each for each in command.params if not each.hidden]
    yield f"\n### gazerig {name}\n\n{_prose(command.help)}"
    python_name = re.sub("[ -]", "_", name)
    if python_name in gazerig.__all__:
        yield f"In Python it is {{py:func}}`gazerig.{python_name}`."
    yield f"\n```text\n{_usage(name, parameters)}\n```"
    panels = defaultdict(list)
    for parameter in sorted(parameters, key=lambda each: each.param_type_name != "argument"):
        panels[parameter.rich_help_panel or "Argument or option"].append(parameter)
    for panel, members in panels.items():
        yield f"\n| {panel} | Default | Meaning |\n|---|---|---|"
        for each in members:
            form = _form(each).replace("|", r"\|")
            yield f"| `{form}` | {_default(each)} | {_prose(each.help)} |"


def _reference() -> Iterator[str]:
    panels: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, command in typer.main.get_command(command_line).commands.items():
        inner = {f"{name} {word}": each for word, each in getattr(command, "commands", {}).items()}
        panels[command.rich_help_panel].update(inner or {name: command})
    yield "| Command | Does |\n|---|---|"
    for commands in panels.values():
        for name, command in commands.items():
            yield f"| [`{name}`](#gazerig-{name.replace(' ', '-')}) | {_prose(command.help)} |"
    for panel, commands in panels.items():
        yield f"\n## {panel}"
        for name, command in commands.items():
            yield from _section(name, command)


def _fill(app: Sphinx, name: str, source: list[str]) -> None:
    if _MARK in source[0]:
        source[0] = source[0].replace(_MARK, "\n".join(_reference()))


def setup(app: Sphinx) -> None:
    app.connect("source-read", _fill)
