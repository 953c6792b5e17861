"""Line assignment and all word measures, against eyekit's `warp` and six of its measures, on real readers."""

import os
import tempfile
from pathlib import Path
from typing import Any

import eyekit
import polars as pl
from eyekit.text import InterestArea
from harness import Result, best_seconds

import gazerig
from gazerig.core.page import Box
from gazerig.gaze.scanpaths import Scanpaths

PEER_MEASURES = {
    "first_fixation_ms": "initial_fixation_duration",
    "gaze_ms": "gaze_duration",
    "go_past_ms": "go_past_duration",
    "total_ms": "total_fixation_duration",
    "second_pass_ms": "second_pass_duration",
    "regressions_in": "number_of_regressions_in",
}


def run() -> list[Result]:
    if "GAZERIG_DATA" not in os.environ:
        print("Skipped: GAZERIG_DATA does not name the folder of real data.")
        return []
    folder = Path(os.environ["GAZERIG_DATA"], "carr2022")
    fixations, words = pl.read_csv(folder / "fixations.csv"), pl.read_csv(folder / "words.csv")
    trials = _eyekit_trials(fixations, words)
    peer = len(fixations) / best_seconds(lambda: _eyekit_measures(trials), repeats=2)
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for copies in (1, 30):
            many = pl.concat(fixations.with_columns(pl.col("trial") + f"-{copy}") for copy in range(copies))
            many.write_csv(path := Path(scratch, f"{copies}.csv"))
            for job, seconds in _our_seconds(path, folder / "words.csv").items():
                label = f"{job}, {24 * copies} trials"
                results.append(
                    Result(label, len(many) / seconds, "eyekit, in memory", peer, "fixations/s", 30)
                )
    return [*results, _agreement(folder.with_name("almadi"))]


def _agreement(folder: Path) -> Result:
    """eyekit makes its areas by typesetting, so each is given the file's box instead."""
    result = gazerig.measures(gazerig.join(fixations=folder / "fixations.csv", words=folder / "words.csv"))
    words = result.words.partition_by("participant", "trial", as_dict=True)
    equal = []
    for key, fixations in result.fixations.partition_by("participant", "trial", as_dict=True).items():
        middle_px = (words[key]["top_px"][0] + words[key]["bottom_px"][0]) // 2
        y_px = (
            pl.when(pl.col("line").is_not_null()).then(middle_px).otherwise("y_px")
        )  # as snap_to_lines does
        sequence = eyekit.FixationSequence(
            fixations.select(pl.col("x_px").floor(), y_px, "start_ms", "end_ms").rows()
        )
        for word in words[key].iter_rows(named=True):
            for ours, theirs in PEER_MEASURES.items():
                # eyekit also counts time off the text in these two, and no regression to a skipped word.
                is_off_text = ours in ("go_past_ms", "regressions_in") and fixations["word_index"].has_nulls()
                if not is_off_text and not (ours == "regressions_in" and word["skipped"]):
                    equal.append(
                        (word[ours] or 0) == (getattr(eyekit.measure, theirs)(_Boxed(word), sequence) or 0)
                    )
    return Result("Measures equal to eyekit's", sum(equal), "those compared", len(equal), "values", 1)


class _Boxed(InterestArea):
    right_to_left = False

    def __init__(self, word: dict) -> None:
        self._box = Box(*(word[edge] for edge in Box._fields))

    def __contains__(self, fixation: Any) -> bool:
        return self._box.contains(fixation.x, fixation.y)

    def is_before(self, fixation: Any) -> bool:
        return fixation.x >= self._box.right_px

    def is_after(self, fixation: Any) -> bool:
        return fixation.x < self._box.left_px


def _our_seconds(fixations: Path, words: Path) -> dict[str, float]:
    def joined() -> gazerig.DataSet:
        return gazerig.join(fixations=fixations, words=words, columns={"doc_id": "passage"})

    tables = gazerig.fixations(data := joined()), data.table("words"), data.table("areas")
    return {
        "Lines and word measures, in memory": best_seconds(lambda: Scanpaths(*tables).word_measures()),
        "From CSV to every table": best_seconds(lambda: gazerig.measures(joined())),
    }


def _eyekit_trials(fixations: pl.DataFrame, words: pl.DataFrame) -> list[tuple[object, list, list]]:
    """Typesetting is left out of eyekit's time."""
    blocks = {}
    for (passage,), rows in words.group_by("passage"):
        lines = rows.group_by("line", maintain_order=True).agg(pl.col("word").str.join(" "))["word"].to_list()
        block = eyekit.TextBlock(
            lines, position=(360, 161), font_face="Courier New", font_size=26.667, line_height=64
        )
        blocks[passage] = block, list(block.words(alphabetical_only=False))
    return [
        (*blocks[rows["passage"][0]], rows.select("x", "y", "start_ms", "end_ms").rows())
        for _, rows in fixations.group_by("trial")
    ]


def _eyekit_measures(trials: list[tuple[object, list, list]]) -> None:
    for block, areas, rows in trials:
        sequence = eyekit.FixationSequence(rows)
        sequence.snap_to_lines(block, method="warp")
        for name in PEER_MEASURES.values():
            getattr(eyekit.measure, name)(areas, sequence)
