"""The settings that hold for a whole experiment or program: its display, style, calibration and so on."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gazerig.core.document import readable_topic
from gazerig.core.screen import MAX_SIDE_PX
from gazerig.core.settings import Settings
from gazerig.text.markup import without_markup

MAX_MODELS = 8
MAX_TIMEOUT_MS = 600_000


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path.cwd()) / path.expanduser()).absolute()


FilePath = Annotated[Path, AfterValidator(beside_the_file)]
Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
Side = Annotated[int, Field(ge=200, le=MAX_SIDE_PX)]
Byte = Annotated[int, Field(ge=0, le=255)]
NamedTexts = Annotated[
    tuple[tuple[str, str], ...],
    BeforeValidator(lambda given: tuple(given.items()) if isinstance(given, dict) else given),
]
"""Written as a dict, and kept as pairs, which can be hashed."""


def _name_or_trained(model: Any) -> Any:
    """`present` puts a name in the place of a trained `Model`, which is known here by its members."""
    if isinstance(model, str | Path):
        return str(model)
    if hasattr(model, "header") and hasattr(model, "estimator"):
        return model
    raise ValueError("Input should be a name, a path or a gazerig.Model")


LiveModelName = Annotated[Any, AfterValidator(_name_or_trained)]


class Display(Settings):
    """The monitor, and the window on it.

    Parameters
    ----------
    fullscreen, monitor : bool, int
        Whether the window fills the monitor, and which monitor, from 0.
    size_px : (width, height), optional
        Of the stimulus, which is scaled to fit the window. By default, the window's own.
    size_mm, distance_mm : (width, height) and float, optional
        The monitor's whole picture, even when the stimulus takes only a part of it, and the eyes' distance.
    gaze_overlay : bool
        Draw a ring where the participant looks.
    operator_monitor : int, optional
        Opens the operator's window on this monitor.
    """

    fullscreen: bool = True
    monitor: int = Field(default=0, ge=0)
    size_px: tuple[Side, Side] | None = None
    size_mm: tuple[float, float] | None = None
    distance_mm: float | None = None
    gaze_overlay: bool = False
    operator_monitor: int | None = Field(default=None, ge=0)

    @property
    def operator_would_cover_stimulus(self) -> bool:
        return self.fullscreen and self.operator_monitor == self.monitor


class Calibration(Settings):
    """How the tracker is calibrated and checked.

    Parameters
    ----------
    points : {0, 5, 9, 13}
        0 leaves the tracker as it is: no calibration unless the operator asks for one, and no drift checks.
    max_error_deg, max_drift_deg : float
        The largest mean error of a good validation, and the largest error of a drift check that passes.
    drift_check_every : int
        Trials between drift checks; 0 for none.
    """

    points: Literal[0, 5, 9, 13] = 9
    max_error_deg: float = Field(default=1.0, gt=0)
    drift_check_every: int = Field(default=5, ge=0)
    max_drift_deg: float = Field(default=2.0, gt=0)


class Triggers(Settings):
    """The bytes that go out when a run is given a trigger port.

    Parameters
    ----------
    cross, stimulus, question, response : int
        The code for each, up to 255. 0 sends nothing.
    baud : int
        The speed of the port.
    pulse_ms : float
        A 0 follows each code after this long; with 0, never.
    """

    cross: Byte = 1
    stimulus: Byte = 2
    question: Byte = 3
    response: Byte = 4
    baud: int = Field(default=115_200, gt=0)
    pulse_ms: float = Field(default=10.0, ge=0, le=1000)


class Style(Settings):
    """How text looks.

    Parameters
    ----------
    font, font_px : path and int, optional
        A .ttf or .otf file and its size. By default DejaVu Sans, at 28 px for each 1080 px of screen height.
        Scripts that it lacks are drawn in an installed font.
    line_spacing, line_letters : float, int
        The height of a line in font sizes, and its length in average letters.
    background, foreground : str
        Colours such as "#e6e6e6".
    monospace : bool
        Makes all letters equally wide, in DejaVu Sans Mono unless `font` names another monospaced font.
    markup : bool
        Obey <b>, <i> and <color=#c00000> in the experiment's own texts. Then &lt; shows a <.
    word_separator : str, optional
        A sign such as "|" that parts words and is not shown. It overrules the dictionary that otherwise finds the
        words of Chinese, Japanese and Thai. With " ", only spaces part words.
    """

    font: FilePath | None = None
    font_px: int | None = Field(default=None, ge=6, le=500)
    line_spacing: float = Field(default=2.0, ge=1.2, le=10)
    line_letters: int = Field(default=80, ge=10, le=1000)
    background: Colour = "#e6e6e6"
    foreground: Colour = "#1a1a1a"
    monospace: bool = False
    markup: bool = False
    word_separator: str | None = None

    @field_validator("word_separator")
    @classmethod
    def _is_one_sign(cls, sign: str | None) -> str | None:
        if sign is not None and (len(sign) != 1 or sign.isalnum() or sign in "<>&;#=\n"):
            raise ValueError('Input should be one sign that your texts do not otherwise use, such as "|"')
        return sign

    def plain(self, text: str) -> str:
        """The text as it is read.

        Parameters
        ----------
        text : str
            As it is written in the experiment.

        Returns
        -------
        str
            Without markup and word separators.
        """
        text = without_markup(text) if self.markup else text
        return text.replace((self.word_separator or "").strip(" "), "")


class Wording(Settings):
    """What gazerig itself says to the participant.

    Parameters
    ----------
    go_on, confirm : str
        Under instructions, and under a question whose answer is typed.
    rest, paused, finished : str
        In a break, while the run is paused, and at its end.
    sit, follow : str
        While the head is positioned, and before the calibration's dots.
    topic, model, all_models : str
        Above the menus of topics and of live models, and the option that keeps every model.
    next_topic : str
        Above the one topic that a block with `swap_topics` offers.
    topic_names : dict
        What to call a topic of the corpus in a menu. By default, "rome/ancient" is "Rome (ancient)".
    """

    go_on: str = "Press the space bar to go on."
    confirm: str = "Type your answer, then press Enter."
    rest: str = "Take a short break."
    paused: str = "Paused. Please wait."
    sit: str = "Sit comfortably, so that your eyes show green in the box."
    follow: str = "Keep your head still, and look at the centre of each dot."
    finished: str = "That was all. Thank you."
    topic: str = "Which topic would you like to read about?"
    model: str = "Which model shall follow your reading?"
    all_models: str = "All, side by side"
    next_topic: str = "Your topic is now this one. Select it to go on."
    topic_names: NamedTexts = ()

    def topic_name(self, topic: str) -> str:
        """What the participant reads for a topic of the corpus."""
        return dict(self.topic_names).get(topic) or readable_topic(topic)


class Live(Settings):
    """Models that score each fixation.

    Parameters
    ----------
    models : sequence of str, path or Model
        Names of models, as docs/reference/live-models.md lists them. A `Model` is not stored, so give it again to resume.
    menu : bool
        Let the participant choose among them.
    show : {"meter", "note", "both", "hidden"}
        Whether their values are drawn above the text, played as notes, both or neither.
    show_accuracy : bool
        The meter also has each model's running accuracy, which tells the participant about the labels.
    timeout_ms : float
        How long a model may take to answer.
    folder : path, optional
        Their files count from it, and their programs run in it.
    """

    models: tuple[LiveModelName, ...] = Field(default=(), max_length=MAX_MODELS)
    menu: bool = False
    show: Literal["meter", "note", "both", "hidden"] = "meter"
    show_accuracy: bool = False
    timeout_ms: float = Field(default=200.0, ge=1, le=MAX_TIMEOUT_MS)
    folder: FilePath | None = None

    @model_validator(mode="before")
    @classmethod
    def _in_the_files_folder(cls, values: Any) -> Any:
        return {"folder": "."} | values if isinstance(values, dict) and values.get("models") else values
