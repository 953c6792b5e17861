"""Lets `import tobii_research` load the vendor's Python layer with a switchboard for its native module.

Imports are left alone until emulation is asked for, so a suite for real hardware is not affected. From then on the
native module cannot be imported in this process. Every test run loads this file: keep its imports light.
"""

import inspect
import linecache
import os
import sys
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TYPE_CHECKING, Any

from gazerig.core.errors import TrackerError

if TYPE_CHECKING:
    from gazerig.drivers.tobii.sdk import Sdk

Reply = Callable[[tuple[Any, ...]], None]
_PACKAGES = ("tobii_research", "tobiiresearch")
_NATIVE = "tobiiresearch.interop.python3.tobii_research_interop"
_EMULATED_ONLY = "GAZERIG_TOBII_EMULATED_ONLY"
_OK = 0


class SdkImports(Loader):
    """A finder for the SDK, and the loader of its native module.

    Attributes
    ----------
    answer : callable or None
        Takes the native calls, while an emulator is open.
    """

    def __init__(self) -> None:
        self.answer: Callable[[str, tuple[Any, ...], Reply], None] | None = None
        self._sdk: Sdk | None = None

    def watch(self) -> None:
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def take_over(self) -> "Sdk":
        """Serve every import of the SDK from now on.

        Raises
        ------
        TrackerError
            If there is no SDK, or it has been imported with its native module.
        """
        from gazerig.drivers.tobii.sdk import find_sdk

        if _NATIVE in sys.modules and getattr(sys.modules[_NATIVE], "__loader__", None) is not self:
            raise TrackerError(
                "tobii_research was imported with its native library before the emulator could replace that. "
                f"Set the environment variable {_EMULATED_ONLY}=1, and run tests of real hardware separately."
            )
        try:
            self._sdk = self._sdk or find_sdk(emulated=True)
        except TrackerError:
            raise TrackerError(
                "The Tobii emulator runs beneath the Tobii SDK, which is not installed. Read the SDK's licence "
                "(see docs/how-to/tobii.md), and run `gazerig setup tobii --emulation-only`."
            ) from None
        self.watch()
        return self._sdk

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in _PACKAGES and (self._sdk or _is_emulation_wanted()):
            try:
                return PathFinder.find_spec(name, [str(self.take_over().folder)])
            except TrackerError as error:
                raise ModuleNotFoundError(str(error), name=name) from None
        return ModuleSpec(name, self) if name == _NATIVE and self._sdk else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(startup=lambda: None, cleanup=lambda: None, call_function=self._call)

    def _call(self, name: str, arguments: tuple[Any, ...], reply: Reply) -> int:
        if self.answer:
            self.answer(name, arguments, reply)
        elif name == "get_sdk_version":
            reply((_OK, self.take_over().version))
        elif name in ("terminate", "unsubscribe_from"):
            reply((_OK,))
        else:
            raise TrackerError(
                f"The Tobii SDK was asked to {name} while no emulator is open. Make the call in a test that has the "
                "fixture tobii_emulator; run a script that works as it is imported with runpy.run_path there."
            )
        return _OK


def _is_emulation_wanted() -> bool:
    """A test module imports the SDK before its fixtures are known, so its text must tell."""
    importing = (frame.filename for frame in inspect.stack(context=0) if frame.function == "<module>")
    return bool(os.environ.get(_EMULATED_ONLY)) or any(
        "tobii_emulator" in line for path in importing for line in linecache.getlines(path)
    )


SDK_IMPORTS = SdkImports()
