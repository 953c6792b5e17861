"""Tells the participant whether an answer was right."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from gazerig.core.settings import Settings


class Feedback(Settings):
    """A screen that follows the answer to each question that has a `correct` one.

    Parameters
    ----------
    right, wrong : str
        What it says. "{answer}" stands for the right answer.
    only_errors : bool
        Nothing follows a right answer.
    duration_ms : float
        How long it stays.
    """

    right: str = "Correct"
    wrong: str = "Wrong"
    only_errors: bool = False
    duration_ms: float = Field(default=1000.0, gt=0, le=60_000)

    def texts(self, answer: str) -> dict[bool, str]:
        """What follows a right answer, under True, and a wrong one."""
        texts = {False: self.wrong} if self.only_errors else {True: self.right, False: self.wrong}
        return {is_right: text.replace("{answer}", answer) for is_right, text in texts.items()}


def _from_shorthand(given: Any) -> Any:
    if isinstance(given, bool):
        return Feedback() if given else None
    if isinstance(given, str):
        if given.lower() != "errors":
            raise ValueError('Input should be true, "errors", or settings such as { wrong = "No" }')
        return Feedback(only_errors=True)
    return given


FeedbackSetting = Annotated[Feedback | None, BeforeValidator(_from_shorthand)]
