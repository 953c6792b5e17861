"""A question, as a step of its own or after a trial."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from gazerig.core.settings import Settings
from gazerig.presenter.experiment.answer_keys import key_name

Key = Annotated[str, AfterValidator(key_name)]


class Question(Settings):
    """Answered from `options`, on a `scale` from 1, or, with neither, by typing.

    Parameters
    ----------
    name, prompt : str
        What the `responses` table calls it, and what the participant reads.
    options : sequence of str
        Answers in a list.
    scale, low, high : int, str, str
        A rating from 1 to `scale`, which is at most 9, and the words at its ends.
    keys : sequence of str
        One for each answer, such as "f", "left" or "left shift". By default the block's, or else the number keys.
    correct : str, optional
        The right answer.
    type : {"question"}
        Needed only in a file.
    """

    type: Literal["question"] = "question"
    name: str
    prompt: str
    options: tuple[str, ...] = ()
    scale: int | None = Field(default=None, ge=2, le=9)
    low: str = ""
    high: str = ""
    keys: tuple[Key, ...] = ()
    correct: str | None = None

    @field_validator("options", "keys", mode="before")
    @classmethod
    def _is_no_string(cls, given: Any, info: ValidationInfo) -> Any:
        """One answer is no choice, and a table's "Yes|No" would pass for one, so a string is never a list here."""
        if isinstance(given, str):
            example = '["Yes", "No"]' if info.field_name == "options" else '["f", "j"]'
            raise ValueError(f"Input should be a list with one for each answer, such as {example}")
        return given

    @property
    def answers(self) -> tuple[str, ...]:
        return tuple(str(point + 1) for point in range(self.scale)) if self.scale else self.options

    @model_validator(mode="after")
    def _check(self) -> "Question":
        if self.options and self.scale:
            raise ValueError("give options or a scale, not both")
        if len(set(self.answers)) < len(self.answers):
            raise ValueError("two options are the same")
        if self.keys and not len(self.keys) == len(set(self.keys)) == len(self.answers):
            raise ValueError("give one key for each answer, all different")
        if self.answers and self.correct not in (None, *self.answers):
            raise ValueError(f"correct is {self.correct!r}, which is not one of the answers")
        return self
