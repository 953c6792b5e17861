"""What a run takes from its arguments, its experiment, and the recording that it resumes or replays."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from gazerig.core.abilities import Calibrates
from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.core.viewport import Viewport
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.experiment_file import load_experiment
from gazerig.storage.manifest import Manifest
from gazerig.workflows import experiments
from gazerig.workflows.hookup import Connection, Hookup
from gazerig.workflows.progress import notes
from gazerig.workflows.replaying import Replay


def checked_id(participant: str) -> str:
    participant = str(participant).strip()
    if not (0 < len(participant) <= 200 and participant.isprintable()):
        raise InputError("A participant's ID is 1 to 200 printable characters, such as p01.")
    return participant


def choose_experiment(
    named: Experiment | str | Path | None,
    original: Manifest | None,
    hookup: Hookup,
    *,
    has_corpus: bool,
    collect: bool = False,
) -> Experiment:
    if collect and named is not None:
        raise InputError(
            "--collect is an experiment of its own. In a file, give a block choose_topic = true."
        )
    if named is not None:
        return named if isinstance(named, Experiment) else load_experiment(named)
    if original and "experiment" in original.settings:
        return Experiment.model_validate(original.settings["experiment"])
    if collect:
        return experiments.collecting_experiment()
    if isinstance(hookup, Replay) and not has_corpus:
        return experiments.blank_experiment(hookup.trial_count)
    return experiments.starter_experiment()


def model_menu(experiment: Experiment, names: list[str], original: Manifest | None) -> list[str]:
    """A recording that is resumed or replayed keeps its own, whichever models run now."""
    if original and "experiment" in original.settings:
        return original.settings.get("model_menu", [])
    if experiment.live.menu and len(names) < 2:
        raise InputError("A menu of models needs at least two. Name them with --model, or use --no-menu.")
    return names if experiment.live.menu else []


def given_geometry(experiment: Experiment, original: Manifest | None, flags: Geometry | None) -> Geometry:
    """The stimulus's pixels and the whole monitor's millimetres, as far as anyone has said."""
    display = experiment.display
    width_px, height_px = display.size_px or (None, None)
    width_mm, height_mm = display.size_mm or (None, None)
    given = Geometry(width_px, height_px, width_mm, height_mm, display.distance_mm)
    if original:  # the same pixels give the same layout
        given = given.updated(Geometry(**original.settings.get("given_geometry", {})))
        given = given.updated(replace(original.screen, width_mm=None, height_mm=None))
    return given.updated(flags)


def stored_geometry(
    hookup: Hookup, connection: Connection, given: Geometry, viewport: Viewport, experiment: Experiment
) -> Geometry:
    """What the user said, completed by the device. For a person's gaze, nothing is ever assumed."""
    width_mm, height_mm = connection.monitor_mm or (None, None)
    geometry = hookup.geometry(Geometry(width_mm=width_mm, height_mm=height_mm).updated(given), viewport)
    tracker = connection.tracker
    if not hookup.has_own_time or (tracker.info.simulated and not isinstance(tracker, Calibrates)):
        return geometry
    # A device that knows where its screen is also measures the distance, while the head is positioned.
    will_be_measured = connection.monitor_mm is not None and experiment.calibration.points > 0
    if missing := [
        flag for flag in geometry.missing_flags() if not (will_be_measured and "distance" in flag)
    ]:
        raise InputError(
            f"A real tracker needs the screen's geometry. Give your own values for {' '.join(missing)}, "
            "or set size_mm and distance_mm under [display]."
        )
    return geometry


def trial_order(
    participant: str, group: int | None, experiment: Experiment, original: Manifest | None
) -> dict[str, Any]:
    """What fixes the order of the trials. A replay keeps that of the person who was recorded."""
    order = original.settings.get("order") if original else None
    if order and order["seeded_by"] != participant:
        notes.warning(
            f"The replay keeps the order and the answers of {order['seeded_by']}, under the ID {participant}."
        )
    if group is not None:
        return (order or {"seeded_by": participant}) | {"group": group}
    return order or {"seeded_by": participant, "group": experiments.group_of(participant, experiment)}
