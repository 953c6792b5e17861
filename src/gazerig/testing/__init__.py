"""Tools for testing gaze software with no hardware. docs/how-to/testing.md is the guide.

pytest imports this package in every run, so each name in `__init__.pyi` is imported when it is first used.
"""

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    loaded = _load(name)
    from gazerig.core.arguments import guarded

    public = globals()[name] = guarded(loaded)
    return public
