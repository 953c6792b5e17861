"""The pytest plug-in. Every test run loads it, so all that is slow is imported inside a fixture."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from gazerig.testing.tobii_imports import SDK_IMPORTS

if TYPE_CHECKING:
    from gazerig.testing import (
        EyeLinkEmulator,
        GazepointEmulator,
        LslEmulator,
        SimulatedTracker,
        SmiEmulator,
        TobiiEmulator,
        VirtualRig,
    )

pytest.register_assert_rewrite("gazerig.testing.contract")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests() -> None:
    SDK_IMPORTS.watch()  # already now, since a conftest.py may import the SDK


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "gazerig(seed, device, rate_hz, text, task, reader, screen, faults, virtual_time): sets up gazerig's fixtures",
    )


@pytest.fixture
def simulated_tracker(
    request: pytest.FixtureRequest, _gazerig_compiling_ahead: None
) -> Iterator["SimulatedTracker"]:
    """A started tracker on virtual time, with someone reading a page: `advance(seconds)`, then `read()`."""
    from gazerig.testing import SimulatedTracker

    with SimulatedTracker(**_options(request)) as tracker:
        yield tracker


@pytest.fixture
def virtual_rig(
    request: pytest.FixtureRequest, tmp_path: Path, _gazerig_compiling_ahead: None
) -> Iterator["VirtualRig"]:
    """A lab on virtual time: `present(experiment)` takes a simulated participant through it."""
    from gazerig.testing import VirtualRig

    with VirtualRig(tmp_path / "virtual_rig", **_options(request)) as rig:
        yield rig


@pytest.fixture
def smi_emulator(request: pytest.FixtureRequest, _gazerig_compiling_ahead: None) -> Iterator["SmiEmulator"]:
    """An emulated iView X, for your own client or gazerig's driver, on a port or in memory."""
    from gazerig.testing import SmiEmulator

    with SmiEmulator(**_options(request)) as emulator, emulator.hosting_program():
        yield emulator


@pytest.fixture
def tobii_emulator(
    request: pytest.FixtureRequest, _gazerig_compiling_ahead: None
) -> Iterator["TobiiEmulator"]:
    """Makes `tobii_research` find one emulated tracker, and keeps it from any real one."""
    from gazerig.testing import TobiiEmulator

    with TobiiEmulator(**_options(request)) as emulator:
        yield emulator


@pytest.fixture
def eyelink_emulator(
    request: pytest.FixtureRequest, _gazerig_compiling_ahead: None
) -> Iterator["EyeLinkEmulator"]:
    """An emulated EyeLink Host, for your own `pylink` calls or gazerig's driver."""
    from gazerig.testing import EyeLinkEmulator

    with EyeLinkEmulator(**_options(request)) as emulator, emulator.hosting_program():
        yield emulator


@pytest.fixture
def gazepoint_emulator(
    request: pytest.FixtureRequest, _gazerig_compiling_ahead: None
) -> Iterator["GazepointEmulator"]:
    """An emulated Gazepoint Control, for your own client or gazerig's driver, on a port or in memory."""
    from gazerig.testing import GazepointEmulator

    with GazepointEmulator(**_options(request)) as emulator, emulator.hosting_program():
        yield emulator


@pytest.fixture
def lsl_emulator(request: pytest.FixtureRequest, _gazerig_compiling_ahead: None) -> Iterator["LslEmulator"]:
    """Makes `pylsl` find one emulated gaze stream, and keeps it off the network."""
    from gazerig.testing import LslEmulator

    with LslEmulator(**_options(request)) as emulator, emulator.hosting_program():
        yield emulator


@pytest.fixture(scope="session")
def _gazerig_compiling_ahead() -> Iterator[None]:
    from gazerig.core.second_core import compiling_ahead
    from gazerig.simulator.reader.word_control import run_race

    if "PYTEST_XDIST_WORKER" in os.environ:  # the other cores are taken
        yield
        return
    with compiling_ahead("gazerig.testing.warm_up", unless_cached=run_race):
        yield


def _options(request: pytest.FixtureRequest) -> dict[str, Any]:
    """Those of every `gazerig` marker. The one nearest to the test wins."""
    from gazerig.core.errors import InputError
    from gazerig.testing.scenario import Scenario

    options: dict[str, Any] = {}
    for marker in request.node.iter_markers("gazerig"):
        if marker.args:
            pytest.fail("Name each option, as in @pytest.mark.gazerig(seed=1).", pytrace=False)
        options = {**marker.kwargs, **options}
    if unknown := sorted(options.keys() - (known := Scenario.__dataclass_fields__)):
        pytest.fail(
            f"The marker gazerig has no option {unknown[0]!r}. It has {', '.join(known)}.", pytrace=False
        )
    try:
        Scenario(**options)
    except InputError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    return options
