import subprocess
import sys
import threading
import time

import pygame
import pytest

import gazerig
from gazerig.testing import SimulatedTracker, fixate, look_away, press


@pytest.fixture(autouse=True)
def events():
    was_open = pygame.display.get_init()
    pygame.display.init()
    pygame.event.clear()
    yield
    if not was_open:
        pygame.display.quit()


def test_every_wait_moves_the_fixtures_clock(simulated_tracker):
    clock = pygame.time.Clock()
    assert sum(clock.tick(50) for _ in range(50)) == pygame.time.get_ticks() == 1000
    assert (clock.get_fps(), clock.get_time()) == (50, 20)
    pygame.time.wait(500)
    pygame.time.delay(250)
    time.sleep(0.25)
    assert pygame.event.wait(1000).type == pygame.NOEVENT
    assert clock.tick(50) == 2000, "a late frame waits no more"
    assert len(simulated_tracker.read()) == pytest.approx(3 * 120, abs=2)


def test_keys_and_timers_come_in_order_at_their_times(simulated_tracker):
    simulated_tracker.script(fixate(5, 5, ms=300), press("a"), look_away(ms=400), press(pygame.K_LEFT))
    pygame.time.set_timer(pygame.USEREVENT, 300, loops=2)
    heard = [(pygame.event.wait(), simulated_tracker.clock.now_us()) for _ in range(7)]
    a_us, left_us = simulated_tracker.truth("keys")["t_us"]
    assert [(event.type, getattr(event, "key", None), t_us) for event, t_us in heard] == [
        (pygame.USEREVENT, None, 300_000),
        (pygame.KEYDOWN, pygame.K_a, a_us),
        (pygame.TEXTINPUT, None, a_us),
        (pygame.KEYUP, pygame.K_a, a_us + 80_000),
        (pygame.USEREVENT, None, 600_000),
        (pygame.KEYDOWN, pygame.K_LEFT, left_us),
        (pygame.KEYUP, pygame.K_LEFT, left_us + 80_000),
    ]
    assert (heard[1][0].unicode, heard[5][0].unicode) == ("a", "")


def test_a_loop_that_never_waits_still_gets_its_key(virtual_rig):
    seconds = virtual_rig.script(look_away(ms=20), press("space"))
    while not pygame.key.get_pressed()[pygame.K_SPACE]:
        pygame.event.pump()
    assert pygame.time.get_ticks() == pytest.approx(1000 * seconds, abs=2)


@pytest.mark.slow
def test_waiting_for_an_event_that_cannot_come_is_an_error(simulated_tracker):
    with pytest.raises(gazerig.InputError, match="no key is coming"):
        pygame.event.wait()


@pytest.mark.parametrize(("virtual_time", "gained_s"), [(None, 50), (True, 150)])
def test_wall_clocks_gain_what_is_slept_or_on_request_all_time(virtual_time, gained_s):
    with SimulatedTracker(virtual_time=virtual_time, rate_hz=10):
        before_s, before_ns = time.monotonic(), time.time_ns()
        time.sleep(50)
        pygame.time.wait(100_000)
        assert gained_s <= time.monotonic() - before_s < gained_s + 40
        assert gained_s <= (time.time_ns() - before_ns) / 1e9 < gained_s + 40


def test_libraries_other_threads_and_later_code_wait_in_real_time():
    real = time.sleep, pygame.time.Clock, pygame.event.get
    with SimulatedTracker() as tracker:
        kept_sleep = time.sleep
        subprocess.run([sys.executable, "-S", "-c", ""], timeout=60, check=True)
        (thread := threading.Thread(target=lambda: time.sleep(0.001))).start()
        thread.join()
    kept_sleep(0.001)
    with SimulatedTracker(virtual_time=False) as other:
        pygame.time.wait(1)
    assert tracker.clock.now_us() == other.clock.now_us() == 0
    assert (time.sleep, pygame.time.Clock, pygame.event.get) == real


@pytest.mark.parametrize("make", ["smi", "eyelink", "gazepoint"])
def test_an_emulator_serves_a_pygame_program_too(request, make):
    emulator = request.getfixturevalue(f"{make}_emulator")
    (tracker := emulator.open_tracker()).start()
    emulator.script(fixate(pygame.Rect(200, 150, 200, 100), ms=600), press("q"))
    assert pygame.event.wait(5000).key == pygame.K_q
    samples = tracker.read()
    assert [axis[-1] for axis in samples[~samples.lost].gaze_px()] == pytest.approx([300, 200], abs=80)


def test_what_a_program_keeps_as_it_is_imported_serves_every_test(tmp_path, monkeypatch):
    source = "import pygame\nfrom time import sleep\nclock = pygame.time.Clock()\n"
    source += "def frame():\n    clock.tick(10)\n    sleep(0.05)\n"
    for name in ("imported_before", "imported_within"):
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    import imported_before

    for _ in range(2):
        with SimulatedTracker() as tracker:
            import imported_within

            imported_before.frame()
            imported_within.frame()
        assert tracker.clock.now_us() == 200_000
    assert (imported_within.sleep, type(imported_before.clock)) == (time.sleep, pygame.time.Clock)
