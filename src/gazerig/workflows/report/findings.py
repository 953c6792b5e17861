"""The numbers in a report."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from gazerig.gaze.quality import Tally
from gazerig.proactive.reading_mode import HeldOut, can_hold_out, classify_held_out
from gazerig.storage.dataset import DataSet
from gazerig.workflows.fixations import fixations
from gazerig.workflows.info import summarise, tally_by_participant
from gazerig.workflows.progress import Progress, notes, quietly
from gazerig.workflows.reading_mode import labelled_features


@dataclass(frozen=True)
class Findings:
    """`remarks` are what a reader of the numbers must know."""

    data: DataSet
    summary: dict[str, Any]
    tallies: dict[str | None, Tally]
    fixations: pl.DataFrame
    reading_mode: HeldOut | None
    remarks: list[str]

    @classmethod
    def of(cls, data: DataSet, progress: Progress = quietly) -> "Findings":
        remarks = data.notes
        lacking = [
            source
            for source in data.sources
            if source.manifest.screen.missing_flags() and source.table("fixations").is_empty()
        ]
        if flags := dict.fromkeys(
            flag for source in lacking for flag in source.manifest.screen.missing_flags()
        ):
            remarks.append(
                f"Fixations need the screen's geometry. Give your own values for {' '.join(flags)}."
            )
            notes.warning(remarks[-1])
        found = fixations(
            DataSet([source for source in data.sources if source not in lacking]), progress=progress
        )
        features = labelled_features(data, found)
        held_out = classify_held_out(features) if can_hold_out(features) else None
        tallies = tally_by_participant(data)
        return cls(data, summarise(data, tallies), tallies, found, held_out, remarks)

    def participants(self) -> list[dict[str, Any]]:
        """A row for each participant."""

        def counts(table: pl.DataFrame) -> dict[str | None, int]:
            return dict(table.group_by("participant").len().iter_rows())

        duration_ms = (pl.col("end_ms") - pl.col("start_ms")).mean()
        mean_ms = dict(self.fixations.group_by("participant").agg(duration_ms).iter_rows())
        trials, found = counts(self.data.table("trials")), counts(self.fixations)
        accepted = self.data.table("validations").filter("accepted").group_by("participant")
        errors = accepted.agg(pl.col("accuracy_deg", "precision_rms_deg").mean()).rows_by_key(
            "participant", unique=True
        )
        gaps = counts(self.data.table("events").filter(kind="gap"))
        late = counts(self.data.table("events").filter(kind="late_frame"))
        return [
            {
                "name": name,
                "tally": self.tallies.get(name, Tally()),
                "trials": trials.get(name, 0),
                "fixations": found.get(name),
                "mean_fixation_ms": mean_ms.get(name),
                "errors_deg": errors.get(name, (None, None)),
                "gaps": gaps.get(name, 0),
                "late_frames": late.get(name, 0),
            }
            for name in dict.fromkeys([*self.tallies, *self.data.table("trials")["participant"]])
        ]
