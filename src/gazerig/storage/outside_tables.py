"""Tables of fixations, word boxes, areas and labels that were made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.core.screen import Geometry
from gazerig.storage.delimited import IS_TRUE, Table, has_column, plain_labels, read_table
from gazerig.storage.headings import plain_heading
from gazerig.storage.importers.options import US_PER_UNIT, time_unit_in
from gazerig.storage.letters import LETTER_HEADINGS, with_whole_words
from gazerig.storage.page_names import PAGE_NAME
from gazerig.storage.schema import BOX_COLUMNS, SCHEMAS, TRIAL_KEY, conform

KEYS = ("participant", "trial", "doc_id")
# Lengths need no unit in their heading, since boxes and fixations share one. Times do.
_SPELLINGS = {
    "x_px": ("x",),
    "y_px": ("y", "y_mid"),
    "left_px": ("left", "x_left", "top_left_x"),
    "top_px": ("top", "y_top", "top_left_y"),
    "right_px": ("right", "x_right"),
    "bottom_px": ("bottom", "y_bottom"),
    "width_px": ("width",),
    "height_px": ("height",),
    "area": ("name",),
    "word": LETTER_HEADINGS,
}
_INTEREST_AREA_REPORT = {  # Data Viewer's
    "participant": ("recording_session_label",),
    "trial": ("trial_index",),
    "word": ("ia_label",),
    "area": ("ia_label",),
    **{name: (f"ia_{name.removesuffix('_px')}",) for name in BOX_COLUMNS},
}
_PLACES = (*BOX_COLUMNS, "x_px", "y_px", "width_px", "height_px")
_TIMES = ("start_ms", "end_ms", "duration_ms")
COLUMN_NAMES = (*KEYS, "page", *_PLACES, *_TIMES, "pupil", "word", "area", "kind", "label")
_MAX_TIME_MS = 4e15
_TOTAL = r"(?i)^(grand )?(totals?|sum)$"
_MAX_PAGE = 1_000_000
_PAGE_NAME = r"\p{L}{4}|^\p{L}+[_ -]?\d"
_NO_LABEL = ["NA", "N/A", "#N/A", "NaN", "nan"]


@dataclass(frozen=True)
class OutsideTables:
    """Reads each kind into the stored format's columns, with whichever of `KEYS` the file has.

    Attributes
    ----------
    columns : mapping
        Our names to the files' headings. Each applies to the files that have that heading.
    time_unit, gaze_unit : str or None
        Of the columns whose headings state none.
    y_up : bool
        In the files, y points up from the bottom of the `screen`.
    samples_point_up : bool
        So it does in the samples. Boxes may then come from elsewhere, and show by their edges which way it does.
    used : set of str
        Our column names, and the flags, that have acted on a file so far.
    """

    columns: Mapping[str, str]
    screen: Geometry
    time_unit: str | None = None
    gaze_unit: str | None = None
    y_up: bool = False
    samples_point_up: bool = False
    used: set[str] = field(default_factory=set)

    def fixations(self, path: File) -> pl.DataFrame:
        table = self.read(path, ["x_px", "y_px"], ["page", *_TIMES, "pupil"])
        numbers = self.in_px(table, numbers_in(table, ["x_px", "y_px", "page", *_TIMES, "pupil"]))
        numbers = numbers.with_columns(self._in_ms(table, name) for name in _TIMES if name in table)
        start, end, duration = map(pl.col, _TIMES)
        if "start_ms" in table and ("end_ms" in table or "duration_ms" in table):
            end = end if "end_ms" in table else start + duration
        elif "duration_ms" in table:  # only their order is known, so they are laid end to end
            end = duration.cum_sum()
            start = end - duration
        else:
            raise InputError(
                f"{path} needs the columns start_ms and end_ms, or duration_ms. --columns names others."
            )
        is_sound = (start <= end) & (start.abs() < _MAX_TIME_MS) & (end.abs() < _MAX_TIME_MS)
        require(table, numbers, is_sound, "a fixation needs a start, and an end that is not before it")
        usual_ms = numbers.select((end - start).median()).item()
        if not self.time_unit and usual_ms > 0 and not 5 <= usual_ms <= 20_000 and self.used & set(_TIMES):
            raise InputError(
                f"The usual fixation in {path} lasts {usual_ms:g}, which is hardly milliseconds. "
                "Give --time-unit s, ms, us or ns."
            )
        values = {
            "start_us": (start * 1000).round(),
            "end_us": (end * 1000).round(),
            "y_px": self.down("y_px"),
        }
        return _assembled(table, numbers.with_columns(**values).drop(_TIMES, strict=False), "fixations")

    def words(self, path: File) -> pl.DataFrame:
        table = self.read(path, ["word"], ["page", *_PLACES])
        boxes = self._boxes(table).with_columns(table.cells["word"].fill_null(""))
        return with_whole_words(
            _assembled(table, boxes, "words"), [*KEYS, "item", "condition", "page", PAGE_NAME]
        )

    def areas(self, path: File) -> pl.DataFrame:
        table = self.read(path, ["left_px"], ["page", "area", "kind", "label", *_PLACES])
        return _assembled(table, self._boxes(table).with_columns(**_texts(table)), "areas")

    def labels(self, path: File) -> pl.DataFrame:
        table = self.read(path, ["label"], ["area"])
        texts = pl.DataFrame(_texts(table)).drop("kind", strict=False)
        return _assembled(table, texts, "areas" if "area" in table else "trials")

    def read(
        self,
        path: File,
        required: Sequence[str],
        optional: Sequence[str],
        own_spellings: Mapping[str, Sequence[str]] | None = None,
    ) -> Table:
        """A kind of table that has its `own_spellings` keeps no other columns."""
        # In such a report, any other heading is an experiment's variable, even "trial" or "word".
        is_report = has_column(path, "ia_left")
        usual = {name: (name, *_SPELLINGS.get(name, ())) for name in COLUMN_NAMES}
        usual |= {name: tuple(headings) for name, headings in (own_spellings or {}).items()}
        spellings = {
            name: (
                *([self.columns[name]] if name in self.columns else []),
                *(_INTEREST_AREA_REPORT if is_report else usual).get(name, ()),
            )
            for name in usual
        }
        others = [name for name in (*KEYS, *optional) if name not in required]
        table = read_table(
            path, required, others, spellings=spellings, keep_others=not (is_report or own_spellings)
        )
        if table.cells.is_empty():
            raise InputError(f"{path} has a header but no rows.")
        self.used.update(
            name
            for name, heading in table.headings.items()
            if plain_heading(heading) == plain_heading(self.columns.get(name, ""))
        )
        for name in ("participant", "trial"):
            totals = table.cells[name].str.contains(_TOTAL).arg_true().to_list() if name in table else []
            if len(table.cells) > 1 and totals == [len(table.cells) - 1]:
                table = replace(table, cells=table.cells.head(-1))  # a spreadsheet's row of sums
            if name in table and not table.cells[name].is_null().all():
                rule = f"it has no {name}, as the other rows do. Fill it in, or delete the row if it holds totals"
                require(table, table.cells, pl.col(name).is_not_null(), rule)
        if "page" in table and 2 * table.cells["page"].str.contains(_PAGE_NAME).sum() > len(table.cells):
            table = replace(table, cells=table.cells.rename({"page": PAGE_NAME}))
        return table

    def _in_ms(self, table: Table, name: str) -> pl.Expr:
        stated = time_unit_in(table.headings[name])
        if stated in (None, self.time_unit):
            self.used.add("--time-unit")
        return pl.col(name) * (US_PER_UNIT[stated or self.time_unit or "ms"] / 1000)

    def in_px(self, table: Table, numbers: pl.DataFrame) -> pl.DataFrame:
        """One unit is given for all files, so a table that is plainly in pixels stays as it is."""
        across, down = ([name for name in names if name in table] for names in (_PLACES[::2], _PLACES[1::2]))
        if self.gaze_unit == "px":
            self.used.add("--gaze-unit")
        if self.gaze_unit != "fraction" or not is_in_fractions(numbers, across + down):
            return numbers
        if self.screen.width_px is None or self.screen.height_px is None:
            raise InputError(
                f"{table.path} is in fractions of the screen. Give your own values for --screen 1920x1080."
            )
        self.used.add("--gaze-unit")
        return numbers.with_columns(
            pl.col(across) * self.screen.width_px, pl.col(down) * self.screen.height_px
        )

    def down(self, name: str) -> pl.Expr:
        if not self.y_up:
            return pl.col(name)
        if self.screen.height_px is None:
            raise InputError("--y-up needs the screen's height. Give your own values for --screen 1920x1080.")
        self.used.add("--y-up")
        return self.screen.height_px - pl.col(name)

    def _boxes(self, table: Table) -> pl.DataFrame:
        numbers = self.in_px(table, numbers_in(table, ["page", *_PLACES]))
        has_edges = "top_px" in table and "bottom_px" in table
        points_down = self.samples_point_up and has_edges and (numbers["top_px"] < numbers["bottom_px"]).all()
        down = pl.col if points_down else self.down
        left = pl.col("left_px" if "left_px" in table else "x_px")
        right = pl.col("right_px") if "right_px" in table else left + pl.col("width_px")
        top = down("top_px" if "top_px" in table else "y_px")
        if "bottom_px" in table or "height_px" in table:
            bottom = down("bottom_px") if "bottom_px" in table else top + pl.col("height_px")
        else:  # only each line's middle is given, so a box is as high as the lines are apart
            drops = top.diff().filter(top.diff() > 0)
            top, bottom = top - drops.median() / 2, top + drops.median() / 2
        try:
            boxes = numbers.with_columns(left_px=left, top_px=top, right_px=right, bottom_px=bottom)
        except pl.exceptions.ColumnNotFoundError:
            raise InputError(
                f"{table.path} needs the columns {', '.join(BOX_COLUMNS)}. --columns names others."
            ) from None
        left, top, right, bottom = map(pl.col, BOX_COLUMNS)
        is_sound = (left < right) & (top < bottom)
        require(
            table,
            boxes,
            is_sound,
            "a box needs four numbers, its left before its right and its top above its bottom (--y-up if y points up)",
        )
        return boxes.drop(_PLACES[4:], strict=False)


def fixations_and_trials(rows: pl.DataFrame, sole_trial: str = "0") -> dict[str, pl.DataFrame]:
    """The stored tables, for fixations that come without samples."""
    if "trial" not in rows.columns:
        rows = rows.with_columns(trial=pl.col("doc_id") if "doc_id" in rows.columns else pl.lit(sole_trial))
    rows = conform("fixations", rows).with_columns(pl.col("page").fill_null(0))
    trials = (
        rows.drop_nulls("trial")
        .group_by(TRIAL_KEY, maintain_order=True)
        .agg(
            pl.col("start_us").min(),
            pl.col("end_us").max(),
            pl.col("^doc_id$").drop_nulls().first(),
            pl.col("^simulated$").cast(pl.String).str.contains(IS_TRUE).any(),
            pages=pl.col("page").max() + 1,
        )
    )
    return {"fixations": rows.drop("doc_id", "simulated", strict=False), "trials": as_trials(trials)}


def as_trials(rows: pl.DataFrame) -> pl.DataFrame:
    return conform("trials", rows.with_columns(segment=0, practice=False, complete=True))


def is_any_simulated(trials: pl.DataFrame) -> bool:
    return "simulated" in trials.columns and bool(trials["simulated"].any())


def is_in_fractions(rows: pl.DataFrame, places: Sequence[str]) -> bool:
    """Whether the places are too small to be pixels."""
    return all(2 * (rows[name].abs() <= 1.5).sum() > len(rows) for name in places)


def numbers_in(table: Table, names: Sequence[str]) -> pl.DataFrame:
    """Those that the table has. NaN and infinity are missing, like an empty cell."""
    numbers = table.numbers([name for name in names if name in table])
    numbers = numbers.with_columns(pl.when(pl.all().is_finite()).then(pl.all()).name.keep())
    if "page" in table:
        page = pl.col("page").fill_null(0)
        is_sound = (page == page.round()) & (page.abs() <= _MAX_PAGE)
        require(table, numbers, is_sound, f"a page is a whole number, up to {_MAX_PAGE:,}")
    return numbers


def _texts(table: Table) -> dict[str, pl.Series]:
    """Under their stored names. R and MATLAB write a missing label as a word, which must not become a class."""
    texts = {
        stored: table.labels(name) for name, stored in (("area", "name"), ("kind", "kind")) if name in table
    }
    if "label" in table:
        texts["label"] = plain_labels(table.cells["label"].replace(_NO_LABEL, None))
    return texts


def require(table: Table, numbers: pl.DataFrame, condition: pl.Expr, rule: str) -> None:
    if len(bad := numbers.select(condition.fill_null(False).not_().arg_true()).to_series()):
        raise InputError(f"{table.where(bad[0])}: {rule}.")


def _assembled(table: Table, values: pl.DataFrame, stored_as: str) -> pl.DataFrame:
    """Keys, values and the file's other columns. One whose heading is taken gets "given_" before it."""
    taken = {*SCHEMAS[stored_as], *_COMPUTED}
    others = [name for name in table.columns if name not in COLUMN_NAMES]

    def heading(name: str) -> str:
        free = name
        while free in taken or (free != name and free in others):
            free = f"given_{free}"
        return free

    return values.with_columns(
        *(table.labels(name) for name in KEYS if name in table),
        *(_typed(table.cells[name]).alias(heading(name)) for name in others),
    )


_COMPUTED = (
    "outline",
    "line",
    "word_index",
    "line_probability",
    "drift_px",
    "total_ms",
    "skipped",
    "visits",
    "fixation_count",
    "screen_x_px",
    "screen_y_px",
    "on_page",
    "in_view_ms",
)


def _typed(cells: pl.Series) -> pl.Series:
    """Numbers where every cell is one, and none has a leading zero to lose."""
    for dtype in () if cells.str.contains(r"^-?0\d").any() else (pl.Int64, pl.Float64):
        if (numbers := cells.cast(dtype, strict=False)).null_count() == cells.null_count():
            return numbers
    return cells
