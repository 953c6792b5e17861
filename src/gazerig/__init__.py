"""A testbed for eye tracking in reading and search.

The public names are listed in `__init__.pyi`, and each is imported when it is first used.

PYTEST_DONT_REWRITE: pytest would otherwise warn when gazerig, which has a plug-in for it, is imported first.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
