"""No test here reaches a Host: `pylink` is absent, or is a module of the test's own."""

import socket
import subprocess
from types import SimpleNamespace

import psutil
import pytest

import gazerig
from gazerig.backends.eyelink import EyeLinkBackend
from gazerig.core.address import Address
from gazerig.drivers.eyelink.helper import EMULATED_ONLY


@pytest.fixture
def telltale(tmp_path, monkeypatch):
    """A `pylink` that notes each address that it is given, and then claims to be in dummy mode."""
    (tmp_path / "pylink.py").write_text(
        "__version__ = '0'\n"
        "class EyeLink:\n"
        "    def __init__(self, *address):\n"
        f"        open({str(tmp_path / 'opened')!r}, 'a').write(repr(address))\n"
        "    def isConnected(self):\n"
        "        return -1\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / "opened"


def test_the_guard_keeps_tests_from_any_host(telltale):
    with pytest.raises(gazerig.TrackerError, match=EMULATED_ONLY):
        gazerig.open_tracker("eyelink:127.0.0.1")
    assert not telltale.exists()


def test_dummy_mode_is_never_taken_for_a_tracker(telltale, monkeypatch):
    monkeypatch.delenv(EMULATED_ONLY)
    with pytest.raises(gazerig.TrackerError, match=r"127\.0\.0\.1 is not connected"):
        gazerig.open_tracker("eyelink:127.0.0.1")
    assert telltale.read_text() == "('127.0.0.1',)"


def test_without_the_package_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr("gazerig.backends.eyelink.find_spec", lambda name: None)
    with pytest.raises(gazerig.TrackerError, match="pip install sr-research-pylink"):
        gazerig.open_tracker("eyelink:127.0.0.1")


def test_a_host_that_does_not_answer_is_an_error(clock):
    with pytest.raises(gazerig.TrackerError, match=r"does not answer.*100\.1\.1\.2"):
        gazerig.open_tracker("emulated:eyelink?faults=unplug@0+9", clock=clock)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("eyelink:None", "no address"),
        ("eyelink?eyes=3", "both, left or right"),
        ("eyelink?dummy=1", "no option"),
    ],
)
def test_a_wrong_address_is_refused_before_anything_is_opened(address, message):
    with pytest.raises(gazerig.InputError, match=message):
        EyeLinkBackend(Address.parse(address))


@pytest.mark.parametrize(
    ("address", "is_up", "found"),
    [("100.1.1.2", True, ["eyelink"]), ("100.1.1.2", False, []), ("100.1.10.2", True, [])],
)
def test_discovery_looks_only_at_this_computers_cards(monkeypatch, address, is_up, found):
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"eth1": [SimpleNamespace(address=address)]})
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {"eth1": SimpleNamespace(isup=is_up)})
    monkeypatch.delattr(socket, "socket")
    monkeypatch.delattr(subprocess, "Popen")
    assert [address for address, _ in EyeLinkBackend.discover()] == found
