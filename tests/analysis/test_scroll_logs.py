"""Outside gaze with its log of scrolling, on a page whose measures can be worked out by hand."""

import polars as pl
import pytest

import gazerig

SCREEN = gazerig.Screen(1000, 800, 300, 240, 600)
TOPS_PX = {"top": 100, "middle": 1100, "passed": 2100, "foot": 3100}
WORDS = pl.DataFrame(
    {"word": list(TOPS_PX), "left": 400, "top": list(TOPS_PX.values()), "right": 520}
).with_columns(bottom=pl.col("top") + 40)
LOG = pl.DataFrame({"t_ms": [1000, 1500, 2000], "scroll_y_px": [800, 800, 2600]})
FIXATIONS = pl.DataFrame(
    {"start_ms": [0, 1000, 2000], "end_ms": [1000, 2000, 3000], "x_px": 460, "y_px": [120, 320, 520]}
)
SAMPLES = pl.DataFrame({"t_ms": range(0, 3001, 4), "x_px": 460}).with_columns(
    y_px=120 + 200 * (pl.col("t_ms") // 1000).clip(0, 2)
)
ON_PAGE = pl.col("y_px") + pl.col("y_px").replace_strict({120: 0, 320: 800, 520: 2600})


def joined(scroll=LOG, **given):
    return gazerig.join(
        **{"fixations": FIXATIONS, "words": WORDS, "screen": SCREEN, "scroll": scroll} | given
    )


def measured(data, **options):
    return gazerig.measures(data, language="none", **options)


def assert_as_worked_out(data):
    result = measured(data)
    assert result.fixations["word"].to_list() == ["top", "middle", "foot"]
    assert result.fixations["y_px"].to_list() == pytest.approx([120, 1120, 3120], abs=1)
    assert result.fixations["screen_y_px"].to_list() == pytest.approx([120, 320, 520], abs=1)
    assert result.words["in_view_ms"].to_list() == pytest.approx([1000, 1000, 0, 1000], abs=0.01)
    assert result.words["skipped"].to_list() == [False, False, None, False]


def turned(table, *names, height_px=800):
    return table.with_columns((height_px - pl.col(names)).name.keep())


def test_given_fixations_and_samples_land_on_the_page():
    assert_as_worked_out(joined())
    assert_as_worked_out(joined(gaze=SAMPLES, fixations=None))


def test_the_page_starts_at_its_top_and_rows_that_change_nothing_are_dropped():
    log = pl.DataFrame({"t_ms": [2000, 1000, 1000, 1200, 1500], "scroll_y_px": [2600, 5, 800, None, 800]})
    views = joined(log).table("views")
    assert views.select("t_us", "scroll_y_px").rows() == [(0, 0), (1_000_000, 800), (2_000_000, 2600)]


@pytest.mark.parametrize(
    ("time", "per_ms", "scroll", "options"),
    [
        ("Time [s]", 0.001, "scrollY", {}),
        ("timestamp_us", 1000, "scroll_top", {}),
        ("time", 0.001, "window.pageYOffset", {"time_unit": "s"}),
        ("Clock", 0.001, "Down", {"columns": {"scroll_t_s": "Clock", "scroll_y": "Down"}}),
    ],
)
def test_other_headings_and_units(time, per_ms, scroll, options):
    log = LOG.with_columns(pl.col("t_ms") * per_ms).rename({"t_ms": time, "scroll_y_px": scroll})
    assert_as_worked_out(joined(log, **options))


def test_a_log_may_share_the_heading_of_the_gazes_clock_or_have_its_own():
    gaze = SAMPLES.rename({"t_ms": "Clock"})
    shared = {"gaze": gaze, "fixations": None, "columns": {"t_ms": "Clock"}}
    assert_as_worked_out(joined(LOG.rename({"t_ms": "Clock"}), **shared))
    assert_as_worked_out(joined(LOG.select("scroll_y_px", t_s=pl.col("t_ms") / 1000), **shared))


def test_y_up_turns_the_gaze_and_the_boxes_and_not_the_scrolling():
    words = turned(WORDS, "top", "bottom")
    assert_as_worked_out(joined(fixations=turned(FIXATIONS, "y_px"), words=words, y_up=True))
    assert_as_worked_out(joined(gaze=turned(SAMPLES, "y_px"), fixations=None, words=words, y_up=True))


@pytest.mark.parametrize(("name", "gaze"), [("fixations", FIXATIONS), ("gaze", SAMPLES)])
def test_a_column_of_heights_on_the_page_is_a_log(name, gaze):
    gaze, given = gaze.with_columns(y_abs=ON_PAGE), {"fixations": None, "columns": {"page_y": "y_abs"}}
    assert_as_worked_out(joined(None, **given | {name: gaze}))
    from_foot = turned(turned(gaze, "y_px"), "y_abs", height_px=3400)
    words = turned(WORDS, "top", "bottom", height_px=3400)
    assert_as_worked_out(joined(None, words=words, y_up=True, **given | {name: from_foot}))


def test_lost_samples_say_nothing_of_the_scrolling():
    is_lost = pl.col("t_ms").is_between(1400, 1420)
    gaze = SAMPLES.with_columns(y_abs=ON_PAGE).with_columns(
        pl.when(~is_lost).then(pl.col("x_px", "y_px", "y_abs")).otherwise(0)
    )
    assert_as_worked_out(joined(None, gaze=gaze, fixations=None, columns={"page_y": "y_abs"}))


def test_gaze_in_fractions_is_exported_with_its_place_on_the_page(tmp_path):
    gaze = SAMPLES.select("t_ms", x=pl.col("x_px") / 1000, y=pl.col("y_px") / 800)
    data = joined(gaze=gaze, fixations=None, columns={"x": "x", "y": "y"}, gaze_unit="fraction")
    assert_as_worked_out(data)
    samples = pl.read_csv(gazerig.export(data, tmp_path / "csv") / "samples.csv")
    assert samples["page_y_px"].to_list() == pytest.approx(SAMPLES.select(ON_PAGE).to_series().to_list())


def test_the_pages_pixels_count_from_its_window_and_gaze_on_the_toolbar_is_on_no_page():
    log = LOG.with_columns(
        window_left=pl.Series([50, None, None]), window_top=90, scroll_x_px=pl.Series([0, 0, 30])
    )
    fixations = pl.DataFrame(
        {
            "start_ms": [0, 1000, 1500, 2000],
            "duration_ms": 400,
            "x": [510, 510, 510, 480],
            "y": [210, 410, 40, 610],
        }
    )
    for clean in (None, "usual", "merge_ms=500,merge_deg=1"):
        found = measured(joined(log, fixations=fixations), clean=clean).fixations
        assert found.select("x_px", "y_px", "screen_y_px", "on_page", "word").rows() == [
            (460, 120, 210, True, "top"),
            (460, 1120, 410, True, "middle"),
            (None, None, 40, False, None),
            (460, 3120, 610, True, "foot"),
        ]


def test_samples_on_the_toolbar_make_a_fixation_without_a_place_on_the_page():
    on_toolbar = pl.col("t_ms").is_between(1400, 1700)
    gaze = SAMPLES.with_columns(y_px=pl.when(on_toolbar).then(40).otherwise(pl.col("y_px") + 90))
    data = joined(LOG.with_columns(window_top=90), gaze=gaze, fixations=None)
    result = measured(data, clean="usual,max_ms=2000", characters=True)
    assert result.fixations["word"].to_list() == ["top", "middle", None, "middle", "foot"]
    assert result.saccades["end_y_px"].is_null().to_list() == [False, True, False, False]
    assert result.saccades["amplitude_deg"].max() < 12
    assert result.words["visits"].to_list() == [1, 2, None, 1]


def two_trials():
    later = FIXATIONS.with_columns(pl.col("start_ms", "end_ms") + 60_000, trial=pl.lit("b"))
    return pl.concat([FIXATIONS.with_columns(trial=pl.lit("a")), later])


@pytest.mark.parametrize("log", [LOG, LOG.with_columns(trial=pl.lit("a"))], ids=["by time", "by trial"])
def test_a_trial_without_rows_stayed_at_its_top(log):
    words = measured(joined(log, fixations=two_trials())).words
    assert words["in_view_ms"].to_list() == [1000, 1000, 0, 1000, 3000, 0, 0, 0]


@pytest.mark.parametrize("pages", [(0, 1), ("intro", "story")])
def test_each_page_has_its_own_scrolling_and_time(pages):
    first, second = (pl.lit(page).alias("page") for page in pages)
    data = joined(
        LOG.with_columns(first),
        fixations=two_trials().select(pl.exclude("trial"), pl.when(trial="a").then(first).otherwise(second)),
        words=pl.concat([WORDS.with_columns(first), WORDS.with_columns(second)]),
    )
    assert measured(data).words["in_view_ms"].to_list() == [1000, 1000, 0, 1000, 3000, 0, 0, 0]


def test_areas_and_characters_that_were_never_in_view_have_no_measures():
    areas = pl.DataFrame({"left": 0, "right": 900, "top": [700, 1700], "bottom": [900, 2500]})
    result = measured(joined(areas=areas), characters=True)
    assert result.areas.select("in_view_ms", "total_ms").rows() == [(2000, 0), (0, None)]
    assert result.characters.filter(pl.col("total_ms").is_null())["character"].str.join().item() == "passed"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"scroll": LOG.with_columns(pl.col("t_ms") + 1.7e12)},
            "miss the gaze's.* 1700000001000 to .* 0 to 3000 ms",
        ),
        ({"scroll": LOG.with_columns(pl.col("t_ms") + 1e6), "fixations": two_trials()}, "miss the gaze's"),
        ({"screen": None}, "screen's size"),
        ({"scroll": LOG.rename({"t_ms": "time"})}, "which unit time is in"),
        ({"scroll": LOG.with_columns(t_ms=pl.Series([1, None, 3]))}, "row 1: it has no usable time"),
        ({"scroll": LOG.with_columns(pl.col("scroll_y_px") / 2600)}, "fractions of the page"),
        ({"scroll": LOG.with_columns(scroll_y_px=1e12)}, "no page scrolls that far"),
        ({"scroll": LOG.with_columns(scroll_y_px=None)}, "No row"),
        ({"scroll": LOG.with_columns(window_top=900)}, "top above its bottom"),
        ({"scroll": LOG.drop("scroll_y_px")}, "needs the columns time, scroll_y_px"),
        ({"scroll": LOG.with_columns(trial=7)}, "No row .* fits a trial"),
        ({"scroll": None, "columns": {"scroll_y": "Down"}}, "no table that can use scroll_y_px"),
    ],
)
def test_a_log_that_cannot_be_right_is_refused(given, message):
    with pytest.raises(gazerig.InputError, match=message):
        joined(**given)


def test_the_command_stores_the_log(cli, tmp_path):
    flags = []
    for name, table in {"fixations": FIXATIONS, "words": WORDS, "scroll": LOG}.items():
        table.write_csv(tmp_path / f"{name}.csv")
        flags += [f"--{name}", tmp_path / f"{name}.csv"]
    assert cli("import", *flags, "--screen", "1000x800", "--out", tmp_path / "stored")[0] == 0
    assert_as_worked_out(tmp_path / "stored")


def test_our_own_table_of_fixations_can_be_given_again():
    again = measured(gazerig.join(fixations=measured(joined()).fixations.drop("participant"), words=WORDS))
    assert again.fixations["word"].to_list() == ["top", "middle", "foot"]


@pytest.mark.slow
def test_real_readers_who_scrolled_fixated_the_authors_paragraphs_and_words_in_view(real_data):
    folder = real_data / "gazere"
    data = gazerig.join(
        fixations=pl.read_csv(folder / "fixations.csv.gz").filter(corpus="GoogleNQ"),
        words=folder / "word_boxes.csv.gz",
        columns={"trial": "doc", "page_y": "y_abs"},
        y_up=True,
        screen=gazerig.Screen(2560, 1440),
    )
    result = measured(data, correct_drift=False)
    pairs = result.fixations.filter(pl.col("paragraph_id") >= 0).join(
        result.words, on=["participant", "trial", "word_index"]
    )
    assert len(pairs) > 80_000
    assert (pairs["paragraph_id"] == pairs["paragraph_id_right"]).mean() > 0.999
    assert pairs["in_view_ms"].min() > 0
