"""One picture of simulated beside real."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gazerig.generation.realism import profile
from gazerig.generation.realism.profile import LEVELS, Profile
from gazerig.storage.output import replacing

_COLOURS = ("#d55e00", "#0072b2")  # Simulated, real; distinct to the colour-blind.
_HISTOGRAMS = {
    "duration": ("Fixation duration, ms", np.arange(0, 601, 30)),
    "saccade": ("Saccade along a line, letters", np.arange(-14, 25, 2)),
}
_CURVES = (profile.SKIPPING, profile.REFIXATION, profile.LANDING, profile.FREQUENCY, profile.MAIN_SEQUENCE)
Pair = tuple[Profile, Profile]


def draw(reading: Pair, signal: Pair, out: Path) -> None:
    """In the format that the name of `out` ends in. Bars are two standard errors each way."""
    figure = Figure(figsize=(11, 8.5), layout="constrained")
    panels = list(figure.subplots(3, 3).flat)
    for axes, name in zip(panels, _HISTOGRAMS, strict=False):
        _histogram(axes, reading, name)
    for axes, title in zip(
        panels[2:], (*_CURVES[:4], profile.SWEEPS, _CURVES[4], profile.NOISE), strict=True
    ):
        pair = signal if title in (profile.MAIN_SEQUENCE, profile.NOISE) else reading
        (_curve if title in _CURVES else _ratios)(axes, pair, title)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.title.set_fontsize(10)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    sources = dict.fromkeys(pair[1].source for pair in (reading, signal))
    figure.supxlabel(f"Real: {'; '.join(sources)}. Bars: two standard errors.", fontsize=8, parse_math=False)
    with replacing(out) as file:
        figure.savefig(file, format=out.suffix[1:].lower(), dpi=90)


def _histogram(axes: Axes, pair: Pair, name: str) -> None:
    title, edges = _HISTOGRAMS[name]
    for side, label, colour in zip(pair, ("Simulated", "Real"), _COLOURS, strict=True):
        if name in side.quantiles:
            shares = np.diff(np.interp(edges, side.quantiles[name], LEVELS))
            axes.stairs(shares, edges, color=colour, label=label, linewidth=1.8)
    axes.set(title=title, ylabel="Share")


def _rows(pair: Pair, title: str) -> list[str]:
    simulated, real = (side.tables.get(title, {}) for side in pair)
    return [row for row in real if row in simulated]


def _curve(axes: Axes, pair: Pair, title: str) -> None:
    measure, _, by = title.partition(", by ")
    axes.set(title=measure, xlabel=by.capitalize())
    if rows := _rows(pair, title):
        for side, colour in zip(pair, _COLOURS, strict=True):
            values, errors = np.array([side.tables[title][row] for row in rows]).T
            axes.errorbar(rows, values, 2 * errors, color=colour, marker="o", markersize=4, capsize=2)


def _ratios(axes: Axes, pair: Pair, title: str) -> None:
    """For figures in different units."""
    axes.set(title=title, xlabel="As a multiple of the real figure", yticks=[])
    rows = [row for row in _rows(pair, title) if pair[1].tables[title][row].value > 0]
    for place, row in enumerate(rows):
        real = pair[1].tables[title][row].value
        for side, colour, shift in zip(pair, _COLOURS, (-0.09, 0.09), strict=True):
            value, error = side.tables[title][row]
            axes.errorbar(
                value / real, place + shift, xerr=2 * error / real, color=colour, marker="o", markersize=4
            )
        axes.text(0.02, place - 0.28, f"{row} ({real:g})", transform=axes.get_yaxis_transform(), fontsize=8)
    axes.set_ylim(len(rows) - 0.6, -0.7)
