"""A population of readers and their tracker, as `gazerig fit` writes them and `simulate` and `sim` take them."""

import json
import math
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from gazerig.core.errors import InputError
from gazerig.core.seeds import random_stream
from gazerig.simulator.devices import Device, find_device
from gazerig.simulator.traits import ReaderTraits
from gazerig.storage.output import write_text
from gazerig.storage.text_files import read_text
from gazerig.text.languages import check_language

FORMAT_VERSION = 1
WIDEST_LOG_SD = 2.5
_WIDEST_DRAW_SDS = 2.5
_MAX_BYTES = 1_000_000

TRAIT_LIMITS: dict[str, tuple[float, float]] = {
    trait.name: trait.metadata["limits"] for trait in fields(ReaderTraits)
}


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Spread(_Strict):
    """How a trait is distributed over readers: log-normally, with this median and SD of the log."""

    median: float
    log_sd: float = Field(ge=0, le=WIDEST_LOG_SD)


class Origin(_Strict):
    """What settings were fitted to."""

    source: str
    data: Literal["real", "simulated"]
    readers: int
    trials: int
    fixations: int
    tasks: tuple[str, ...]


class SimulatorSettings(_Strict):
    """What is None or left out stays at its default.

    Attributes
    ----------
    readers : dict
        Names of `ReaderTraits` to their `Spread`.
    device : Device, optional
        In a file, also the name of a preset.
    not_fitted, notes : tuple of str
        For whoever reads the file; they change nothing.
    """

    format_version: Literal[1] = 1
    fitted_to: Origin | None = None
    language: str | None = None
    readers: dict[str, Spread] = {}
    device: Device | None = None
    not_fitted: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def spread_of(self, trait: str) -> Spread:
        """As set here, or else the default."""
        if trait in self.readers:
            return self.readers[trait]
        default = next(field for field in fields(ReaderTraits) if field.name == trait)
        return Spread(median=getattr(ReaderTraits(), trait), log_sd=default.metadata["log_sd"])

    def draw_reader(self, seed: int, name: str) -> ReaderTraits:
        """The reader called `name`. Who is slow under one set of settings is slow under another."""
        scores = random_stream(seed, name, "traits").standard_normal(len(TRAIT_LIMITS))
        scores = scores.clip(-_WIDEST_DRAW_SDS, _WIDEST_DRAW_SDS)
        drawn = {
            trait: min(max(spread.median * math.exp(spread.log_sd * score), low), high)
            for (trait, (low, high)), score in zip(TRAIT_LIMITS.items(), scores, strict=True)
            if (spread := self.readers.get(trait))
        }
        return replace(ReaderTraits.draw(seed, name), **drawn)

    @classmethod
    def read(cls, path: str | Path) -> "SimulatorSettings":
        """Read a settings file.

        Raises
        ------
        InputError
            If it is not JSON, is from a later gazerig, or has an unknown key or an unusable value.
        """
        text, remedy = read_text(Path(path), _MAX_BYTES), "`gazerig fit` writes such a file."
        try:
            values = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}. {remedy}") from error
        version = values.get("format_version") if isinstance(values, dict) else None
        if not isinstance(version, int):
            raise InputError(f'{path} needs "format_version": {FORMAT_VERSION} to be settings. {remedy}')
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} is in format version {version}, and this gazerig reads up to {FORMAT_VERSION}. "
                "Upgrade gazerig."
            )
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{path}: {'; '.join(map(_describe, error.errors()[:5]))}.") from error

    def write(self, path: str | Path) -> None:
        """Write a new JSON file."""
        write_text(Path(path), self.model_dump_json(indent=2) + "\n")

    @field_validator("readers")
    @classmethod
    def _check_traits(cls, readers: dict[str, Spread]) -> dict[str, Spread]:
        if unknown := readers.keys() - TRAIT_LIMITS.keys():
            raise InputError(f"there is no trait {min(unknown)!r}. Choose from {', '.join(TRAIT_LIMITS)}")
        ReaderTraits(**{name: spread.median for name, spread in readers.items()})
        return readers

    @field_validator("device", mode="before")
    @classmethod
    def _find_preset(cls, device: Any) -> Any:
        return find_device(device) if isinstance(device, str) else device

    @field_validator("language")
    @classmethod
    def _check_language(cls, language: str | None) -> str | None:
        if language is not None:
            check_language(language)
        return language


def _describe(mistake: Any) -> str:
    known = dict.fromkeys(("extra_forbidden", "unexpected_keyword_argument"), "no such key")
    known |= {"missing": "this key is needed", "model_type": "needs keys and values in braces"}
    message = known.get(mistake["type"], mistake["msg"].removeprefix("Value error, ").removesuffix("."))
    return f"{'.'.join(map(str, mistake['loc']))}: {message}"
