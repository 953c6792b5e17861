"""WebQAmGaze (Ribeiro, Brandl, Søgaard & Hollenstein 2023) as the tables that `gazerig.join` takes."""

from pathlib import Path

import polars as pl

import gazerig

LAPTOP = gazerig.Screen(1280, 720, 290, 163, 600)


def approved(source: Path) -> pl.DataFrame:
    """The participants who pass the authors' checks."""
    return (
        pl.read_csv(source / "participants.csv")
        .filter(
            pl.col("approved_flag") > 0,
            pl.col("webgazer_sample_rate") >= 10,
            pl.col("avg_roi_last_val") > 0,
            ~pl.any_horizontal("target_error", "fixation_error"),
        )
        .select("participant", "set_name")
    )


def write_tables(source: Path, folder: Path) -> dict[str, Path]:
    """`samples`, `fixations`, `words` and `labels` of the participants who pass the authors' checks."""
    people = approved(source)
    points = pl.read_csv(source / "gaze_points.csv.gz").filter(
        pl.col("participant").is_in(people["participant"].to_list())
    )
    points = points.rename({"text_id": "trial", "x": "x_px", "y": "y_px"})
    boxes = people.join(pl.read_csv(source / "word_boxes.csv.gz"), on="set_name", maintain_order="left_right")
    boxes = boxes.with_columns(trial=pl.col("text").str.strip_suffix("_1280_720"))
    tables = {
        "samples": points.drop("duration_ms"),
        "fixations": points.with_columns(start_ms=pl.col("t_ms") - pl.col("duration_ms")),
        "words": boxes.join(points, on=["participant", "trial"], how="semi", maintain_order="left"),
        "labels": pl.read_csv(source / "trials.csv").select(
            "participant", trial="text_id", label="condition"
        ),
    }
    paths = {name: folder / f"{name}.csv" for name in tables}
    for name, table in tables.items():
        table.write_csv(paths[name])
    return paths
