"""`sim`: a simulated participant behind the synthetic driver."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from gazerig.backends.answer_key import AnswerKey
from gazerig.backends.backend import Connection, Surroundings, TrackerBackend, imagined_screen
from gazerig.core.address import Address, rate_hz
from gazerig.core.document import Document, text_sample
from gazerig.core.errors import InputError
from gazerig.core.page import Area, Box, Page, Word
from gazerig.core.samples import Samples
from gazerig.core.scene import Scene
from gazerig.core.screen import Geometry, Screen
from gazerig.core.seeds import random_stream
from gazerig.core.tracker import GazeSource, Tracker
from gazerig.core.viewport import Viewport
from gazerig.drivers.synthetic import SyntheticTracker
from gazerig.fixtures import DEMO_CORPUS
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.frame import Frame
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.plan import Plan
from gazerig.presenter.screens import Screens
from gazerig.presenter.settings import Style, Wording
from gazerig.simulator.devices import Device, find_device
from gazerig.simulator.lexicon import Lexicon
from gazerig.simulator.participant import SimulatedParticipant
from gazerig.simulator.reader.topics import Topics
from gazerig.simulator.sensor import Sensor
from gazerig.simulator.settings import SimulatorSettings
from gazerig.simulator.tasks import READING_MODES, check_task
from gazerig.simulator.truth import truth_tables
from gazerig.storage.corpus import read_corpus
from gazerig.text.languages import guess_language

MAX_GAIN = 10
DEFAULT_DEVICE = "tobii-tx300"
# 120 Hz is one of its rates, and slow enough for a serial line, so that emulations give the same gaze.
USUAL_DEVICE = replace(find_device(DEFAULT_DEVICE), rate_hz=120.0)


def _gain(text: str) -> float:
    if not 0 <= float(text) <= MAX_GAIN:
        raise ValueError(f"a gain is from 0 to {MAX_GAIN}")
    return float(text)


class SimulatedBackend(TrackerBackend):
    """An emulation is a subclass that adds to `OPTIONS`, and puts a device and its driver in `attach`.

    Attributes
    ----------
    options : dict
        Those of the address, converted.
    make_participant : callable
        Takes the arguments of `SimulatedParticipant`. A test puts a scripted one here.
    """

    OPTIONS: ClassVar[dict[str, Callable[[str], Any]]] = {
        "seed": int,
        "device": find_device,
        "rate": rate_hz,
        "refresh": rate_hz,
        "gain": _gain,
        "settings": SimulatorSettings.read,
        "norms": Path,
        "language_model": str,
    }
    supports_virtual_time = simulates_participant = True
    usual_device = USUAL_DEVICE

    def __init__(self, address: Address, in_memory: Mapping[str, Any] | None = None) -> None:
        """`in_memory` has the options that no address can spell, such as a table of norms."""
        super().__init__(address)
        address.require_no_target()
        self.options = address.read_options(**self.OPTIONS) | dict(in_memory or {})
        self._settings: SimulatorSettings = self.options.get("settings") or SimulatorSettings()
        device = self.options.get("device") or self._settings.device or self.usual_device
        self.device: Device = replace(device, rate_hz=self.options.get("rate", device.rate_hz))
        self._language_model = self.options.get("language_model") or self._settings.language_model
        self._lexicon = Lexicon("en", self.options.get("norms"), self._language_model)
        self.topics = Topics((), "en")
        self._has_tastes = self._is_seeking = False
        self._has_interests = True
        self._answer_key: AnswerKey | None = None
        self.make_participant: Callable[..., SimulatedParticipant] = SimulatedParticipant

    def geometry(self, given: Geometry, viewport: Viewport) -> Screen:
        return imagined_screen(given, viewport)

    def prepare(self, experiment: Experiment, corpus: Sequence[Document]) -> None:
        own_texts = [Document("", experiment.style.plain(text)) for text in experiment.own_texts()]
        uses_corpus = any(
            block.documents or any(stimulus.document for stimulus in block.stimuli)
            for block in experiment.blocks
        )
        sample = text_sample([*own_texts, *(corpus if uses_corpus else ())])
        language = experiment.language or guess_language(sample, self._settings.language)
        self._lexicon = Lexicon(language, self.options.get("norms"), self._language_model)
        self.topics = Topics([*corpus, *own_texts], language)
        for block in experiment.blocks:
            check_task(block.task)
            self._has_tastes |= block.task in ("search", "titles") and not block.interest
            self._is_seeking |= block.task not in READING_MODES or any(
                stimulus.titles for stimulus in block.stimuli
            )
            if block.interest:
                self.topics.interest(block.interest)
        if self._has_tastes:
            self.topics.taste(0, "")  # a corpus without topics is refused now, not mid-run

    def adjust_plan(self, plan: Plan, corpus: Sequence[Document]) -> Plan:
        self._answer_key = AnswerKey(plan)
        self.read_ahead([trial.frames for trial in plan.trials])
        return plan

    def read_ahead(self, stimuli: Iterable[Sequence[Frame]]) -> None:
        """Have any language model score these texts now, and together, so that no screen waits for it."""
        if model := self._lexicon.language_model:
            texts = [
                [tuple(word.text for word in frame.scene.page.words) for frame in frames]
                for frames in stimuli
                if frames[0].scene.kind == "text"
            ]
            model.prepare(texts)

    def participant_seed(self, seed: int) -> int:
        return self.options.get("seed", seed)

    def take_interest(self, named: str, query: str, seed: int, participant: str) -> str:
        """After `prepare`: what a participant who searches freely will look for.

        Unless it is `named`, it is a topic, drawn by its share of the documents that hold the query's words.
        """
        self._is_seeking = True
        if named:
            with suppress(InputError):
                return self.topics.interest(named).name
            return self.topics.interest(self.topics.as_spelt(named)).name
        try:
            members = self.topics.members
        except InputError:  # too few documents to have topics, so the participant just browses
            self._has_interests = False
            return ""
        shares = np.zeros(len(members))
        with suppress(InputError):  # no document holds the words
            hits = self.topics.rows_of(query)
            shares += [np.isin(rows, hits).sum() for rows in members.values()]
        random = random_stream(self.participant_seed(seed), participant, "interest")
        drawn = random.choice(list(members), p=shares / shares.sum() if shares.any() else None)
        return self.topics.interest(str(drawn)).name

    def description(self) -> dict[str, Any]:
        """The settings that determine the readers and their tracker, ready for JSON."""
        norms, model = self.options.get("norms"), self._lexicon.language_model
        return {
            "language": self._lexicon.language,
            "gain": self.options.get("gain", 1.0),
            "device": vars(self.device),
            "population": self._settings.model_dump(mode="json")["readers"],
            "norms_digest": norms and hashlib.sha256(norms.read_bytes()).hexdigest()[:16],
        } | ({"language_model": model.name, "language_model_version": model.version} if model else {})

    def warm_up(self) -> None:
        participant = SimulatedParticipant(Screen(), 0, "warm-up")
        source = LoneReader(
            participant, Sensor(participant.eye, self.device, Screen(), 0, "warm-up"), Screen()
        )
        source.start(0)
        source.measure(100_000)
        page = Page((Word("warm", Box(0, 0, 60, 40), 0, 0),), (Area("title", "1", Box(0, 0, 60, 40)),))
        self._lexicon.after(None).tokens_of(page)
        participant.see(Scene("text", page), 150_000)
        participant.see_change(
            Scene("text", Page((page.words[0]._replace(text="cold"),), page.areas)), 160_000
        )
        if self._is_seeking:
            for scene in (Scene("text", page, "search"), Scene("titles", page)):
                participant.see(scene, 200_000)

    def connect(self, surroundings: Surroundings) -> Connection:
        screen, name = surroundings.geometry.complete("A simulation"), surroundings.participant
        seed = self.participant_seed(surroundings.seed)
        traits = self._settings.draw_reader(seed, name)
        taste_group, taste = self.topics.taste(seed, name) if self._has_tastes else (None, "")
        if surroundings.segment:  # the same reader, with fresh random numbers
            name = f"{name}, segment {surroundings.segment}"
        participant = self.make_participant(
            screen,
            seed,
            name,
            traits,
            self._lexicon,
            (lambda named: self.topics.interest(named or taste)) if self._has_interests else None,
            self.options.get("gain", 1.0),
            self._answer_key,
        )
        is_alone = surroundings.plan_digest is None
        sensor = Sensor(participant.eye, self.device, screen, seed, name)
        source: GazeSource = LoneReader(participant, sensor, screen) if is_alone else sensor
        source.start(surroundings.clock.now_us())
        tracker = self.attach(source, replace(surroundings, seed=seed))
        if is_alone:
            return Connection(tracker)
        frame_us = round(1e6 / self.options["refresh"]) if "refresh" in self.options else None
        truth = partial(truth_tables, participant, taste_group)
        return Connection(tracker, participant, frame_us=frame_us, truth=truth)

    def attach(self, source: GazeSource, surroundings: Surroundings) -> Tracker:
        """Make the tracker for `source`. The source is already running, as a camera is before anyone listens."""
        return SyntheticTracker(source, surroundings.clock, round(1000 * self.device.latency_ms))


class LoneReader:
    """Gaze for a tracker with no presenter: the participant reads the demo corpus, page after page."""

    def __init__(self, participant: SimulatedParticipant, sensor: GazeSource, screen: Screen) -> None:
        self.info = sensor.info
        self._participant, self._sensor = participant, sensor
        screens = Screens(Typesetter(Style(), (screen.width_px, screen.height_px)), Wording())
        self._frames = cycle(
            frame
            for document in read_corpus(DEMO_CORPUS)
            for frame in screens.text(document.text, document.title)
        )

    def start(self, t_us: int) -> None:
        self._sensor.start(t_us)
        self._participant.see(next(self._frames).scene, t_us)

    def look(self, target_px: tuple[float, float] | None, t_us: int) -> None:
        """Look at a calibration target, or with None go back to reading."""
        if target_px is None:
            self.start(t_us + 1)
        else:
            self._participant.see(Scene("target", target_px=target_px), t_us + 1)

    def measure(self, until_us: int) -> Samples:
        blocks = []
        while (turn_us := self._participant.next_action_us()) <= until_us:
            blocks.append(self._sensor.measure(turn_us))
            self._participant.take_truth(turn_us)  # nobody will ask for it
            self._participant.see(next(self._frames).scene, turn_us + 1)
        return Samples.concatenate([*blocks, self._sensor.measure(until_us)])
