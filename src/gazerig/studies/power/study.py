"""`gazerig power`."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazerig.analysis.cleaning.preprocessing import Preprocessing
from gazerig.analysis.cleaning.rules import Cleaning
from gazerig.backends.backend import imagined_screen, whole_monitor
from gazerig.core.errors import InputError
from gazerig.core.inputs import TableLike
from gazerig.core.progress import Progress, quietly
from gazerig.core.results import Results
from gazerig.core.screen import Geometry
from gazerig.generation.cohort import SettingsLike, simulation_options
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.experiment.toml_file import load_experiment
from gazerig.recorder import experiments, run_settings
from gazerig.simulator.devices import find_device
from gazerig.storage.output import require_unused
from gazerig.studies.power import wording
from gazerig.studies.power.design import Contrast, find_contrast
from gazerig.studies.power.pool import MEASURES, MOST_ITEMS_EACH, PoolSpec, simulate_pool
from gazerig.studies.power.population import CohortModel, as_arrays
from gazerig.studies.power.runs import ALPHA, Runs, jackknife_error

WANTED_POWER = 0.8
_DEVICE = "eyelink-1000"
_PARTICIPANTS = (12, 18, 24, 32, 40, 48, 60, 80, 100, 120)
_ITEM_MULTIPLES = (0.5, 1, 1.5, 2)
_POOL_PAIRS, _MOST_POOL_READERS, _READERS_AN_ITEM = 1200, 60, 4
_FEWEST_VALUES, _JACKKNIFE_PARTS = 20, 30
_MOST_DRAWN_TRIALS = 10**10
_FORMATS = (".png", ".pdf", ".svg")


def power(
    experiment: Experiment | str | Path,
    *,
    participants: int | Sequence[int] | None = None,
    items: int | Sequence[int] | None = None,
    effect_ms: float | None = None,
    effect_fraction: float | None = None,
    measure: str = "gaze_ms",
    region: str | None = None,
    contrast: str | None = None,
    sub_experiment: str | None = None,
    device: str | None = None,
    refresh_hz: float = 144,
    clean: str | Cleaning | None = "usual",
    settings: SettingsLike | None = None,
    norms: TableLike | None = None,
    language_model: str | Path | None = None,
    screen: Geometry | None = None,
    runs: int = 1000,
    pool: int | None = None,
    seed: int = 0,
    jobs: int = 1,
    out: str | Path | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Find by simulation how often an experiment would show its effect, with so many participants and items.

    A pool of simulated readers does the experiment, through the tracker and the cleaning rules. Each run is a new
    cohort that varies as they do, and is tested with participants and items as random. See docs/how-to/power.md.

    Parameters
    ----------
    experiment : Experiment or path
        Its stimuli need conditions.
    participants, items : int or list of int, optional
        The sizes to try. By default 12 to 120 people, and from half the experiment's items to twice as many.
    effect_ms, effect_fraction : float, optional
        Plant this effect on a duration, or on a share such as `skipped`, in place of the items' own.
    measure : str
        A column of `measures`, such as "gaze_ms", "total_ms" or "skipped".
    region : str, optional
        By default "target". "all" is the mean over a text's words, and the default if there are no regions.
    contrast : str, optional
        Such as "rare vs common", or "a,b vs c,d". By default the second condition against the first.
    sub_experiment : str, optional
        By default the first.
    device : str, optional
        A sensor preset. By default that of `settings`, or else "eyelink-1000".
    refresh_hz : float
        Of the monitor, which matters where the display follows gaze.
    clean : str or Cleaning, optional
        As for `measures`. None or "none" cleans nothing.
    settings : path or SimulatorSettings, optional
        From `fit`.
    norms : path or DataFrame, optional
        Your own word frequencies and predictabilities.
    language_model : str or path, optional
        A causal language model that gives the predictabilities. By default that of `settings`, or none.
    screen : Screen, optional
        By default the experiment's, or else a 23-inch monitor at 65 cm.
    runs : int
        The cohorts of each size.
    pool : int, optional
        The simulated readers, by default 30 to 60. More narrow the intervals, and take longer.
    seed : int
        The same seed gives the same result.
    jobs : int
        The number of processes, which does not change the result.
    out : path, optional
        A new PNG, PDF or SVG file for the plot.
    progress : callable, optional
        Is called with the steps done, and their total.

    Returns
    -------
    dict
        It prints as tables. `power` has a row for each size, and `smallest` is the row that reaches 80 % with the
        fewest trials, or None.
    """
    measure = _checked_measure(measure)
    planted = _planted(measure, effect_ms, effect_fraction)
    if out is not None and Path(out).suffix.lower() not in _FORMATS:
        raise InputError(f"--out must end in {', '.join(_FORMATS)}.")
    require_unused(out)
    loaded = experiment if isinstance(experiment, Experiment) else load_experiment(experiment)
    compared = find_contrast(experiments.adjusted(loaded, None), contrast, region, sub_experiment)
    sizes = _sizes(compared, participants, items, runs)
    if pool is None:
        each = min(len(compared.items), MOST_ITEMS_EACH)
        pool = max(
            min(_POOL_PAIRS // each, _MOST_POOL_READERS), _READERS_AN_ITEM * len(compared.items) // each
        )
    for name, value, least, most in (
        ("runs", runs, 1, 100_000),
        ("pool", pool, 4, 10_000),
        ("jobs", jobs, 1, 1024),
        ("refresh-hz", refresh_hz, 20, 1000),
    ):
        _check_range(name, value, least, most)
    options = simulation_options(device, 1.0, settings, norms, language_model)
    options["refresh"] = refresh_hz
    options["device"] = options["device"] or (settings and options["settings"].device) or find_device(_DEVICE)
    given = run_settings.given_geometry(loaded, None, None, screen)
    steps = Preprocessing.of(clean=None if isinstance(clean, str) and clean.lower() == "none" else clean)
    spec = PoolSpec(compared, options, imagined_screen(given, whole_monitor(given)), steps, seed)

    parts: list[pl.DataFrame] = []
    progress(0, total := pool + len(sizes))
    for part in simulate_pool(spec, pool, jobs):
        parts.append(part)
        progress(part["reader"][-1] + 1, total)
    trials = pl.concat(parts)
    own, others = _populations(trials, measure, compared)
    population, doubts = own, others
    if planted is not None:
        if not measure.endswith("_ms") and not 0 <= own.measure.means[0] + planted <= 1:
            raise InputError(
                f"{measure} is {own.measure.means[0]:.2f} in {compared.names[0]}, so it cannot change by "
                f"{planted:g}. Give a smaller --effect-fraction."
            )
        population, doubts = own.with_effect(planted), [each.with_effect(planted) for each in others]
    cohorts = Runs(population, doubts, compared.cycle, compared.is_crossed, runs, seed)
    rows = []
    for done, (people, count) in enumerate(sizes, pool + 1):
        rows.append(cohorts.at(people, count) | {"beyond_file": count > _written(compared)})
        progress(done, total)

    found: dict[str, Any] = {
        "simulated": True,
        "measure": measure,
        "region": compared.region,
        "contrast": list(compared.names[::-1]),
        "sub_experiment": compared.sub_experiment,
        "items_in_file": _written(compared),
        "device": options["device"].name,
        "rate_hz": options["device"].rate_hz,
        "refresh_hz": refresh_hz,
        "own_settings": settings is not None,
        "runs": runs,
        "alpha": ALPHA,
        "wanted_power": WANTED_POWER,
        "planted": planted is not None,
        "effect": own.measure.effect if planted is None else planted,
        "own_effect": own.measure.effect,
        "own_effect_se": jackknife_error([each.measure.effect for each in others]),
        "sd": own.measure.deviations(is_crossed=compared.is_crossed),
        "pool": {"readers": pool, "trials": len(trials)},
        **_losses(trials, measure, compared),
        "power": rows,
        "smallest": min(
            (row for row in rows if row["power"] >= WANTED_POWER),
            key=lambda row: (row["beyond_file"], row["participants"] * row["items"], row["participants"]),
            default=None,
        ),
    }
    if out is not None:
        from gazerig.studies.power.figure import draw

        draw(found, wording.title(found), wording.caption(found), Path(out))
    return Results(found | {"tables": wording.tables(found), "remarks": wording.remarks(found)})


def _checked_measure(given: str) -> str:
    name = given.strip().lower().replace("-", "_")
    name = {"skipping": "skipped", "gaze_duration": "gaze_ms"}.get(name, name)
    if not (found := {name, f"{name}_ms"} & MEASURES.keys()):
        raise InputError(f"There is no measure {given!r}. Choose from {', '.join(MEASURES)}.")
    return found.pop()


def _planted(measure: str, effect_ms: float | None, effect_fraction: float | None) -> float | None:
    if measure.endswith("_ms"):
        if effect_fraction is not None:
            raise InputError(f"{measure} is a duration, so plant its effect with --effect-ms.")
        _check_range("effect-ms", effect_ms or 0, -10_000, 10_000)
        return effect_ms
    if effect_ms is not None:
        raise InputError(f"{measure} is a share of trials, so plant its effect with --effect-fraction.")
    _check_range("effect-fraction", effect_fraction or 0, -1, 1)
    return effect_fraction


def _check_range(flag: str, value: float, least: int, most: int) -> None:
    if not least <= value <= most:
        raise InputError(f"--{flag} must be from {least:,} to {most:,}, not {value}.")


def _written(compared: Contrast) -> int:
    """Items that have no versions count with those of the conditions that are not compared."""
    return len(compared.items) if compared.is_crossed else len(compared.items) * compared.cycle // 2


def _sizes(
    compared: Contrast, participants: int | Sequence[int] | None, items: int | Sequence[int] | None, runs: int
) -> list[tuple[int, int]]:
    """Those that we choose fill the lists evenly."""
    lists, written = len(compared.conditions), _written(compared)
    if participants is None:
        step = lists if compared.is_crossed else 1
        participants = [max(2, math.ceil(count / step)) * step for count in _PARTICIPANTS]
    if items is None:
        items = [
            written if times == 1 else max(2, round(written * times / lists)) * lists
            for times in _ITEM_MULTIPLES
        ]
        items = [count for count in items if count <= max(written, 300)]
    people, counts = (sorted(set(np.atleast_1d(each).tolist())) for each in (participants, items))
    for name, values in (("participants", people), ("items", counts)):
        for value in values or [0]:
            _check_range(name, value, 2 * compared.cycle, max(2000, written))
    if runs * sum(people) * sum(counts) > _MOST_DRAWN_TRIALS:
        raise InputError(
            f"That makes over {_MOST_DRAWN_TRIALS:,} trials in all. Give fewer --runs, or fewer or smaller sizes."
        )
    return list(product(people, counts))


def _populations(
    trials: pl.DataFrame, measure: str, compared: Contrast
) -> tuple[CohortModel, list[CohortModel]]:
    """From the whole pool, and without each part of its readers in turn."""
    for side, name in enumerate(compared.names):
        shown = trials.filter(side=side)
        if (left := shown[measure].count()) < _FEWEST_VALUES:
            raise InputError(
                f"Only {left} of {len(shown)} simulated trials of {name} have a {measure}, and cleaning took "
                f"{shown['excluded'].count()}. Try another --measure, --device or --clean, or a larger --pool."
            )
    values, was_shown = as_arrays(trials, measure)
    parts = np.arange(len(values)) % _JACKKNIFE_PARTS
    return CohortModel.of(values, was_shown), [
        CohortModel.of(values[parts != part], was_shown[parts != part]) for part in np.unique(parts)
    ]


def _losses(trials: pl.DataFrame, measure: str, compared: Contrast) -> dict[str, Any]:
    sides = trials.group_by("side").agg(
        mean=pl.col(measure).mean(),
        lost_fraction=pl.col("excluded").is_not_null().mean(),
        skipped_fraction=pl.col("skipped").mean(),
        usable_fraction=pl.col(measure).is_not_null().mean(),
    )
    reasons = trials["excluded"].drop_nulls().value_counts().sort("excluded")
    return {
        "conditions": [
            {"condition": compared.names[row.pop("side")], **row} for row in sides.sort("side").to_dicts()
        ],
        "lost_fraction": trials["excluded"].count() / len(trials),
        "lost_to": {reason: count / len(trials) for reason, count in reasons.rows()},
    }
