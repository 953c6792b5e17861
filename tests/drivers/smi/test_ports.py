"""Real ports in real time. Every port that is spoken to here is one that the test itself has opened."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
import serial

import gazerig
from gazerig.backends.smi import SmiBackend
from gazerig.core.clock import SystemClock
from gazerig.core.errors import TrackerError
from gazerig.drivers.links import BREAK
from gazerig.drivers.smi.links import SerialLink, UdpLink
from gazerig.testing.contract import TrackerContract, collect

pytestmark = pytest.mark.slow
needs_pty = pytest.mark.skipif(sys.platform == "win32", reason="needs pseudo-terminals")
needs_more_loopback = pytest.mark.skipif(sys.platform != "linux", reason="needs 127.0.0.2")


@pytest.fixture(scope="module", params=[pytest.param("pty", marks=needs_pty), "udp"])
def address(request, served):
    with served(udp=request.param == "udp", device="ideal", rate_hz=160) as name:
        yield f"smi+udp://127.0.0.1:{name}" if request.param == "udp" else f"smi:{name}"


class TestOnPorts(TrackerContract):
    delay_s = 0.05

    @pytest.fixture
    def clock(self):
        return SystemClock()

    @pytest.fixture
    def tracker(self, address, clock):
        with gazerig.open_tracker(address, clock=clock) as tracker:
            assert tracker.info.simulated
            yield tracker


@pytest.fixture
def udp_socket():
    with ExitStack() as stack:

        def bound(host="127.0.0.1"):
            own = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
            own.bind((host, 0))
            own.settimeout(5)
            return own

        yield bound


def eventually(condition):
    end_s = time.monotonic() + 10
    while not (result := condition()):
        assert time.monotonic() < end_s
        time.sleep(0.005)
    return result


@needs_pty
def test_a_plain_pyserial_client_reopens_the_port_and_calibrates(served):
    with served() as path:
        with serial.Serial(path, timeout=5) as port:
            port.write(b"ET_PNG\t\n")
            assert port.readline() == b"ET_PNG\r\n"
        with serial.Serial(path, 115_200, timeout=5) as port:
            port.write(b"ET_CAL 2 \n\0ET_ACC\n")
            assert port.read_until(b"ET_CHG 2\r\n").endswith(b"ET_ACC\r\nET_CHG 2\r\n")
            port.write(b"ET_ACC\n")  # It is accepted only once the participant has looked into the corner.
            assert port.read_until(b"ET_FIN\r\n") == b"ET_ACC\r\nET_FIN\r\n"


def test_udp_answers_both_the_sender_and_the_fixed_port_but_our_driver_alone(served, udp_socket):
    sender, listener = udp_socket(), udp_socket()
    with served(udp=True, reply_port=listener.getsockname()[1]) as port:
        gazerig.open_tracker(f"smi+udp://127.0.0.1:{port}").close()
        sender.sendto(b"ET_SRT", ("127.0.0.1", int(port)))
        assert sender.recv(99) == listener.recv(99) == b"ET_SRT 120\n"


@needs_more_loopback
def test_udp_listens_on_one_interface_and_hears_only_its_tracker(udp_socket):
    tracker, stranger = udp_socket("127.0.0.2"), udp_socket("127.0.0.3")
    with closing(UdpLink(*tracker.getsockname(), 0, SystemClock())) as link:
        assert link.local_address[0] == "127.0.0.1"
        stranger.sendto(b"ET_BRK\n", link.local_address)
        tracker.sendto(b"ET_PNG", link.local_address)
        assert [piece.data for piece in eventually(link.receive)] == [b"ET_PNG\n"]


def test_a_full_queue_keeps_the_latest_and_counts_the_rest(udp_socket):
    tracker = udp_socket()
    with closing(UdpLink(*tracker.getsockname(), 0, SystemClock(), capacity=2)) as link:
        for number in range(5):
            tracker.sendto(b"%d\n" % number, link.local_address)
        eventually(lambda: link.overflowed == 3)
        assert [piece.data for piece in link.receive()] == [BREAK, b"3\n", b"4\n"]


def test_a_taken_port_is_an_error_with_its_remedy(udp_socket):
    tracker_port, taken = udp_socket().getsockname()[1], udp_socket().getsockname()[1]
    with pytest.raises(TrackerError, match=r"Cannot listen .*\?listen=N"):
        gazerig.open_tracker(f"smi+udp://127.0.0.1:{tracker_port}?listen={taken}")


def test_an_absent_port_is_an_error_with_its_remedy(tmp_path):
    with pytest.raises(TrackerError, match=r"Cannot open the serial port .* `gazerig trackers`"):
        gazerig.open_tracker(f"smi:{tmp_path / 'none'}")


def test_takes_a_pyserial_url():
    with closing(SerialLink("loop://", 9600, SystemClock())) as link:
        link.send(b"ET_PNG\n", 0)
        assert eventually(link.receive)[0].data == b"ET_PNG\n"


@needs_pty
def test_comes_back_when_the_port_does(served, tmp_path):
    port, clock = tmp_path / "adapter", SystemClock()
    with ExitStack() as stack:
        with served() as first:
            port.symlink_to(first)
            tracker = stack.enter_context(gazerig.open_tracker(f"smi:{port}", clock=clock))
            tracker.start()
            last_us = tracker.read().t_us[-1]
            port.unlink()  # The terminal's name may go to another program once it is closed.
        while not tracker.trouble:
            last_us = max([last_us, *collect(tracker, clock, 0.02).t_us])
        assert "has gone" in tracker.trouble
        with served() as second:
            port.symlink_to(second)
            first_us = eventually(lambda: tracker.read().t_us.tolist())[0]
            assert tracker.trouble is None
            assert tracker.dropped == pytest.approx((first_us - last_us) * 120e-6 - 1, abs=3)
            port.unlink()
            tracker.close()


def test_discovery_lists_ports_and_opens_none(monkeypatch):
    monkeypatch.setattr(
        "serial.tools.list_ports.comports",
        lambda: [SimpleNamespace(device="COM9", description="USB adapter")],
    )
    monkeypatch.delattr("serial.serial_for_url")
    assert [(address, "USB adapter" in text) for address, text in SmiBackend.discover()] == [
        ("smi:COM9", True)
    ]


def test_the_command_prints_its_port_first_and_serves_until_it_is_stopped():
    command = [
        sys.executable,
        "-m",
        "gazerig",
        "emulate",
        "smi",
        "--udp",
        "--reply-port",
        "0",
        "--rate",
        "200",
    ]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True) as server:
        try:
            with gazerig.open_tracker(f"smi+udp://127.0.0.1:{int(server.stdout.readline())}") as tracker:
                assert tracker.info.rate_hz == 200
        finally:
            server.terminate()
