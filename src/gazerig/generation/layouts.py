"""A lab's own word boxes, as pages for simulated readers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from gazerig.analysis.joining.boxes import read_word_boxes
from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.core.page import Area, Box, Page, Word
from gazerig.core.scene import Scene
from gazerig.core.screen import Geometry
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.frame import Frame
from gazerig.presenter.kinds.protocol import Material
from gazerig.presenter.layout import around
from gazerig.presenter.screens import CONTINUE_KEY
from gazerig.presenter.stimuli import Stimuli
from gazerig.storage.schema import BOX_COLUMNS, SCHEMAS, TRIAL_KEY, left_join
from gazerig.storage.table_sink import Tables
from gazerig.text.breaking import joined

_DESIGN = ("item", "condition")


class GivenText(NamedTuple):
    """`design` has its item and condition, and `columns` the table's other columns, with a row for each word."""

    document: Document
    pages: list[Page]
    design: dict[str, str]
    columns: pl.DataFrame


def read_layouts(
    words: File, screen: Geometry, columns: Mapping[str, str] | None = None, y_up: bool = False
) -> dict[str, GivenText]:
    """The texts by their IDs, in the table's order. One that the table repeats for each participant is taken once."""
    rows, showings = read_word_boxes(words, screen, columns or {}, y_up)
    _check_on_screen(rows, screen, words)
    found: dict[tuple[str, tuple[Page, ...]], tuple[pl.DataFrame, dict[str, str]]] = {}
    for part, keys in zip(rows.partition_by("trial"), showings.iter_rows(named=True), strict=True):
        name = (
            keys.get("doc_id") or keys.get("trial") or "-".join(map(str, filter(None, keys.values()))) or "1"
        )
        found.setdefault((name, tuple(map(_page, part.partition_by("page")))), (part, keys))
    versions, seen, texts = Counter(name for name, _ in found), Counter[str](), {}
    for (name, pages), (part, keys) in found.items():
        seen[name] += 1
        doc_id = name if versions[name] == 1 else f"{name} ({seen[name]})"
        design = {key: str(keys[key]) for key in _DESIGN if keys.get(key) is not None}
        # In a table of people's trials, the other columns are about those people.
        own = [] if "participant" in keys else [each for each in part.columns if each not in SCHEMAS["words"]]
        kept = part.select(pl.lit(doc_id).alias("doc_id"), "word_index", *own)
        texts[doc_id] = GivenText(Document(doc_id, joined(part["word"])), list(pages), design, kept)
    return texts


class GivenStimuli(Stimuli):
    """Shows each document in its given boxes, so no font is needed."""

    def __init__(
        self, experiment: Experiment, texts: Mapping[str, GivenText], size_px: tuple[int, int]
    ) -> None:
        self._texts = texts
        super().__init__(experiment, [text.document for text in texts.values()], size_px)
        self._columns = pl.concat(text.columns for text in texts.values())

    def with_own_columns(self, tables: Tables) -> Tables:
        """A reader's tables, with the given table's other columns in `words`."""
        words = left_join(tables["words"], tables["trials"].select(*TRIAL_KEY, "doc_id"))
        return {**tables, "words": left_join(words, self._columns, ["doc_id", "word_index"]).drop("doc_id")}

    def _of_document(self, document: Document) -> Material:
        text = self._texts[document.id]
        frames = [
            Frame(Scene("text", page, page_number=number, continue_key=CONTINUE_KEY), self.screens.typesetter)
            for number, page in enumerate(text.pages)
        ]
        return Material(frames, doc_id=document.id, title="", columns=text.design)


def _page(rows: pl.DataFrame) -> Page:
    boxes: Sequence[Box] = [Box(*edges) for edges in rows.select(BOX_COLUMNS).iter_rows()]
    words = (Word(*word, 0) for word in zip(rows["word"], boxes, rows["line"], strict=True))
    return Page(tuple(words), (Area("paragraph", "1", around(boxes)),))


def _check_on_screen(rows: pl.DataFrame, screen: Geometry, path: File) -> None:
    """A tracker would lose the gaze at a word that is not."""
    x_px, y_px = (pl.col("left_px") + pl.col("right_px")) / 2, (pl.col("top_px") + pl.col("bottom_px")) / 2
    if len(off := rows.filter(~(x_px.is_between(0, screen.width_px) & y_px.is_between(0, screen.height_px)))):
        word, left_px, top_px = off.select("word", "left_px", "top_px").row(0)
        raise InputError(
            f"In {path}, {word!r} is at ({left_px:g}, {top_px:g}), off a screen of {screen.width_px}x{screen.height_px} "
            "pixels. Boxes count from the top left corner. Give your own values for --screen 1920x1080."
        )
