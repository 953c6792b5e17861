"""Documents every public name of a module, in the place of a page's `<!-- names of MODULE -->`.

Names are grouped by the package that `__init__.pyi` takes them from.
"""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel
from sphinx.application import Sphinx
from sphinx.ext.napoleon import Config, NumpyDocstring

_MARK = re.compile(r"<!-- names of ([\w.]+) -->")
_HEADINGS = {
    "Record": ("programs.experiment", "programs.web_browsing", "recorder", "studies.demo"),
    "Describe an experiment": ("presenter",),
    "Open, measure and export data": ("analysis", "storage", "gaze"),
    "Reports and figures": ("reporting",),
    "Trackers": ("backends", "drivers", "core.tracker", "core.address", "core.viewport", "core.clock"),
    "Simulate": ("generation", "simulator", "studies.power", "core.scene"),
    "Models": ("proactive", "studies", "live", "core.live"),
    "Search text and pictures": ("programs", "retrieval"),
    "Screens, samples, pages and errors": ("core",),
}
_OTHERS_CLASSES = "BaseModel, BaseException, tuple, dict"
_STYLE = Config(napoleon_use_ivar=True, napoleon_use_param=False, napoleon_use_rtype=False)


def _heading(origin: str) -> str:
    fits = {part: title for title, parts in _HEADINGS.items() for part in parts if origin.startswith(part)}
    return fits[max(fits, key=len)]


def _groups(module: ModuleType) -> dict[str, list[str]]:
    if module.__name__ != "gazerig":
        return {"": list(getattr(module, "__all__", None) or _own_functions(module))}
    stub = Path(inspect.getfile(module)).with_suffix(".pyi").read_text(encoding="utf-8")
    origins = {name: origin for origin, name in re.findall(r"^from \.(\S+) import (\w+)", stub, re.M)}
    return {
        title: [name for name in module.__all__ if _heading(origins[name]) == title] for title in _HEADINGS
    }


def _own_functions(module: ModuleType) -> list[str]:
    functions = inspect.getmembers(module, inspect.isfunction)
    return [name for name, each in functions if name[0] != "_" and each.__module__ == module.__name__]


def _is_public_class_method(name: str, member: Any) -> bool:
    return isinstance(member, classmethod) and not name.startswith(("_", "model_"))


def _entry(module: ModuleType, name: str) -> str:
    public, path = getattr(module, name), f"{module.__name__}.{name}"
    if inspect.isfunction(public):
        return f".. autofunction:: {path}"
    if inspect.isclass(public) and issubclass(public, BaseModel):  # settings, whose fields are parameters
        makers = [key for key, each in vars(public).items() if _is_public_class_method(key, each)]
        return f".. autoclass:: {path}" + (f"\n   :members: {', '.join(makers)}" if makers else "")
    if inspect.isclass(public) and public.__module__.startswith("gazerig"):
        return f".. autoclass:: {path}\n   :members:\n   :inherited-members: {_OTHERS_CLASSES}"
    return f".. py:data:: {path}\n\n   The type ``{re.sub(r'[a-z.]+[.]', '', repr(public))}``."


def _reference(module: ModuleType) -> Iterator[str]:
    for title, names in _groups(module).items():
        names.sort(key=lambda name: (name[0].isupper(), name))
        if title:
            yield f"## {title}"
        yield " · ".join(f"{{py:obj}}`~{module.__name__}.{name}`" for name in names)
        yield "```{eval-rst}\n" + "\n\n".join(_entry(module, name) for name in names) + "\n```"


def _fill(app: Sphinx, name: str, source: list[str]) -> None:
    source[0] = _MARK.sub(lambda mark: "\n\n".join(_reference(import_module(mark[1]))), source[0])


def _convert_docstring(
    app: Sphinx, kind: str, name: str, public: Any, options: Any, lines: list[str]
) -> None:
    # Told that it has a property, napoleon would take the words before a colon for its type.
    converted = NumpyDocstring(lines, _STYLE, what="function", name=name).lines()
    lines[:] = [re.sub(r"\b(docs/[\w/-]+)\.md", r":doc:`/\1`", line) for line in converted]


def _shorten_defaults(
    app: Sphinx, kind: str, name: str, public: Any, options: Any, signature: str | None, returned: str | None
) -> tuple[str, str | None] | None:
    """A default such as `<function quietly>` or `<factory>` tells a reader nothing."""
    return (re.sub(r"=<[^<>]*>", "=...", signature), returned) if signature else None


def _skips(app: Sphinx, kind: str, name: str, member: Any, skip: bool, options: Any) -> bool | None:
    """Keeps a public method whose name says all, and which so has no docstring."""
    function = member.fget if isinstance(member, property) else member
    is_ours = inspect.isfunction(function) and function.__module__.startswith("gazerig")
    return False if is_ours and not name.startswith("_") else None


def setup(app: Sphinx) -> None:
    app.connect("source-read", _fill)
    app.connect("autodoc-process-docstring", _convert_docstring)
    app.connect("autodoc-process-signature", _shorten_defaults)
    app.connect("autodoc-skip-member", _skips)
