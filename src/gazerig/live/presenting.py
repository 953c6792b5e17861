"""The live models and gaze events of `present`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.progress import notes
from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.gaze.events import make_detector
from gazerig.live import scoring
from gazerig.live.finding import ModelFinder, Models, ModelSource, detector_for, started
from gazerig.live.notes import Speaker
from gazerig.live.run import LiveSetup
from gazerig.presenter.contingent.hook import SampleHook
from gazerig.presenter.experiment import Block, Experiment
from gazerig.presenter.gaze_events import GazeEvents
from gazerig.presenter.settings import Live

USUAL_CANDIDATES = 20


def with_models(
    experiment: Experiment,
    models: Models | None,
    corpus: Sequence[Document],
    *,
    allow_programs: bool,
    trust: Collection[str],
    **settings: Any,
) -> tuple[Experiment, list[ModelSource]]:
    """The models, and the experiment as it is stored. `models` and `settings` replace its own where given.

    An experiment may come from anyone, in a file or in a recording. So only what the user has named may run code.
    """
    live = experiment.live
    folder = (live.folder if models is None else None) or Path.cwd()
    found = ModelFinder(folder, lambda: corpus, trust).find_all(live.models if models is None else models)
    if models is None and not allow_programs and (runs := [each.runs for each in found if each.runs]):
        raise InputError(
            f"This experiment's models would {', and '.join(map(_printable, runs))}. "
            "If you trust it, add --allow-programs. To run it without them, add --model none."
        )
    values = live.model_dump() | {name: value for name, value in settings.items() if value is not None}
    try:
        live = Live.model_validate(
            values | {"models": [each.text for each in found], "folder": folder if found else None}
        )
    except ValidationError as error:
        mistake = error.errors()[0]
        raise InputError(f"{mistake['loc'][0]} cannot be {mistake['input']!r}. {mistake['msg']}.") from error
    return experiment.model_copy(update={"live": live}), found


def _printable(text: str) -> str:
    """So that control codes cannot hide a part of the command from whoever is asked to trust it."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def with_model_choosing(experiment: Experiment) -> Experiment:
    """A model may choose the documents of every block that draws all of its own."""
    steps = [
        step.model_copy(update={"candidates": step.candidates or USUAL_CANDIDATES})
        if isinstance(step, Block) and not step.stimuli
        else step
        for step in experiment.steps
    ]
    if not any(isinstance(step, Block) and step.candidates for step in steps):
        raise InputError(
            "--model-chooses needs a block that draws `documents` from the corpus and lists no stimuli."
        )
    return experiment.model_copy(update={"steps": tuple(steps)})


@contextmanager
def open_live_setup(
    live: Live,
    found: Sequence[ModelSource],
    handlers: Sequence[GazeEvents | SampleHook],
    participant: str,
    *,
    headless: bool,
    is_virtual: bool,
    scrolls: bool = False,
) -> Iterator[LiveSetup | None]:
    """Start the models and compile what they need. Without a window there is no sound either."""
    if not (found or handlers):
        yield None
        return
    if wrong := [handler for handler in handlers if not isinstance(handler, GazeEvents | SampleHook)]:
        raise InputError(
            f"on_gaze takes instances of a subclass of gazerig.GazeEvents or SampleHook, not {wrong[0]!r}."
        )
    detector_name = detector_for(found)
    with ExitStack() as stack:
        models = stack.enter_context(started(found, participant, live.timeout_ms))
        sounds = live.show in ("note", "both") and found and not headless
        play = stack.enter_context(Speaker()).play if sounds else None
        scoring.warm_up(scrolls=scrolls)
        detector = make_detector(Screen(), detector_name)
        detector.feed(Samples.from_gaze(range(0, 500_000, 10_000), [0] * 50, [0] * 50))  # a whole fixation
        detector.flush()
        yield LiveSetup(
            models,
            handlers,
            detector_name,
            live.show in ("meter", "both"),
            play,
            is_virtual,
            notes.warning,
            live.show_accuracy,
        )


def note_simulated_training(found: Sequence[ModelSource], *, is_simulated: bool) -> None:
    for each in found:
        if each.trained and each.trained.header.trained_on == "simulated" and not is_simulated:
            notes.warning(f"{each.name} was trained on simulated gaze. Check it against real labels.")
