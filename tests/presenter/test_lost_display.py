"""A run whose display goes away. The window is SDL's unseen one, on virtual time, with SDL's own events."""

import polars as pl
import pygame
import pytest
from pygame._sdl2 import sdl2

import gazerig
from gazerig import Block, Experiment, Stimulus, VirtualClock
from gazerig.backends.backend import TrackerBackend
from gazerig.core.scene import Scene
from gazerig.drivers.mouse import MouseTracker
from gazerig.presenter import renderer, window
from gazerig.presenter.frame import Frame
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.maintenance import LiveMaintenance
from gazerig.presenter.plan import make_plan
from gazerig.presenter.rig import DisplayLost, Rig
from gazerig.presenter.settings import Display
from gazerig.presenter.stage import Stage
from gazerig.presenter.stimuli import Stimuli
from gazerig.presenter.trial_loop import TrialLoop
from gazerig.storage.log import Log
from gazerig.storage.table_sink import Shard, TableSink

SIZE_PX = (480, 320)
TIMED = Block(stimuli=[Stimulus(text="A short text.")], cross_ms=200, duration_ms=1000)


class Computer(VirtualClock):
    """A clock that does things to the display at set times. Flips take 10 ms."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.timetable, self.is_locked, self.card_works, self.renderers = [], False, True, 0
        self.picture = None  # of the first flip after it is cleared
        computer = self

        class Renderer(renderer.Renderer):
            def __init__(self, sdl_window, **options):
                computer.check_card()
                super().__init__(sdl_window, **options | {"vsync": False})
                computer.window, computer.renderers = sdl_window, computer.renderers + 1

            def present(self):
                computer.check_card()
                computer.picture = computer.picture or pygame.image.tobytes(self.to_surface(), "RGB")
                computer.advance(0.01)

        monkeypatch.setattr(renderer, "Renderer", Renderer)
        monkeypatch.setattr(window, "is_screen_locked", lambda: self.is_locked)
        monkeypatch.setattr(window, "_INPUT_POLL_US", 10_000)

    def now_us(self):
        """Like a real clock, it never reads the same twice."""
        self._now_us += 1
        return self._now_us

    def check_card(self):
        if not self.card_works:
            raise sdl2.error("DEVICELOST")

    def sleep_until(self, t_us):
        assert t_us < 200e6, "the run is waiting for something that never comes"
        super().sleep_until(t_us)
        while self.timetable and self.timetable[0][0] * 1000 <= self.now_us():
            getattr(self, self.timetable.pop(0)[1])()

    def post(self, kind, **values):
        pygame.event.post(pygame.Event(kind, {"window": self.window} | values))

    def minimise(self):
        self.post(pygame.WINDOWMINIMIZED)

    def restore(self):
        self.post(pygame.WINDOWRESTORED)

    def minimise_another_window(self):
        self.post(pygame.WINDOWMINIMIZED, window=None)

    def reset_card(self):
        self.post(pygame.RENDER_DEVICE_RESET)

    def lock(self):
        self.is_locked = True

    def unlock(self):
        self.is_locked = False

    def break_card(self):
        self.card_works = False

    def mend_card(self):
        self.card_works = True

    def press_space(self):
        self.post(pygame.KEYDOWN, key=pygame.K_SPACE, scancode=pygame.KSCAN_SPACE)

    def press_escape(self):
        self.post(pygame.KEYDOWN, key=pygame.K_ESCAPE, scancode=pygame.KSCAN_ESCAPE)


@pytest.fixture
def computer(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    return Computer(monkeypatch)


@pytest.fixture
def opened(computer):
    with window.Window(Display(size_px=SIZE_PX, fullscreen=False), "test", "white", computer) as opened:
        yield opened


@pytest.fixture
def run(computer, opened, tmp_path):
    def run(block, timetable):
        """Times are in ms from the start of the run."""
        start_us, experiment = computer.now_us(), Experiment(steps=[block])
        computer.timetable = [(start_us / 1000 + ms, action) for ms, action in timetable]
        plan = make_plan(Stimuli(experiment, [], SIZE_PX), "p", 0)
        sink = TableSink(shard := Shard(tmp_path, "part"), "p")
        rig = Rig(computer, MouseTracker(lambda: (5, 6), computer, rate_hz=1000), opened, opened, 10_000)
        maintenance = LiveMaintenance(experiment, SIZE_PX, gazerig.Screen(*SIZE_PX), start_us)
        ended = TrialLoop(plan, Stage(rig, Log(sink), plan.paused, maintenance)).run()
        tables = sink.close().tables
        shard.close()
        return tables | {"ended": ended, "samples": pl.read_parquet(tmp_path / "samples")}

    return run


def test_the_page_keys_have_the_names_by_which_programs_and_an_eyelinks_camera_know_them(computer, opened):
    computer.post(pygame.KEYDOWN, key=pygame.K_PAGEUP, scancode=pygame.KSCAN_PAGEUP)
    computer.post(pygame.KEYDOWN, key=pygame.K_PAGEDOWN, scancode=pygame.KSCAN_PAGEDOWN)
    assert [event.value for event in opened.discard()] == ["page up", "page down"]


def display_events(events):
    return events.filter(pl.col("kind").str.starts_with("display_")).select("kind", "value").rows()


def lengths_ms(screens, kind):
    return screens.filter(kind=kind).select((pl.col("end_us") - pl.col("start_us")) / 1000).to_series()


@pytest.mark.parametrize(
    ("lose", "mend", "reason"),
    [
        ("minimise", "restore", "the window is minimised or hidden"),
        ("lock", "unlock", "the computer is locked"),
    ],
)
def test_time_without_a_display_is_recorded_but_is_not_reading(run, lose, mend, reason):
    tables = run(TIMED, [(600, lose), (2000, "press_space"), (3600, mend)])
    screens, samples = tables["screens"], tables["samples"]
    assert screens["kind"].to_list() == ["target", "text", "pause", "text", "message"]
    assert lengths_ms(screens, "text")[0] == pytest.approx(400, abs=60)
    assert lengths_ms(screens, "text").sum() == pytest.approx(1000, abs=20)
    assert 2940 <= lengths_ms(screens, "pause").item() <= 3300
    assert len(samples.filter(trial="0")) == pytest.approx(1000, abs=20)
    assert samples["t_us"].diff().max() == 1000
    assert display_events(tables["events"]) == [
        ("display_lost", reason),
        ("display_awaited", None),
        ("display_restored", None),
    ]
    assert tables["events"].filter(kind="key").is_empty()


def test_a_stimulus_whose_flip_failed_has_no_onset_until_it_appears(run):
    tables = run(TIMED, [(100, "break_card"), (2000, "mend_card")])
    assert tables["screens"]["kind"].to_list() == ["target", "pause", "text", "message"]
    assert lengths_ms(tables["screens"], "text").item() == pytest.approx(1000, abs=10)
    assert tables["trials"]["start_us"].item() - tables["screens"]["start_us"][0] > 1_990_000
    assert display_events(tables["events"])[0] == ("display_lost", "the graphics card failed: DEVICELOST")


def test_the_run_waits_for_the_last_of_two_causes(run):
    timetable = [(600, "lock"), (900, "minimise"), (1200, "unlock"), (3600, "restore")]
    assert lengths_ms(run(TIMED, timetable)["screens"], "pause").item() >= 2940


def test_the_operator_can_stop_a_run_that_has_no_display(run):
    tables = run(TIMED, [(600, "minimise"), (900, "press_escape")])
    assert (tables["ended"], tables["trials"]["complete"].item()) == ("escape", False)


def test_the_operator_may_minimise_their_own_window(run):
    assert display_events(run(TIMED, [(600, "minimise_another_window")])["events"]) == []


def test_after_a_reset_a_new_renderer_shows_the_same_picture(computer, opened):
    plan = make_plan(Stimuli(Experiment(steps=[TIMED]), [], SIZE_PX), "p", 0)
    computer.picture = None
    opened.show(plan.finished)
    before, renderers = computer.picture, computer.renderers
    opened.prepare(plan.paused)
    computer.reset_card()
    computer.picture = None
    events = opened.wait(10**7) + opened.wait(10**7)
    assert [event.kind for event in events] == ["display_lost", "display_restored"]
    assert (computer.picture, computer.renderers) == (before, renderers + 1)
    assert len(set(before)) > 1


def test_a_reset_that_comes_with_a_flip_fails_that_flip(computer, opened):
    computer.timetable = [(computer.now_us() / 1000 + 1, "reset_card")]
    with pytest.raises(DisplayLost):
        opened.show(Frame(Scene("blank"), Typesetter(gazerig.Style(), SIZE_PX)))


@pytest.mark.slow
def test_a_calibration_is_begun_again_and_the_whole_run_replays(computer, monkeypatch, tmp_path):
    mishaps = {
        "calibration": [(2500, "minimise"), (4000, "restore")],
        "calibration_result": [(50, "lock"), (5000, "unlock")],
        "target": [(50, "break_card"), (2000, "mend_card")],
        "text": [(300, "minimise"), (1500, "restore")],
    }
    show = window.Window.show

    def show_and_meddle(self, frame):
        onset_us = show(self, frame)
        computer.timetable += [(onset_us / 1000 + ms, what) for ms, what in mishaps.pop(frame.scene.kind, [])]
        return onset_us

    experiment = Experiment(steps=[TIMED], display=Display(size_px=(960, 540), fullscreen=False))
    with monkeypatch.context() as patch:
        patch.setattr(window.Window, "show", show_and_meddle)
        patch.setattr(TrackerBackend, "open_clock", lambda *arguments, virtual: computer)
        data = gazerig.present(experiment, tracker="sim?rate=60", participant="p1", out=tmp_path / "run")
    kinds = data.table("screens")["kind"].rle().struct.field("value").to_list()
    assert kinds == [
        *("positioning", "calibration", "pause", "calibration_failed"),
        *("calibration", "validation", "calibration_result", "pause"),
        *("target", "pause", "text", "pause", "text", "message"),
    ]
    assert data.sources[0].manifest.segments[0].display["renderer"] == "software"

    again = gazerig.present(
        tracker=f"replay:{tmp_path / 'run'}", participant="p1", out=tmp_path / "again", headless=True
    )
    columns = ["kind", "trial", "start_us"]
    assert again.table("screens").select(columns).equals(data.table("screens").select(columns))
    assert gazerig.fixations(again).equals(gazerig.fixations(data))


def test_a_renderer_that_is_not_there_is_an_error(computer, monkeypatch):
    monkeypatch.setenv("SDL_RENDER_DRIVER", "glide")
    with pytest.raises(gazerig.InputError, match=r"SDL_RENDER_DRIVER is glide.*software"):
        window.Window(Display(fullscreen=False), "test", "white", computer)
    pygame.display.quit()
