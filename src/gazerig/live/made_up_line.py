"""A first reading for a trained model, so that nothing is compiled or loaded during the run."""

from typing import Any

from gazerig.core.live import Fixation, ShownPage
from gazerig.core.page import Area, Box, Page, Word
from gazerig.core.samples import Samples


def judge_made_up_line(model: Any, area_kind: str) -> None:
    words = tuple(Word("warm", Box(100 * k, 0, 100 * k + 80, 50), 0, 0) for k in range(3))
    model.page(ShownPage("", None, 0, 0, Page(words, (Area(area_kind, "1", Box(0, 0, 280, 50)),))))
    for k in range(3):
        t_us, x_px = 300_000 * k, 100.0 * k
        samples = Samples.from_gaze([t_us], [x_px], [25])
        model.fixation(Fixation("", 0, k, t_us, t_us + 200_000, x_px, 25.0, None, k, "warm", 0, "1", samples))
