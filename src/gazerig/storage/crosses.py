"""Where the crosses were, in data whose `screens` do not say: that of gazerig 0.2.0 and earlier."""

from collections.abc import Callable

import polars as pl

from gazerig.storage.manifest import Manifest
from gazerig.storage.schema import TRIAL_KEY, conform


def with_cross_places(
    screens: pl.DataFrame, words: Callable[[], pl.DataFrame], manifest: Manifest
) -> pl.DataFrame:
    """Those versions drew a cross 2.25 font sizes before the first word, or else in the centre."""
    screens, settings, screen = conform("screens", screens), manifest.settings, manifest.screen
    is_unplaced = (pl.col("kind") == "target") & pl.col("target_x_px").is_null()
    knows_style = "experiment" in settings or "inputs_digest" in settings
    if not (
        knows_style and screen.width_px and screen.height_px and screens.select(is_unplaced.any()).item()
    ):
        return screens
    style = settings.get("experiment", {}).get("style", {})
    font_px = style.get("font_px") or max(6, round(28 * screen.height_px / 1080))
    before_text = (
        words()
        .filter(page=0, word_index=0)
        .select(
            *TRIAL_KEY,
            x_px=(pl.col("left_px") - 2.25 * font_px).clip(font_px / 2),
            y_px=(pl.col("top_px") + pl.col("bottom_px")) / 2,
        )
    )
    return (
        screens.join(before_text, on=TRIAL_KEY, how="left", maintain_order="left")
        .with_columns(
            pl.when(is_unplaced)
            .then(pl.col(name).fill_null(size_px / 2))
            .otherwise(f"target_{name}")
            .alias(f"target_{name}")
            for name, size_px in (("x_px", screen.width_px), ("y_px", screen.height_px))
        )
        .drop("x_px", "y_px")
    )
