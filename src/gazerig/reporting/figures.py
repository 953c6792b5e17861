"""The report's plots as matplotlib figures. Nothing here touches pyplot."""

import io
import textwrap
from collections.abc import Collection

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.text import Text

from gazerig.analysis.cleaning.preprocessing import Corrections, Preprocessing
from gazerig.analysis.cleaning.rules import Cleaning
from gazerig.analysis.data import Data, open_data
from gazerig.analysis.scrolling import IN_VIEW
from gazerig.core.arguments import guarded
from gazerig.core.errors import InputError
from gazerig.core.page import Box
from gazerig.core.progress import Progress, quietly
from gazerig.core.screen import Geometry
from gazerig.reporting import drawing, style
from gazerig.reporting.findings import Findings
from gazerig.reporting.lettering import families_for
from gazerig.reporting.models import Models
from gazerig.reporting.pages import PageView
from gazerig.reporting.word_values import SHADINGS, are_unseen

_WIDTH_IN, _CAPTION_LETTERS = 8.0, 120
_MOST_WIDTHS, _MOST_WIDTHS_SCROLLED, _MOST_WIDTHS_ASKED = 1.5, 4, 40  # a figure's height


class _NotebookFigure(Figure):
    """Shows in a notebook in which pyplot was never used."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()


class Figures:
    """The plots of `report`, for some data.

    Each method draws on `ax`, or else on a new figure, and returns the figure. `participant`, `trial` and `page`
    (from 0) choose a page, and each is by default the first that fits. It raises `InputError` if there is no such
    page, or nothing to draw. `y_px=(top, bottom)` draws that part of the page. Without it, a page that scrolls is
    cut at four times its width.

    Parameters
    ----------
    data : path, DataFrame, DataSet or a list of those
    screen : Screen, optional
        Needed when the data does not hold its own geometry.
    models : Model, path or a list of those
        From `train`, at most one for each task.
    trust : collection of str
        For the file of a model of your own, the types in it that skops does not vouch for.
    detector, correct_drift, corrections, line_column, first_line, clean
        As for `measures`. With the same values, the fixations and the words' measures are the same.
    progress : callable, optional
        Is called with the number of trials done, and their total.

    Attributes
    ----------
    participants, trials : DataFrame
        The report's tables of quality. A trial's `flags` are the reasons to distrust it.

    Examples
    --------
    >>> data = gazerig.simulate("study", readers=1, pages=1, device="tobii-1750")
    >>> gazerig.Figures(data).scanpath().savefig("scanpath.png")
    """

    def __init__(
        self,
        data: Data,
        *,
        screen: Geometry | None = None,
        models: Models = (),
        trust: Collection[str] = (),
        detector: str = "adaptive",
        correct_drift: bool = True,
        corrections: Corrections = None,
        line_column: str | None = None,
        first_line: int | None = None,
        clean: str | Cleaning | None = None,
        progress: Progress = quietly,
    ) -> None:
        steps = Preprocessing.of(
            detector=detector,
            correct_drift=correct_drift,
            corrections=corrections,
            line_column=line_column,
            first_line=first_line,
            clean=clean,
        )
        self._findings = Findings.of(open_data(data, screen), progress, models, trust, steps)
        self.participants, self.trials = self._findings.participants, self._findings.trials

    @guarded
    def scanpath(
        self,
        participant: str | None = None,
        trial: str | int | None = None,
        page: int | None = None,
        *,
        until_s: float = np.inf,
        raw: bool = False,
        y_px: tuple[float, float] | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Fixations over the stimulus, and with `raw` the gaze too. `until_s` gives a frame of the replay."""
        view = self._view(participant, trial, page)
        until_ms = view.span_ms[0] + 1000 * until_s
        fixations = view.fixations.filter(pl.col("start_ms") <= until_ms)
        ax = _stage(view, ax, y_px, *fixations["y_px"].tail(int(np.isfinite(until_s))))
        if raw or view.fixations.is_empty():
            trace = view.trace[view.trace["t_ms"] <= until_ms]
            ax.plot(trace["x_px"], trace["y_px"], color=style.QUIET, alpha=0.45, linewidth=0.6)
        drawing.scanpath(ax, view.layout, fixations)
        return self._finished(ax, view.trial_key[:1])

    @guarded
    def lines(
        self,
        participant: str | None = None,
        trial: str | int | None = None,
        page: int | None = None,
        *,
        y_px: tuple[float, float] | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Each fixation on its line and where it was measured, with what was left out and why."""
        view = self._text_view(participant, trial, page)
        drawing.lines(ax := _stage(view, ax, y_px), view)
        _caption(ax, _exclusions(view))
        return self._finished(ax, view.trial_key[:1])

    @guarded
    def words(
        self,
        participant: str | None = None,
        trial: str | int | None = None,
        page: int | None = None,
        *,
        measure: str = "total_ms",
        pooled: bool = False,
        y_px: tuple[float, float] | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Words shaded by a `measure` of `words.csv`; with `pooled`, by its mean over all readings of the text."""
        if measure not in (names := [each.name for each in SHADINGS]):
            raise InputError(f"There is no measure {measure!r}. Choose one of {', '.join(names)}.")
        view, row = self._text_view(participant, trial, page), names.index(measure)
        every = view.text.means if pooled else view.word_values
        values, is_unseen = every[row], are_unseen(every)
        if measure == IN_VIEW and np.isnan(values).all():
            raise InputError(f"{view.name} has no {IN_VIEW}, which needs a page that scrolls.")
        ax = _stage(view, ax, y_px)
        scale = ScalarMappable(cmap=drawing.SHADES)
        scale.set_array(np.append(values, [] if SHADINGS[row].kind == "level" else 0))
        scale.autoscale()
        drawing.shades(ax, view, values, scale, () if pooled else view.excluded, is_unseen)
        _caption(ax, ["Grey words were never in view."] if is_unseen.any() else [])
        _figure_of(ax).colorbar(scale, ax=ax, shrink=_key_share(ax), aspect=25, label=measure)
        if pooled:
            _title(ax, f"{view.subject or 'The same text'} · mean of {view.text.readers:,} who read it")
        else:
            _caption(ax, _exclusions(view))
        shown = [each for each in self._findings.pages if each.text is view.text] if pooled else [view]
        return self._finished(ax, {each.trial["participant"] for each in shown})

    @guarded
    def heat_map(
        self,
        participant: str | None = None,
        trial: str | int | None = None,
        page: int | None = None,
        *,
        pooled: bool = False,
        y_px: tuple[float, float] | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Fixation time over the stimulus; with `pooled`, that of all who saw the same page."""
        view = self._view(participant, trial, page)
        ax, layout = _stage(view, ax, y_px), view.layout
        drawing.heat(ax, layout, layout.heat(layout.fixations if pooled else view.analysed))
        if pooled:
            _title(ax, f"{view.subject or 'The same page'} · pooled over {view.viewers:,} who saw it")
        shown = [each for each in self._findings.pages if each.layout is layout] if pooled else [view]
        return self._finished(ax, {each.trial["participant"] for each in shown})

    @guarded
    def reading_mode(
        self,
        participant: str | None = None,
        trial: str | int | None = None,
        page: int | None = None,
        *,
        model: str = "",
        on_text: bool = False,
        y_px: tuple[float, float] | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """A model's value at each fixation, over time or `on_text`. By default it is the page's first model."""
        view = self._view(participant, trial, page)
        curves = self._findings.curves_of(view)
        if (curve := next((each for each in curves if each.credit.startswith(model)), None)) is None:
            known = "; ".join(each.credit for each in curves) or "none, since that needs fixations on a text"
            raise InputError(f"{view.name} has no such values. Its models are: {known}.")
        values = view.fixations[curve.credit].to_numpy()
        if on_text:
            ax = _stage(view, ax, y_px)
            drawing.scanpath(ax, view.layout, view.fixations, values)
            key = _figure_of(ax).colorbar(
                ScalarMappable(cmap=drawing.VALUES), ax=ax, shrink=_key_share(ax), aspect=25
            )
            key.set_ticks([0, 1], labels=[curve.labels[0], curve.labels[-1]], parse_math=False)
            _caption(ax, [curve.credit])
        else:
            ax = _plot(ax, 2.2)
            drawing.values_over_time(ax, view, values)
            ax.set_yticks([0, 1], [curve.labels[0], curve.labels[-1]], parse_math=False)
            _title(ax, f"{_whose(view)}\n{curve.credit}")
        return self._finished(ax, view.trial_key[:1])

    @guarded
    def relevance(
        self,
        participant: str | None = None,
        trial: str | int | None = None,
        page: int | None = None,
        *,
        y_px: tuple[float, float] | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """The inferred query on the words, judgements on the areas, and below them which model gave each."""
        view = self._view(participant, trial, page)
        interest = self._findings.interests[view.trial_key]
        if not (interest.facts or interest.marks or interest.query):
            raise InputError(f"Nothing is known of the relevance of {view.name}. Give a model in `models`.")
        ax, lines = _stage(view, ax, y_px), list(interest.facts)
        drawing.interest(ax, view.layout, interest)
        if query := interest.query:
            lines += [f"Query: {', '.join(query.terms) or 'no term'}.", query.credit]
        _caption(ax, lines)
        return self._finished(ax, view.trial_key[:1])

    @guarded
    def calibration(
        self, participant: str | None = None, *, number: int | None = None, ax: Axes | None = None
    ) -> Figure:
        """Lines from targets to gaze, in the check that the report gives this `number`; by default the last accepted."""
        checks = self._findings.checks
        checks = checks.filter("accepted") if number is None else checks.filter(number=number)
        checks = checks.filter(
            participant=checks["participant"].first() if participant is None else participant
        )
        if checks.is_empty():
            raise InputError("The data has no such validation. `present` stores them when it calibrates.")
        check, ax = checks.row(-1, named=True), _new(ax, 4.8)
        drawing.dots(ax, check["dots"])
        _title(ax, f"{check['participant']} · check {check['number']}")
        return self._finished(ax, [check["participant"]])

    @guarded
    def quality(self, *, ax: Axes | None = None) -> Figure:
        """A row for each participant and a mark for each trial, with the flagged ones in orange."""
        names = self.participants["participant"].to_list()
        row_of = {name: row for row, name in enumerate(names)}
        ax = _plot(ax, 1.2 + 0.22 * min(len(names), 200))
        places = self.trials.select(pl.int_range(pl.len()).over("participant")).to_series().to_numpy()
        rows = np.array([row_of[name] for name in self.trials["participant"]])
        is_flagged = self.trials["flags"].list.len().to_numpy() > 0
        ax.scatter(
            places[~is_flagged], rows[~is_flagged], marker="s", color=style.BLUE, alpha=0.35, linewidth=0
        )
        ax.scatter(places[is_flagged], rows[is_flagged], color=style.ORANGE)
        marked = self.participants["simulated"] & (self.participants["simulated"].n_unique() > 1)
        labels = [
            (name or "All trials") + " (simulated)" * bool(own)
            for name, own in zip(names, marked, strict=True)
        ]
        ax.set_yticks(range(len(names)), labels, parse_math=False)
        ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="Trials in order")
        ax.locator_params("x", integer=True)
        _title(ax, f"{is_flagged.sum():,} of {len(is_flagged):,} trials are flagged")
        return self._finished(ax)

    def _finished(self, ax: Axes, people: Collection[str | None] | None = None) -> Figure:
        """The title says if any of the `people` who are shown, by default all, is simulated."""
        simulated = [
            own
            for name, own in self.participants["participant", "simulated"].rows()
            if people is None or name in people
        ]
        if any(simulated):
            _title(ax, f"{'Simulated' if all(simulated) else 'Partly simulated'} · {ax.get_title()}")
        for text in ax.findobj(Text):
            if others := families_for(text.get_text()):
                text.set_fontfamily([*text.get_fontfamily(), *others])
        return _figure_of(ax)

    def _text_view(self, participant: str | None, trial: str | int | None, page: int | None) -> PageView:
        view = self._view(participant, trial, page)
        if view.layout.words.is_empty():
            raise InputError(f"{view.name} has no words. Choose a trial of text.")
        return view

    def _view(self, participant: str | None, trial: str | int | None, page: int | None) -> PageView:
        views = self._findings.pages
        if not views:
            raise InputError("The data has no trial to draw. `gazerig info` says what it holds.")
        for noun, wanted in (("participant", participant), ("trial", trial), ("page", page)):
            names = [str(view.page if noun == "page" else view.trial[noun]) for view in views]
            if wanted is not None and str(wanted) not in names:
                some = ", ".join(list(dict.fromkeys(names))[:10])
                raise InputError(f"There is no {noun} {wanted!r}. Choose one such as {some}.")
            views = [
                view for view, name in zip(views, names, strict=True) if wanted is None or name == str(wanted)
            ]
        return views[0]


def _new(ax: Axes | None, height_in: float) -> Axes:
    return ax or _NotebookFigure((_WIDTH_IN, height_in), layout="constrained").add_subplot()


def _plot(ax: Axes | None, height_in: float) -> Axes:
    ax = _new(ax, height_in)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _stage(
    view: PageView, ax: Axes | None, y_px: tuple[float, float] | None, around_px: float = -np.inf
) -> Axes:
    layout = view.layout
    whole = layout.view
    part = layout.part(_MOST_WIDTHS_SCROLLED, around_px) if y_px is None else _asked_part(whole, y_px)
    widths = (part.bottom_px - part.top_px) / layout.size_px[0]
    # Tall axes leave room for their title and caption only if the figure's height is what limits them.
    widths = min(_MOST_WIDTHS_ASKED, 0.87 * widths) if layout.scrolls else min(_MOST_WIDTHS, widths)
    ax = _new(ax, 0.6 + _WIDTH_IN * widths)
    remarks = drawing.stimulus(ax, view, part)
    if part != whole:
        remarks.append(
            f"From {part.top_px:,.0f} to {part.bottom_px:,.0f} px of a page that ends at {whole.bottom_px:,.0f}."
            + " y_px chooses another part." * (y_px is None)
        )
    if view.scrolling and len(view.scrolling.unplaced):
        remarks.append(f"Fixations that could not be placed on the page: {len(view.scrolling.unplaced):,}.")
    _caption(ax, remarks)
    _title(ax, _whose(view))
    return ax


def _asked_part(whole: Box, y_px: tuple[float, float]) -> Box:
    if not (part := whole.within(whole._replace(top_px=y_px[0], bottom_px=y_px[1]))):
        raise InputError(
            f"y_px={y_px} holds nothing of the page. Give (top, bottom) between {whole.top_px:.0f} and "
            f"{whole.bottom_px:.0f}."
        )
    return part


def _key_share(ax: Axes) -> float:
    """Of the axes' height, so that a colour bar does not grow with a long page."""
    return 0.5 / max(1, ax.get_data_ratio())


def _exclusions(view: PageView) -> list[str]:
    reasons = " or ".join(dict.fromkeys(view.excluded.values()))
    return [f"Hatched words are excluded for a {reasons}."] if reasons else []


def _whose(view: PageView) -> str:
    return " · ".join(filter(None, [view.trial["participant"], view.name]))


def _title(ax: Axes, text: str) -> None:
    ax.set_title(text, fontsize=10, parse_math=False)


def _caption(ax: Axes, lines: list[str]) -> None:
    """Adds to any that there is."""
    text = "\n".join(
        filter(None, [ax.get_xlabel(), *(textwrap.fill(line, _CAPTION_LETTERS) for line in lines)])
    )
    ax.set_xlabel(text, loc="left", fontsize=8, color=style.QUIET, parse_math=False)


def _figure_of(ax: Axes) -> Figure:
    assert ax.figure
    return ax.figure.figure  # the whole one, if the axes are in a subfigure
