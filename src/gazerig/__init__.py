"""A testbed for eye tracking in reading and search.

The public names are listed in `__init__.pyi`, and each is imported when it is first used.

PYTEST_DONT_REWRITE: pytest would otherwise warn when gazerig, which has a plug-in for it, is imported first.
"""

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    loaded = _load(name)
    from gazerig.core.arguments import guarded

    public = globals()[name] = guarded(loaded)
    return public
