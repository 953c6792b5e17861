"""Any data as a table with a row for each title, paragraph or document whose relevance is asked."""

from typing import cast

import polars as pl

from gazerig.analysis.data import Data, open_data
from gazerig.analysis.placing import detect_all, scanpaths_of
from gazerig.analysis.scrolling import seen_rows
from gazerig.core.direction import mirrored
from gazerig.core.errors import InputError
from gazerig.core.inputs import TableLike, as_file
from gazerig.core.progress import Progress, quietly
from gazerig.gaze.tables import boxes_of, turns_of
from gazerig.proactive.relevance.features import FAMILIES, UNIT_KEY, completed, of_areas, of_visits
from gazerig.proactive.tasks.relevance_labels import IS_RESULTS, area_texts, question_for_labels, relabelled
from gazerig.proactive.tasks.task import IS_FINISHED
from gazerig.proactive.tasks.word_features import in_order, with_pupil
from gazerig.proactive.word_features import WORD_FEATURES, visit_features
from gazerig.storage.pascal import is_pascal, read_pascal
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, TRIAL_KEY, inner_join, left_join, semi_join

PAGE_ID = pl.concat_str(pl.col("participant").fill_null(""), "trial", separator="\t")
_WHOLE, _AREA_KEY = -1, [*TRIAL_KEY, "area_index"]
_CHOOSING_MS = 1000


def _pascal_table(source: TableLike) -> pl.DataFrame:
    rows = read_pascal(source, WORD_FEATURES)
    visits = rows.sort("assgNo", maintain_order=True).with_columns(
        participant=pl.lit(None, pl.String),
        trial=pl.col("assgNo").cast(pl.String),
        unit=pl.col("titleNo"),
        word_in_unit=pl.col("wordNo") - 1,
        unit_words=pl.col("nWordsInTitle"),
    )
    titles = visits.group_by(UNIT_KEY, maintain_order=True).agg(
        pl.col("assgNo", "titleNo", "label").first(),
        labels=pl.col("label").n_unique(),
        word_count=pl.col("unit_words").first(),
    )
    if len(mixed := titles.filter(pl.col("labels") > 1)):
        raise InputError(
            f"In {as_file(source, 'data')}, title {mixed['titleNo'][0]} of assignment {mixed['assgNo'][0]} has two labels."
        )
    units = (
        titles.drop("labels")
        .sort("assgNo", "titleNo")
        .with_columns(
            **dict.fromkeys(("doc_id", "item", "text"), pl.lit(None, pl.String)),
            clicked=pl.lit(None, pl.Boolean),
            simulated=False,
            position="assgNo",
            rank=pl.col("titleNo") - 1,
            level=pl.lit("area"),
            kind=pl.lit("title"),
        )
    )
    return completed(_with_pages(units), of_visits(visits))


def relevance_table(
    data: Data,
    *,
    features: str | None = None,
    level: str | None = None,
    label: str | None = None,
    detector: str = "adaptive",
    progress: Progress = quietly,
) -> pl.DataFrame:
    """The table that relevance models take: identifiers, `label`, `simulated`, and the features as columns of floats.

    Practice trials and unfinished ones are left out.

    Parameters
    ----------
    data : path, DataSet or a list of those
        Also the PASCAL table, as a path or a DataFrame.
    features : {"visits", "areas", "visits+areas"}, optional
        By default visits, or areas where the data has no words.
    level : "area" or "trial", optional
        What a row is. By default, what has labels; failing that, titles if there are any.
        A search's results are areas, each with its title, address and snippet as one. Its documents are trials.
    label : str, optional
        A question whose answers are the labels; "QUESTION>=4" to cut a rating in two; or "choice" for the
        titles that were chosen.
    detector : str
        The event detector that finds the fixations.
    progress : callable, optional
        Is called with the number of trials done, and their total.

    Returns
    -------
    DataFrame
        A row for each title, paragraph or document.
    """
    families = features.split("+") if features else []
    if not set(families) <= set(FAMILIES):
        raise InputError(f"There are no features {features!r}. Choose from visits, areas, visits+areas.")
    if level not in (None, "area", "trial"):
        raise InputError(f"There is no level {level!r}. Choose from area, trial.")
    if is_pascal(data):
        if "areas" in families or level == "trial" or label:
            raise InputError(
                "The PASCAL table has only titles, with their own labels and the features of visits."
            )
        return _pascal_table(cast(TableLike, data))
    data = open_data(data)
    trials = data.table("trials").filter(IS_FINISHED, ~pl.col("practice").fill_null(False))
    words, areas = seen_rows(data, "words"), seen_rows(data, "areas")
    families = families or ["visits" if len(words) else "areas"]
    if words.is_empty() and ("visits" in families or areas.is_empty()):
        raise InputError(
            "These features need word boxes, or areas. `gazerig import --words` or `--areas` joins them in."
        )
    lists = data.table("trials").filter(IS_RESULTS).select(TRIAL_KEY)
    titles, owners = area_texts(semi_join(words, lists)), _result_titles(semi_join(areas, lists))
    if len(lists):
        areas, words = _merged(areas, owners), _in_results(words, owners)
    if len(scrolled := data.table("views").select(TRIAL_KEY).unique()):
        areas, holders = _units_of_pages(areas, scrolled)
        words, owners = _in_results(words, holders), pl.concat([owners, holders])
    question = label or question_for_labels(trials, areas, data.table("responses"))
    if question is not None:
        trials, areas = relabelled(trials, areas, words, data.table("responses"), question)
    has_area_labels = areas["label"].is_not_null().any()
    is_chosen = level is not None
    level = level or (
        "area"
        if has_area_labels or (trials["label"].is_null().all() and (areas["kind"] == "title").any())
        else "trial"
    )
    if level == "trial":
        trials = trials.filter(~IS_RESULTS)
    elif len(lists) and not is_chosen:
        # The documents of a search are no rows beside its results, unless their paragraphs have labels too.
        judged = pl.concat([lists, areas.drop_nulls("label").select(TRIAL_KEY)])
        trials = semi_join(trials, judged)

    scanpaths = scanpaths_of(data, detect_all(data, detector, progress), correct_drift=True)
    found = _in_results(scanpaths.fixations().with_columns(scanpaths.area_indexes()), owners)
    if level == "trial":
        found, words = (table.with_columns(area_index=pl.lit(_WHOLE, pl.Int32)) for table in (found, words))
        areas = _whole_pages(words if len(words) else areas)
    found = _before_choosing(in_order(found), data.table("responses"))
    table = _with_pages(_with_clicks(_units(trials, areas, words, level, titles), data.table("responses")))
    if "visits" in families:
        table = completed(table, of_visits(visit_features(with_pupil(found, data), words)))
    if "areas" in families:
        boxes = areas.select(*PAGE_KEY, "area_index", *BOX_COLUMNS)
        found = found.with_columns(
            leaves=pl.col("area_index").shift(-1, fill_value=0).is_null().over(TRIAL_KEY)
        )
        on_areas = inner_join(found, boxes, [*PAGE_KEY, "area_index"]).drop_nulls("x_px")
        turn = turns_of(on_areas, data.table("words"))
        turned = dict(zip(BOX_COLUMNS, mirrored(boxes_of(on_areas), turn).T, strict=True))
        on_areas = on_areas.with_columns(pl.col("x_px") * turn, **turned)
        table = completed(
            table,
            of_areas(on_areas.with_columns(unit="area_index", ms=pl.col("end_ms") - pl.col("start_ms"))),
        )
    # Where the choices are the labels, they cannot also be a source.
    clicked = pl.lit(None, pl.Boolean) if question and has_area_labels else pl.col("clicked")
    return table.with_columns(level=pl.lit(level), clicked=clicked)


def _result_titles(areas: pl.DataFrame) -> pl.DataFrame:
    """For each area of a list of results, the index of its result's title as `owner`."""
    owner = pl.col("area_index").min().over(*TRIAL_KEY, "name")
    return areas.select(*TRIAL_KEY, "area_index", owner=owner)


def _units_of_pages(areas: pl.DataFrame, scrolled: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A web page is judged by its paragraphs and headings. A selector's area with a label takes in those within it.

    Returns those areas, and the `owner` of each that is taken in.
    """
    named = semi_join(areas, scrolled).filter(pl.col("label").is_not_null(), kind="area")
    is_within = pl.all_horizontal(
        ((pl.col(low) + pl.col(high)) / 2).is_between(f"{low}_right", f"{high}_right")
        for low, high in (("left_px", "right_px"), ("top_px", "bottom_px"))
    )
    pairs = inner_join(areas.filter(pl.col("kind") != "area"), named, PAGE_KEY).filter(is_within)
    owners = pairs.group_by(_AREA_KEY).agg(owner=pl.col("area_index_right").max())
    rest = left_join(areas, owners, _AREA_KEY).filter(pl.col("owner").is_null()).drop("owner")
    rest = left_join(rest, scrolled.with_columns(scrolls=True))
    has_paragraphs = (pl.col("kind") == "paragraph").any().over(TRIAL_KEY)
    is_other = pl.col("scrolls") & has_paragraphs & ~pl.col("kind").is_in(["paragraph", "heading"])
    return rest.filter(pl.col("label").is_not_null() | ~is_other.fill_null(False)).drop("scrolls"), owners


def _in_results(table: pl.DataFrame, owners: pl.DataFrame) -> pl.DataFrame:
    """What lies in a result's address or snippet counts for its title."""
    joined = left_join(table, owners, _AREA_KEY)
    return joined.with_columns(area_index=pl.coalesce("owner", "area_index")).drop("owner")


def _merged(areas: pl.DataFrame, owners: pl.DataFrame) -> pl.DataFrame:
    """With one area for each result: its title, grown to hold the address and the snippet."""
    edges = pl.col("left_px", "top_px").min(), pl.col("right_px", "bottom_px").max()
    grown = _in_results(areas, owners).with_columns(edge.over(_AREA_KEY) for edge in edges)
    return grown.unique(_AREA_KEY, keep="first", maintain_order=True)


def _units(
    trials: pl.DataFrame, areas: pl.DataFrame, words: pl.DataFrame, level: str, titles: pl.DataFrame
) -> pl.DataFrame:
    """`item` is the same for everyone who was shown this unit, and `stimulus` for every version of its page."""
    # A result is known by its title, so that it is held out as one text whichever snippet it had.
    texts = left_join(area_texts(words), titles.select(*_AREA_KEY, title="text"), _AREA_KEY)
    texts = texts.with_columns(text=pl.coalesce("title", "text")).drop("title").rename({"area_index": "unit"})
    shown = trials.select(
        *TRIAL_KEY,
        "label",
        "kind",
        "simulated",
        of_trial="doc_id",
        stimulus=pl.coalesce("item", "doc_id"),
        position=pl.int_range(pl.len()).over("participant"),
    )
    if level == "trial":
        nothing = pl.lit(None, pl.String)
        units = shown.with_columns(unit=pl.lit(_WHOLE, pl.Int32), name=nothing, doc_id=nothing)
    else:
        is_heading_of_list = (pl.col("kind") != "title") & (pl.col("kind") == "title").any().over(TRIAL_KEY)
        listed = areas.filter(~is_heading_of_list).select(
            *TRIAL_KEY, "name", "label", "kind", "doc_id", unit="area_index"
        )
        units = shown.drop("label", "kind").join(
            listed, on=TRIAL_KEY, nulls_equal=True, maintain_order="left_right"
        )
    if units.is_empty():
        raise InputError(
            "The data has no finished trial to judge."
            if level == "trial"
            else "This model judges titles or paragraphs, and no finished trial has any. "
            "`gazerig import --areas` joins their boxes in."
        )

    def part_of(whole: str) -> pl.Expr:
        return pl.col(whole) + ("#" + pl.col("name")).fill_null("")

    return (
        left_join(units, texts, UNIT_KEY)
        .with_columns(
            pl.col("word_count").fill_null(0),
            pl.coalesce("doc_id", "of_trial"),
            item=pl.coalesce("doc_id", part_of("of_trial"), "text", part_of("trial")),
            rank=pl.int_range(pl.len()).over(TRIAL_KEY),
        )
        .drop("of_trial")
    )


def _with_clicks(units: pl.DataFrame, responses: pl.DataFrame) -> pl.DataFrame:
    """A title is clicked if it was chosen in its list, or as the answer to a question. Null on a page with no click."""
    chosen = pl.col("answer").filter(pl.col("question") == "choice")
    answers = responses.drop_nulls("answer").group_by(TRIAL_KEY).agg("answer", chosen=chosen)
    units = left_join(units, answers)
    clicked = pl.col("chosen").list.contains(pl.col("name")) | pl.col("answer").list.contains(pl.col("text"))
    return units.with_columns(clicked=pl.when(clicked.any().over(TRIAL_KEY)).then(clicked)).drop(
        "answer", "chosen"
    )


def _with_pages(units: pl.DataFrame) -> pl.DataFrame:
    """`page` tells which units were shown together. What is known without gaze starts with "layout"."""
    return units.with_columns(
        page=PAGE_ID,
        layout_rank=pl.col("rank").cast(pl.Float64),
        layout_words=pl.col("word_count").log1p(),
    )


def _whole_pages(boxes: pl.DataFrame) -> pl.DataFrame:
    edges = pl.col("left_px", "top_px").min(), pl.col("right_px", "bottom_px").max()
    return boxes.group_by(PAGE_KEY).agg(*edges).with_columns(area_index=pl.lit(_WHOLE, pl.Int32))


def _before_choosing(found: pl.DataFrame, responses: pl.DataFrame) -> pl.DataFrame:
    """Gaze leads a click, and would give the choice away. So a list's gaze ends a fixed time before its first click."""
    cuts = (
        responses.filter(question="choice")
        .drop_nulls("answer")
        .group_by(TRIAL_KEY)
        .agg(cut_ms=pl.col("t_us").min() / 1000 - _CHOOSING_MS)
    )
    found = left_join(found, cuts)
    return found.filter((pl.col("end_ms") <= pl.col("cut_ms")).fill_null(True))
