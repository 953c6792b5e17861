"""Where the crosses were, in data whose `screens` do not say: that of gazerig 0.2.0 and earlier."""

import polars as pl

from gazerig.storage.manifest import Manifest
from gazerig.storage.schema import TRIAL_KEY


def with_cross_places(screens: pl.DataFrame, words: pl.DataFrame, manifest: Manifest) -> pl.DataFrame:
    """Those versions drew it 2.25 font sizes before the first word, or else in the centre."""
    settings, screen = manifest.settings, manifest.screen
    is_ours = "experiment" in settings or "inputs_digest" in settings
    if not (is_ours and screen.width_px and screen.height_px):
        return screens.with_columns(
            target_x_px=pl.lit(None, pl.Float64), target_y_px=pl.lit(None, pl.Float64)
        )
    style = settings.get("experiment", {}).get("style", {})
    font_px = style.get("font_px") or max(6, round(28 * screen.height_px / 1080))
    before_text = words.filter(page=0, word_index=0).select(
        *TRIAL_KEY,
        target_x_px=(pl.col("left_px") - 2.25 * font_px).clip(font_px / 2),
        target_y_px=(pl.col("top_px") + pl.col("bottom_px")) / 2,
    )
    is_cross = pl.col("kind") == "target"
    return screens.join(before_text, on=TRIAL_KEY, how="left", maintain_order="left").with_columns(
        target_x_px=pl.when(is_cross).then(pl.col("target_x_px").fill_null(screen.width_px / 2)),
        target_y_px=pl.when(is_cross).then(pl.col("target_y_px").fill_null(screen.height_px / 2)),
    )
