"""What a run takes from its arguments, its experiment, and the recording that it resumes or replays."""

from dataclasses import replace
from typing import Any

from gazerig.backends.backend import Connection, TrackerBackend
from gazerig.core.abilities import Calibrates
from gazerig.core.errors import InputError, refuse_given
from gazerig.core.progress import notes
from gazerig.core.screen import Geometry
from gazerig.core.viewport import Viewport
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.settings import Display
from gazerig.recorder import experiments
from gazerig.storage.manifest import Manifest


def checked_id(participant: str | None) -> str:
    participant = "" if participant is None else str(participant).strip()
    if not (0 < len(participant) <= 200 and participant.isprintable()):
        raise InputError("A participant's ID is 1 to 200 printable characters, such as p01.")
    return participant


def model_menu(experiment: Experiment, names: list[str], original: Manifest | None) -> list[str]:
    """The models to choose from. A resumed or replayed recording keeps its own menu."""
    if original and "experiment" in original.settings:
        return original.settings.get("model_menu", [])
    if experiment.live.menu and len(names) < 2:
        raise InputError("A menu of models needs at least two. Name them with --model, or use --no-menu.")
    return names if experiment.live.menu else []


def given_geometry(
    experiment: Experiment, resumed: Manifest | None, replayed: Manifest | None, flags: Geometry | None
) -> Geometry:
    """The stimulus's pixels and the whole monitor's millimetres, as far as anyone has said."""
    given = written = _geometry_of(experiment.display)
    if original := resumed or replayed:  # the same pixels give the same layout
        given = given.updated(Geometry(**original.settings.get("given_geometry", {})))
        given = given.updated(replace(original.screen, width_mm=None, height_mm=None))
    if resumed and "experiment" in resumed.settings:  # an edit must be noticed, and not overruled
        before = vars(_geometry_of(Display.model_validate(resumed.settings["experiment"]["display"])))
        given = given.updated(
            Geometry(**{name: value for name, value in vars(written).items() if value != before[name]})
        )
    usual = given.updated(flags)
    given = replace(
        given.updated(flags and flags.stated()), width_px=usual.width_px, height_px=usual.height_px
    )
    if (given.width_px is None) != (given.height_px is None):
        raise InputError("Give the screen's width_px and height_px together, or neither.")
    return given


def _geometry_of(display: Display) -> Geometry:
    width_px, height_px = display.size_px or (None, None)
    width_mm, height_mm = display.size_mm or (None, None)
    return Geometry(width_px, height_px, width_mm, height_mm, display.distance_mm)


def geometry_at(
    backend: TrackerBackend, given: Geometry, flags: Geometry | None, viewport: Viewport
) -> Geometry:
    """The geometry of the stimulus area. The defaults of a bare `Screen()` fill only what is still unknown."""
    return backend.geometry(given.updated(flags), viewport).updated(backend.geometry(given, viewport))


def stored_geometry(
    backend: TrackerBackend,
    connection: Connection,
    given: Geometry,
    flags: Geometry | None,
    viewport: Viewport,
    experiment: Experiment,
) -> Geometry:
    """What the user said, completed by the device. For a person's gaze, nothing is assumed unasked."""
    width_mm, height_mm = connection.monitor_mm or (None, None)
    known = Geometry(width_mm=width_mm, height_mm=height_mm).updated(given)
    geometry, tracker = geometry_at(backend, known, flags, viewport), connection.tracker
    if backend.supports_virtual_time or (tracker.info.simulated and not isinstance(tracker, Calibrates)):
        return geometry
    # A device that knows where its screen is also measures the distance, while the head is positioned.
    will_be_measured = connection.monitor_mm is not None and experiment.calibration.points > 0
    if will_be_measured:
        geometry = replace(geometry, distance_mm=given.distance_mm)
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
    if order and group in (None, order["group"]):
        return order
    matters = experiments.is_counterbalanced(experiment)
    if group is None:
        group = experiments.group_of(participant, experiment.seed) if matters else 1
    elif not matters:
        refuse_given(
            "here: no item has several conditions, and no two blocks have counterbalance = true", group=group
        )
    return (order or {"seeded_by": participant}) | {"group": group}
