"""Whether a resumed run would mean the same as its first session.

Two manifests are compared as plain data. Every setting must stay as it was, unless it is listed here as
harmless, so one that is added later is safe by default. What an older manifest does not hold goes unchecked.
"""

import ast
import hashlib
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path, PureWindowsPath
from typing import Any

from gazerig.backends.backend import TrackerBackend
from gazerig.core.address import Address
from gazerig.core.errors import InputError
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.settings import Live
from gazerig.storage.manifest import Manifest

_PROGRAMS = {"experiment": "present", "search": "search", "images": "images", "browse": "browse"}
_MOST_NAMED, _LONGEST_VALUE = 5, 60
# By the end of a setting's path.
_HARMLESS = (
    *(
        "experiment.name",
        "search.query",
        "browse.url",
        "browse.browser",
        "triggers.baud",
        "skipped_documents",
    ),
    *("display.fullscreen", "display.monitor", "display.operator_monitor"),
    "display.gaze_overlay",  # F4 changes it at any time
    # Where files lie, and how they are read. What they hold is compared.
    *("corpus", "collection", "live.folder", "model.file", "encoding"),
    # These are compared by their effect.
    *("display.size_px", "display.size_mm", "display.distance_mm", "given_geometry"),
    *("tracker_address", "trigger_port", "contents", "plan_digest", "stimuli.experiment"),
)
_FILES = ("style.font", "stimuli.file", "stimuli.image")


def checksum(values: Iterable[Any]) -> str:
    """A short hash of `values`, each of which is bytes or something that JSON can hold."""
    digest = hashlib.sha256()
    for value in values:
        digest.update(value if isinstance(value, bytes) else json.dumps(value).encode())
    return digest.hexdigest()[:16]


def file_contents(experiment: Experiment, tracker_address: str, backend: TrackerBackend) -> dict[str, str]:
    """Checksums of the font, the pictures and the tracker's files, each under its name for a message."""
    options = Address.parse(tracker_address).options
    images = {stimulus.image for block in experiment.blocks for stimulus in block.stimuli if stimulus.image}
    files = [
        ("the font", experiment.style.font),
        *((f"the picture {path.name}", path) for path in images),
        *(
            (f"the tracker's {name} file", Path(options[name]))
            for name in backend.file_options
            if name in options
        ),
    ]
    sums: dict[str, list[str]] = {}
    for name, path in files:
        if path and path.is_file():
            sums.setdefault(name, []).append(checksum([path.read_bytes()]))
    return {name: checksum(sorted(each)) for name, each in sorted(sums.items())}


def code_checksum(source: bytes) -> str:
    """Comments and layout do not count. Code that is not valid is refused when it is run."""
    try:
        return checksum([ast.unparse(ast.parse(source))])
    except (SyntaxError, ValueError):
        return checksum([source])


def model_contents(live: Live) -> dict[str, str]:
    """Checksums of the live models that are files."""
    contents = {}
    for name, _, source in (model.partition("=") for model in live.models):
        is_code = ".py:" in source
        path = (live.folder or Path()) / Path(source.rpartition(":")[0] if is_code else source).expanduser()
        if os.path.isfile(path):  # noqa: PTH113 (Path's raises for a long command)
            data = path.read_bytes()
            contents[f"the model {name}"] = code_checksum(data) if is_code else checksum([data])
    return contents


def check_same_program(earlier: Manifest, key: str, folder: Path) -> None:
    """`key` is that under which the program stores its settings."""
    if key not in earlier.settings:
        command = next((name for stored, name in _PROGRAMS.items() if stored in earlier.settings), "simulate")
        raise InputError(f"{folder} was begun by `gazerig {command}`. Resume it with that command.")


def check_same_run(earlier: Manifest, now: Manifest, backend: TrackerBackend, folder: Path) -> None:
    """Raise an `InputError` that names what has changed."""
    old, new = _comparable(earlier, now, backend), _comparable(now, earlier, backend)
    old_sums, new_sums = (manifest.settings.get("contents", {}) for manifest in (earlier, now))
    if math.isclose(old["tracker"]["rate_hz"], new["tracker"]["rate_hz"], rel_tol=0.02):  # it may be measured
        del old["tracker"]["rate_hz"]
    if old["tracker"]["mode"] is None:  # it was not recorded
        del old["tracker"]["mode"]
    settings = list(_differences(old, new))
    if earlier.settings.get("trigger_port") and not now.settings["trigger_port"]:
        settings.append(f"--trigger-port ({_was_and_is(earlier.settings['trigger_port'], None)})")
    contents = [name for name in old_sums if new_sums.get(name, old_sums[name]) != old_sums[name]]
    if not contents and earlier.settings["plan_digest"] != now.settings["plan_digest"]:
        contents = ["a text file, a picture, the corpus, the collection or the font"]
    # Each of these can cause the later ones, so only the first is told.
    for what, changes in {
        "settings have changed": settings,
        "the screen's geometry has changed": _screen_changes(earlier, now),
        "the materials have changed": contents,
    }.items():
        if changes:
            more = f"; and {len(changes) - _MOST_NAMED} more" * (len(changes) > _MOST_NAMED)
            raise InputError(
                f"Cannot resume {folder}, because {what}: {'; '.join(changes[:_MOST_NAMED])}{more}. "
                "Set it up as before, or record to another --out."
            )


def _comparable(manifest: Manifest, other: Manifest, backend: TrackerBackend) -> dict[str, Any]:
    settings = json.loads(json.dumps(manifest.settings))
    if "experiment" in settings:
        # Validation gives an older experiment the defaults of the settings that have been added since.
        experiment = Experiment.model_validate(settings["experiment"]).model_dump(mode="json")
        experiment["live"]["models"] = (
            " and ".join(map(_without_location, experiment["live"]["models"])) or None
        )
        settings["experiment"] = experiment
    else:
        settings["seed"] = manifest.seed
    if "search" in settings and not (settings["search"]["model"]["file"] or _names_model(other)):
        del settings["search"]["model"]  # the one that ships, which the user cannot keep through an upgrade
    options, others = _tracker_options(manifest, backend), _tracker_options(other, backend)
    tracker = asdict(manifest.tracker) if manifest.tracker else {}
    return {"tracker": tracker | dict.fromkeys(others) | options} | settings


def _names_model(manifest: Manifest) -> bool:
    return bool(manifest.settings["search"]["model"]["file"])


def _without_location(model: str) -> str:
    """A live model's name and source, less folders and ports."""
    return re.sub(
        r"tcp://\S+", "tcp", re.sub(r"(?<==)(?!run:|tcp:).*[/\\]|(?<=[\s:])(?!//)\S*[/\\]", "", model)
    )


def _tracker_options(manifest: Manifest, backend: TrackerBackend) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, text in Address.parse(manifest.settings["tracker_address"]).options.items():
        if name in backend.file_options:
            options[name] = PureWindowsPath(text).name
        elif name not in backend.options_free_on_resume:
            options[name] = json.loads(text) if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", text) else text
    usual = {"seed": manifest.seed, "gain": 1}
    return {f"option {name}": value for name, value in options.items() if value != usual.get(name)}


def _differences(old: Any, new: Any, path: tuple[str | int, ...] = ()) -> Iterator[str]:
    dotted = "".join(f".{part}" for part in path if isinstance(part, str))
    if dotted.endswith(tuple(f".{name}" for name in _HARMLESS)):
        return
    if dotted.endswith(_FILES):  # a Windows path splits at either slash
        old, new = (each and PureWindowsPath(each).name for each in (old, new))
    if old == new:
        return
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in old:
            if key in new:
                yield from _differences(old[key], new[key], (*path, key))
    elif (
        isinstance(old, list) and isinstance(new, list) and any(isinstance(each, dict) for each in old + new)
    ):
        if len(old) != len(new):
            yield f"the number of {_place(path)} (was {len(old)}, is {len(new)})"
            return
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, (*path, index))
    else:
        yield f"{_place(path)} ({_was_and_is(old, new)})"


def _place(path: tuple[str | int, ...]) -> str:
    """Such as "steps #2, stimuli #1, trigger"."""
    parts = path[1:] if path[0] in (*_PROGRAMS, "order") else path
    return "".join(f" #{part + 1}" if isinstance(part, int) else f", {part}" for part in parts)[2:]


def _was_and_is(old: Any, new: Any) -> str:
    """A long value is shown from just before its first difference."""
    texts = ["not set" if each is None else json.dumps(each, ensure_ascii=False) for each in (old, new)]
    same = next(
        (index for index, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts))
    )
    start = max(0, same - _LONGEST_VALUE // 3) if max(map(len, texts)) > _LONGEST_VALUE else 0
    end = start + _LONGEST_VALUE
    was, now = ("..." * bool(start) + text[start:end] + "..." * (len(text) > end) for text in texts)
    return f"was {was}, is {now}"


def _screen_changes(earlier: Manifest, now: Manifest) -> list[str]:
    """A window's size in millimetres is worked out from its share of the monitor, and so may be a little off."""
    return [
        f"{name} (was {old:g}, is {new:g})"
        for name, old in asdict(earlier.screen).items()
        if old
        and (new := getattr(now.screen, name))
        and not math.isclose(old, new, rel_tol=0.01 if name in ("width_mm", "height_mm") else 0)
    ]
