"""The words that query models take a reader to have looked at."""

import polars as pl

import gazerig
from gazerig.proactive.tasks.looks import looks_of

COUNT, PER_LINE, EACH_MS = 24, 6, 400
NUMBER = pl.int_range(COUNT, eager=True)
X_PX, Y_PX = 200 + 100 * (NUMBER % PER_LINE), 200 + 60 * (NUMBER // PER_LINE)


def reading(participant, scroll_px=0, unfixated=-1):
    """Gaze rests on each word in turn. On the `unfixated` one, the tracker reported no fixation."""
    looks = pl.DataFrame({"start_ms": NUMBER * EACH_MS, "x_px": X_PX, "y_px": Y_PX})
    samples = looks[NUMBER.repeat_by(EACH_MS // 20).explode()].select(
        "x_px", "y_px", t_ms=20 * pl.int_range(pl.len())
    )
    fixations = looks.with_columns(end_ms=pl.col("start_ms") + EACH_MS - 20).filter(NUMBER.ne(unfixated))
    top_px = Y_PX + scroll_px - 20
    boxes = {"left": X_PX - 40, "right": X_PX + 40, "top": top_px, "bottom": top_px + 40}
    return gazerig.join(
        samples,
        fixations=fixations,
        words=pl.DataFrame({"word": "seals", **boxes}),
        scroll=pl.DataFrame({"t_ms": [0], "scroll_y_px": [scroll_px]}) if scroll_px else None,
        participant=participant,
        screen=gazerig.Screen(),
    )


def test_a_glide_on_a_page_that_scrolls_moves_no_look_off_its_word():
    looks = looks_of(reading("a", scroll_px=800, unfixated=8))
    assert len(looks) > COUNT
    assert looks["word_index"].to_list() == (looks["start_ms"] // EACH_MS).to_list()


def test_a_still_page_keeps_its_words_beside_one_that_scrolls():
    looks = looks_of(gazerig.open_data([reading("a"), reading("b", scroll_px=800)]))
    assert looks["word_index"].to_list() == 2 * NUMBER.to_list()
