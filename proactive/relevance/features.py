"""Features of a title, paragraph or document (a unit), with a row for each.

There are two families. Those of visits come from the 22 word features, so they suit the PASCAL table too.
Those of areas need only fixations and boxes. Each feature is then also given against the other units of its
page, and against all of its reader's.
"""

from functools import cache

import polars as pl

from gazerig.proactive.word_features import WORD_FEATURES
from gazerig.storage.schema import BOX_COLUMNS, TRIAL_KEY, left_join

UNIT_KEY = [*TRIAL_KEY, "unit"]
FAMILIES = ("visits", "areas")
_THOROUGHNESS = (
    "time_per_word",
    "reach",
    "longest_pass",
    "area_density",
    "area_covered",
    "area_reading_length",
    "area_passes",
)
ORDER_PREFIX = "order_"
PAGE_SUFFIX, READER_SUFFIX = "_on_page", "_for_reader"


def of_visits(visits: pl.DataFrame) -> pl.DataFrame:
    """`visits` is in order of time. Times and distances are relative to the page's own, so that they carry
    from one reader, font and tracker to another.
    """
    col = pl.col

    def relative(name: str) -> pl.Expr:
        # 0 stands for undefined, as after the last fixation, and would give the order away.
        value = pl.when(col(name) > 0).then(col(name))
        return (value / value.median().over(TRIAL_KEY)).log().alias(name)

    step = pl.when(~col("enters")).then(col("word_in_unit").diff())
    rows = _with_passes(visits, "totalFixDur").with_columns(
        *map(
            relative,
            ("meanFixDur", "firstFixDur", "firstPassFixDur", "firstSaccLen", "lastSaccLen", "landingPos"),
        ),
        col("pupilDiamMax", "pupilDiamLag") - col("pupilDiamMax", "pupilDiamLag").mean().over(TRIAL_KEY),
        fixations_long=col("totalFixDur") / col("meanFixDur").median().over(TRIAL_KEY),
        regress_long=col("regressDur") / col("meanFixDur").median().over(TRIAL_KEY),
        step=step,
        is_new=pl.struct(*UNIT_KEY, "word_in_unit").is_first_distinct(),
    )
    words, first_pass, is_new = col("unit_words").first(), col("pass") == 1, col("is_new")
    is_main = col("pass") == col("pass").get(col("pass_rows").arg_max())
    return rows.group_by(UNIT_KEY, maintain_order=True).agg(
        *_of_passes(),
        visit_order=col("order"),
        visit_fixations=col("fixCount").cast(pl.Int64),
        visit_ms=col("totalFixDur"),
        visit_word=col("word_in_unit"),
        visits=pl.len().log1p(),
        fixations=col("fixCount").sum().log1p(),
        time=col("fixations_long").sum().log1p(),
        time_per_word=(col("fixations_long").sum() / words).log1p(),
        words_seen=is_new.sum().log1p(),
        share_seen=is_new.sum() / words,
        reach=(col("word_in_unit").max() + 1) / words,
        saw_last_word=col("word_in_unit").max() + 1 == words,
        first_pass_words=col("word_in_unit").filter(first_pass).n_unique() / words,
        first_pass_time=col("fixations_long").filter(first_pass).sum().log1p(),
        first_pass_reach=(col("word_in_unit").filter(first_pass).max() + 1) / words,
        first_pass_back=(col("step").filter(first_pass) < 0).sum().log1p(),
        first_pass_duration=col("meanFixDur").filter(first_pass).mean(),
        main_pass_words=col("word_in_unit").filter(is_main).n_unique() / words,
        main_pass_duration=col("meanFixDur").filter(is_main).mean(),
        main_pass_exit=(col("word_in_unit").filter(is_main).last() + 1) / words,
        main_pass_exit_duration=col("meanFixDur").filter(is_main).last(),
        enters_at=col("word_in_unit").first() / words,
        saw_first_word=col("word_in_unit").min() == 0,
        mean_word=col("word_in_unit").mean() / words,
        most_visits=col("word_in_unit").unique_counts().max().log1p(),
        longest_visit=col("fixations_long").max().log(),
        words_revisited=(~is_new).sum().log1p(),
        share_revisited=(~is_new).mean(),
        refixated=(col("fixCount") > 1).mean(),
        forward_steps=(col("step") > 0).sum().log1p(),
        backward_steps=(col("step") < 0).sum().log1p(),
        share_backward=(col("step") < 0).mean(),
        forward_step=col("step").filter(col("step") > 0).mean().log(),
        regression_time=col("regress_long").filter(is_new).sum().log1p(),
        regressions=col("nRegressFrom").filter(is_new).sum().log1p(),
        second_pass_words=col("P2stFixation").filter(is_new).mean(),
        mean_duration=col("meanFixDur").mean(),
        longest_duration=col("meanFixDur").max(),
        first_duration=col("firstFixDur").filter(is_new).mean(),
        gaze_duration=col("firstPassFixDur").filter(is_new).mean(),
        saccade_within=col("firstSaccLen").filter(~col("enters")).mean(),
        saccade_in=col("firstSaccLen").filter(col("enters")).mean(),
        saccade_out=col("lastSaccLen").filter(col("enters").shift(-1, fill_value=True)).mean(),
        landing=col("landingPos").mean(),
        pupil=col("pupilDiamMax").mean(),
        pupil_after=col("pupilDiamLag").mean(),
        pupil_peak=col("pupilDiamLag").max(),
    )


def of_areas(fixations: pl.DataFrame) -> pl.DataFrame:
    """`fixations` has `unit`, `x_px, y_px, ms` and the unit's box, in order of time. Distances are in unit widths."""
    col = pl.col
    width_px, height_px = col("right_px") - col("left_px"), col("bottom_px") - col("top_px")
    rows = _with_passes(fixations, "ms").with_columns(
        across=(col("x_px") - col("left_px")) / width_px,
        down=(col("y_px") - col("top_px")) / height_px,
        size=height_px / width_px,
        dx=pl.when(~col("enters")).then(col("x_px").diff() / width_px),
        dy=pl.when(~col("enters")).then(col("y_px").diff() / width_px),
    )
    size, dx, dy, ms = col("size").first(), col("dx"), col("dy"), col("ms")
    is_level = dy.abs() < 0.03
    reads_on, goes_back, sweeps = (
        is_level & dx.is_between(0.01, 0.25),
        is_level & dx.is_between(-0.25, -0.01),
        dx < -0.4,
    )
    band = (col("down") * col("size") * 16).floor()
    cell = (col("across") * 8).floor() + 8 * band
    return rows.group_by(UNIT_KEY, maintain_order=True).agg(
        *(
            measure.name.prefix("area_")
            if not measure.meta.output_name().startswith(ORDER_PREFIX)
            else measure.name.suffix("_area")
            for measure in _of_passes()
        ),
        area_fixations=pl.len().log1p(),
        area_time=(ms.sum() / 250).log1p(),
        area_density=(ms.sum() / 250 / size).log1p(),
        area_mean_ms=ms.log1p().mean(),
        area_spread_ms=ms.log1p().std(),
        area_longest_ms=ms.max().log1p(),
        area_share_long=(ms > 400).mean(),
        area_share_reading=reads_on.mean(),
        area_reading_length=(dx.filter(reads_on).sum() / size).log1p(),
        area_share_back=goes_back.mean(),
        area_sweeps=(sweeps.sum() / size).log1p(),
        area_share_up=(dy < -0.03).mean(),
        area_forward_step=dx.filter(reads_on).mean(),
        area_step_across=dx.abs().mean(),
        area_step_down=dy.abs().mean(),
        area_covered=(cell.n_unique() / (8 * (16 * size).ceil())),
        area_concentration=(cell.unique_counts().max() / pl.len()),
        area_refixations=(pl.len() / cell.n_unique()).log(),
        area_longest_reading=reads_on.fill_null(False)
        .rle()
        .struct.field("len")
        .filter(reads_on.fill_null(False).rle().struct.field("value"))
        .max()
        .log1p(),
        area_lines_back=(dy.is_between(-0.15, -0.03).sum() / size).log1p(),
        area_long_steps_back=(is_level & (dx < -0.12) & (dx > -0.4)).sum().log1p(),
        area_reread_share=((col("down").cum_max() - col("down")) * size > 0.05).mean(),
        area_hot_band=band.unique_counts().max().log1p(),
        area_hot_band_ratio=(band.unique_counts().max() / band.unique_counts().median()).log(),
        area_hot_cell=cell.unique_counts().max().log1p(),
        area_stays=(dx.abs() + dy.abs() < 0.04).mean(),
        area_tight_time=(
            ms.rolling_sum(8) / (1 + 20 * (col("across").rolling_std(8) + col("down").rolling_std(8) * size))
        )
        .max()
        .log1p(),
        area_median_ms=ms.median().log1p(),
        area_upper_ms=ms.quantile(0.9).log1p(),
        area_speed=((dx.abs() + dy.abs()).sum() / ms.sum() * 1000).log1p(),
        area_leaves=col("leaves").sum().log1p(),
        area_depth=col("down").quantile(0.95),
        area_centre_down=col("down").mean(),
        area_spread_down=col("down").std(),
        area_centre_across=col("across").mean(),
        area_spread_across=col("across").std(),
        area_ends_down=col("down").tail(5).median(),
        area_progress=pl.corr("down", "order").fill_nan(None),
        area_late_ms=ms.tail(10).log1p().mean(),
        area_late_step=dx.abs().tail(10).mean(),
        area_late_spread=col("down").tail(10).std() * size,
    )


def _with_passes(rows: pl.DataFrame, duration: str) -> pl.DataFrame:
    """A pass is a run of rows in one unit."""
    enters = pl.any_horizontal(
        pl.col(UNIT_KEY).ne_missing(pl.col(UNIT_KEY).shift()), pl.int_range(pl.len()) == 0
    )
    share = pl.col(duration) / pl.col(duration).sum().over(TRIAL_KEY)
    return (
        rows.with_columns(enters=enters, order=pl.int_range(pl.len()).over(TRIAL_KEY), share=share)
        .with_columns(
            pl.col("enters").cum_sum().over(UNIT_KEY).alias("pass"),
            pass_share=pl.col("share").sum().over(pl.col("enters").cum_sum()),
            pass_rows=pl.len().over(pl.col("enters").cum_sum()),
            elapsed=pl.col("share").cum_sum().over(TRIAL_KEY),
            last_unit=pl.col("unit").last().over(TRIAL_KEY),
            lowest_unit=pl.col("unit").max().over(TRIAL_KEY),
            unit_share=pl.col("share").sum().over(UNIT_KEY),
            passes_left=(pl.col("enters").sum() - pl.col("enters").cum_sum()).over(TRIAL_KEY),
        )
        .with_columns(
            longest_unit=pl.col("unit").get(pl.col("unit_share").arg_max()).over(TRIAL_KEY),
            last_first_seen=pl.col("elapsed")
            .filter(pl.col("unit") == pl.col("last_unit"))
            .first()
            .over(TRIAL_KEY),
        )
    )


def _of_passes() -> list[pl.Expr]:
    col, is_first = pl.col, pl.col("pass") == 1
    named = {
        "time_share": col("share").sum().sqrt(),
        "passes": col("pass").max().log1p(),
        "long_passes": (col("enters") & (col("pass_rows") > 2)).sum().log1p(),
        "longest_pass": col("pass_rows").max().log1p(),
        "longest_pass_share": col("pass_share").max().sqrt(),
        "first_pass": is_first.sum().log1p(),
        "below_the_longest": (col("unit").first() - col("longest_unit").first()).clip(-3, 3),
        "next_to_the_longest": (col("unit").first() - col("longest_unit").first()).abs() == 1,
        "below_all_seen": col("unit").first() == col("lowest_unit").first(),
        "later_passes": (~is_first).sum().log1p(),
        "order_first_seen": col("elapsed").first(),
        "order_last_seen": col("elapsed").last(),
        "order_mean": col("elapsed").mean(),
        "order_is_last": col("passes_left").last() == 0,
        "order_passes_after": col("passes_left").last().log1p(),
        "order_after_the_last_was_seen": col("share")
        .filter(col("elapsed") > col("last_first_seen"))
        .sum()
        .sqrt(),
        "order_seen_before_the_last": col("elapsed").first() < col("last_first_seen").first(),
        "order_below_the_last": (col("unit").first() - col("last_unit").first()).clip(-3, 3),
        "order_next_to_the_last": (col("unit").first() - col("last_unit").first()).abs() == 1,
        "order_last_pass": col("pass_rows").last().log1p(),
        "order_late_share": (col("share") * (6 * (col("elapsed") - 1)).exp()).sum().sqrt(),
    }
    return [measure.alias(name) for name, measure in named.items()]


def completed(units: pl.DataFrame, features: pl.DataFrame) -> pl.DataFrame:
    """Join features to every unit, seen or not, and add each against its page and against its reader."""
    names = [name for name, dtype in features.schema.items() if name not in UNIT_KEY and dtype != pl.List]
    table = left_join(units, features, UNIT_KEY)
    is_seen, value = pl.col(names[0]).is_not_null(), pl.col(names)
    thorough = pl.col(name for name in names if name in _THOROUGHNESS)
    # Beside titles any paragraph looks well read, so a reader's lists and texts are scaled apart.
    of_reader = ["participant", pl.col("kind").is_in(["title", "titles"]).fill_null(False)]
    later, earlier = (
        (thorough.cum_sum(reverse=back) - thorough) / (thorough.cum_count(reverse=back) - 1)
        for back in (True, False)
    )
    neighbours = {
        "_less_next": thorough.shift(-1),
        "_less_previous": thorough.shift(1),
        "_less_later": later,
        "_less_earlier": earlier,
    }
    return (
        table.with_columns(value.cast(pl.Float64).fill_nan(None), pl.selectors.list().fill_null([]))
        .with_columns(
            pl.when(is_seen).then(pl.col(name)).otherwise(pl.col(name).fill_null(0))
            for name in names
            if _is_amount(name)
        )
        .with_columns(
            *(
                (thorough - other).over(TRIAL_KEY).fill_nan(None).name.suffix(suffix + PAGE_SUFFIX)
                for suffix, other in neighbours.items()
            ),
            *(
                (thorough - thorough.mean())
                .shift(-step)
                .over(TRIAL_KEY)
                .name.suffix(f"_at{step:+d}{PAGE_SUFFIX}")
                for step in (-2, -1, 1, 2)
            ),
            (value.rank() / value.count()).over(TRIAL_KEY).name.suffix("_rank" + PAGE_SUFFIX),
            (value - value.mean().over(TRIAL_KEY)).name.suffix(PAGE_SUFFIX),
            ((value - value.mean()) / value.std()).over(of_reader).fill_nan(0).name.suffix(READER_SUFFIX),
        )
    )


def _is_amount(name: str) -> bool:
    """A unit that was never looked at had none of these. Its other features are unknown."""
    amounts = (
        "time",
        "passes",
        "pass",
        "visits",
        "fixations",
        "seen",
        "reach",
        "density",
        "covered",
        "reading",
        "revisited",
        "steps",
    )
    return not name.startswith(ORDER_PREFIX) and any(part in amounts for part in name.split("_"))


@cache
def feature_names(family: str) -> tuple[str, ...]:
    """All that `completed` gives for one of `FAMILIES`, whatever the data."""
    units = pl.DataFrame(schema=dict.fromkeys([*TRIAL_KEY, "kind"], pl.String) | {"unit": pl.Int32})
    inputs = (*WORD_FEATURES, "word_in_unit", "unit_words", "x_px", "y_px", "ms", "leaves", *BOX_COLUMNS)
    rows = units.with_columns(pl.lit(None, pl.Float64).alias(name) for name in inputs)
    features = of_visits(rows) if family == "visits" else of_areas(rows)
    return tuple(completed(units, features).select(pl.col(pl.Float64)).columns)


def chosen_features(table: pl.DataFrame, *, order_features: bool) -> list[str]:
    """Without named readers, "against the reader" would only restate a feature, scaled by held-out pages too."""
    has_readers = "participant" in table.columns and table["participant"].is_not_null().any()
    has_pages = "page" in table.columns and table["page"].n_unique() < len(table)
    return [
        name
        for name, dtype in table.schema.items()
        if dtype.is_float()
        and (order_features or not name.startswith(ORDER_PREFIX))
        and (has_readers or not name.endswith(READER_SUFFIX))
        and (has_pages or not name.endswith(PAGE_SUFFIX))
    ]
