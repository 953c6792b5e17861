import json

import numpy as np
import pytest

import gazerig
from gazerig import Block, Experiment, Stimulus
from gazerig.presenter.rig import HeadlessMonitor
from gazerig.simulator.participant import SimulatedParticipant

FRAME_US, POLL_US = 16_667, 8_000
TEXT = "Harbour seals rest on sandbanks at low tide, and slip back into the water when a boat comes near."


class Label(gazerig.GazeEvents):
    def enter(self, look):
        look.canvas.erase()
        look.canvas.note(str(look.t_us), look.area.box)


@pytest.fixture
def run(tmp_path):
    def present(*steps, out="p01", **options):
        experiment = Experiment(
            steps=steps or [Block(stimuli=[Stimulus(text=TEXT)])],
            display={"size_px": (800, 450)},
            calibration={"points": 0},
        )
        return gazerig.present(
            experiment,
            tracker="sim?device=ideal",
            participant="p01",
            out=tmp_path / out,
            headless=True,
            **options,
        )

    return present


@pytest.fixture
def changes_seen(monkeypatch):
    seen, see_change = [], SimulatedParticipant.see_change

    def spy(participant, scene, flip_us):
        see_change(participant, scene, flip_us)
        seen.append((participant.scene_since_us, participant.scene))

    monkeypatch.setattr(SimulatedParticipant, "see_change", spy)
    return seen


def notes(data):
    drawn = data.table("events").filter(kind="drawn", value="note")
    return [(t_us, json.loads(detail)["text"]) for t_us, detail in drawn["t_us", "detail"].rows()]


def test_on_virtual_time_a_drawing_appears_at_the_first_refresh_after_the_next_poll(run):
    flips_us, samples_us = np.array(notes(run(on_gaze=Label())), int).T
    assert len(flips_us) > 8
    assert not (flips_us % FRAME_US).any()
    assert 0 < (flips_us - samples_us).min() <= (flips_us - samples_us).max() <= POLL_US + FRAME_US


def test_a_drawing_is_logged_with_the_stamp_that_the_display_gave(run, monkeypatch):
    stamps, update = [], HeadlessMonitor.update

    def late_update(monitor, frame):
        stamps.append(update(monitor, frame) + 123)
        return stamps[-1]

    monkeypatch.setattr(HeadlessMonitor, "update", late_update)
    assert [t_us for t_us, _ in notes(run(on_gaze=Label()))] == stamps != []


def test_what_never_reached_the_display_is_not_logged_as_drawn(run):
    class Undecided(Label):
        def enter(self, look):
            super().enter(look)
            look.canvas.erase()

    kinds = set(run(on_gaze=Undecided()).table("events")["kind"])
    assert "gaze_enter" in kinds
    assert "drawn" not in kinds


def test_the_simulated_participant_sees_each_drawing_at_its_flip_and_reads_as_without(run, changes_seen):
    data = run(on_gaze=Label())
    seen = [
        (t_us, area.name) for t_us, scene in changes_seen for area in scene.drawings if area.kind == "text"
    ]
    assert seen == notes(data) != []
    plain = run(out="plain")
    assert all(data.table(name).equals(plain.table(name)) for name in ("samples", "screens"))


def test_no_drawing_takes_the_flip_that_ends_a_timed_stimulus(run):
    class Restless(gazerig.GazeEvents):
        settle_ms = 0

        def areas(self, page):
            return [
                gazerig.Area("strip", "", gazerig.Box(x, 0, x + 0.05, 450)) for x in np.arange(0, 800, 0.05)
            ]

        def enter(self, look):
            look.canvas.erase()
            look.canvas.note("here", look.area.box)

    data = run(Block(stimuli=[Stimulus(text=TEXT)], duration_ms=300), on_gaze=Restless())
    end_us = data.table("screens").filter(kind="text")["end_us"].item()
    assert end_us - 4 * FRAME_US <= notes(data)[-1][0] < end_us
