"""A simulated participant's ground truth, as tables under `truth/`."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from gazerig.core.scene import STIMULUS_KINDS
from gazerig.simulator.participant import SimulatedParticipant
from gazerig.simulator.reader.mind import Judgement
from gazerig.storage.schema import PAGE_KEY, conform
from gazerig.storage.timeline import Timeline

_TERMS_PER_INTEREST = 200
_JUDGEMENT_TYPES = dict(
    zip(Judgement._fields, (pl.Int64, pl.String, pl.String, pl.Float64, pl.Int32), strict=True)
)


def truth_tables(
    participant: SimulatedParticipant, taste_group: int | None, timeline: Timeline
) -> dict[str, pl.DataFrame]:
    events = participant.take_truth(timeline.end_us, final=True)
    first_words = timeline.tables["words"].group_by(PAGE_KEY).agg(first_word=pl.col("word_index").min())
    fixations = (
        timeline.place(events.pop("fixations"), "onset_us")
        .join(first_words, on=PAGE_KEY, how="left", maintain_order="left")
        # The simulator counts words within a page, and the tables within a document.
        .with_columns(word_index=pl.col("word_index") + pl.col("first_word"))
        .drop("first_word", "onset_us")
    )
    fixations, saccades, pursuits = rests_and_movements(fixations, PAGE_KEY)
    judgements = pl.DataFrame(participant.mind.take_judgements(final=True), _JUDGEMENT_TYPES, orient="row")
    terms = [
        (timeline.participant, name, stem, weight)
        for name, interest in participant.mind.interests_used.items()
        for stem, weight in sorted(interest.weights.items(), key=lambda term: -term[1])[:_TERMS_PER_INTEREST]
    ]
    reader = {"participant": timeline.participant, "taste_group": taste_group} | asdict(participant.traits)
    tables = {
        "fixations": fixations,
        "saccades": saccades,
        **({"pursuits": pursuits} if len(pursuits) else {}),
        **{name: timeline.place(table, "start_us") for name, table in events.items()},
        "judgements": timeline.place(judgements, "onset_us").drop("page", "onset_us"),
        "interests": pl.DataFrame(
            terms,
            dict.fromkeys(("participant", "interest", "stem"), pl.String) | {"weight": pl.Float64},
            orient="row",
        ),
        "readers": pl.DataFrame([reader], schema_overrides={"taste_group": pl.Int32}),
    }
    return {f"truth/{name}": table for name, table in tables.items()}


def rests_and_movements(
    fixations: pl.DataFrame, keys: Sequence[str] = ()
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The fixations, saccades and straight legs of pursuit, from all the fixations that the eye has given.

    Under a script those include the corners of a pursuit, which last no time, and a blink can part two in one place.
    """
    movements = fixations.select(
        *keys,
        pl.col("end_us").shift().alias("start_us"),
        pl.col("start_us").alias("end_us"),
        pl.col("x_px", "y_px").shift().name.prefix("start_"),
        pl.col("x_px", "y_px").name.prefix("end_"),
        "mode",
    ).slice(1)
    is_pursuit = pl.col("mode").is_in(["pursuit", "following"])
    has_moved = (pl.col("start_x_px") != pl.col("end_x_px")) | (pl.col("start_y_px") != pl.col("end_y_px"))
    return (
        _through_scrolling(fixations)
        .filter(pl.col("end_us") > pl.col("start_us"))
        .with_columns(pl.col("mode").replace("pursuit", "scripted")),
        movements.filter(~is_pursuit & has_moved).drop("mode"),
        movements.filter(is_pursuit).drop("mode"),
    )


def _through_scrolling(fixations: pl.DataFrame) -> pl.DataFrame:
    """An eye that follows its word makes one fixation, whose place is where it was halfway through."""
    if "following" not in fixations["mode"]:
        return fixations
    start, end, y_px, follows = (
        pl.col("start_us"),
        pl.col("end_us"),
        pl.col("y_px"),
        pl.col("mode") == "following",
    )
    done = ((start + end.shift(-1)) / 2 - end) / (start.shift(-1) - end)
    return fixations.with_columns(
        pl.when(follows.shift(-1)).then(end.shift(-1)).otherwise(end).alias("end_us"),
        y_px + pl.when(follows.shift(-1)).then(done.clip(0, 1) * (y_px.shift(-1) - y_px)).otherwise(0),
    ).filter(~follows)


def fixations_on_stimuli(true_fixations: pl.DataFrame, screens: pl.DataFrame) -> pl.DataFrame:
    """What a perfect tracker and detector would give: each fixation, cut to the stimulus that was on display."""
    stimuli = screens.filter(pl.col("kind").is_in(STIMULUS_KINDS))
    firsts = np.searchsorted(
        true_fixations["end_us"].to_numpy(), stimuli["start_us"].to_numpy(), side="right"
    )
    counts = np.searchsorted(true_fixations["start_us"].to_numpy(), stimuli["end_us"].to_numpy()) - firsts
    shown = np.repeat(np.arange(len(stimuli)), counts)
    rows = np.arange(len(shown)) + (firsts - counts.cumsum() + counts)[shown]
    found, on_display = true_fixations[rows], stimuli[shown]
    return conform(
        "fixations",
        on_display.select(
            *PAGE_KEY,
            pl.max_horizontal("start_us", found["start_us"]),
            pl.min_horizontal("end_us", found["end_us"]),
            found["x_px"],
            found["y_px"],
        ),
    )
