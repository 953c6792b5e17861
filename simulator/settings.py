"""A population of readers and their tracker, as `gazerig fit` writes them and `simulate` and `sim` take them."""

import json
import math
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from gazerig.core.errors import InputError
from gazerig.core.settings import Settings, mistakes_in_file
from gazerig.simulator.devices import Device, find_device
from gazerig.simulator.traits import ReaderTraits
from gazerig.storage.output import write_text
from gazerig.storage.text_files import read_text
from gazerig.text.languages import check_language

FORMAT_VERSION = 1
WIDEST_LOG_SD = 2.5
_MAX_BYTES = 1_000_000

TRAIT_LIMITS: dict[str, tuple[float, float]] = {
    trait.name: trait.metadata["limits"] for trait in fields(ReaderTraits)
}


class Spread(Settings):
    """How a trait is distributed over readers: log-normally.

    Parameters
    ----------
    median, log_sd : float
        The median, in the trait's own unit, and the SD of the natural log.
    loadings : tuple of float
        The log's correlation with each of some hidden factors, through which traits go together.
    """

    median: float
    log_sd: float = Field(ge=0, le=WIDEST_LOG_SD)
    loadings: tuple[float, ...] = ()

    @field_validator("loadings")
    @classmethod
    def _check_loadings(cls, loadings: tuple[float, ...]) -> tuple[float, ...]:
        if not math.hypot(*loadings) <= 1:
            raise InputError("the squares of a trait's loadings must add up to 1 or less")
        return loadings


class Origin(Settings):
    """What settings were fitted to."""

    source: str
    data: Literal["real", "simulated"]
    readers: int
    trials: int
    fixations: int
    tasks: tuple[str, ...]


class SimulatorSettings(Settings):
    """A population of simulated readers, and their tracker. What is None or left out stays at its default.

    Parameters
    ----------
    language : str, optional
        Such as "fi".
    language_model : str, optional
        A causal model on the Hugging Face hub, or its folder, from which predictability comes.
    readers : dict
        Names of `ReaderTraits` to their `Spread`.
    device : Device, optional
        In a file, also the name of a preset.
    format_version, fitted_to, not_fitted, notes
        What `fit` writes for whoever reads the file. They change nothing.
    """

    format_version: Literal[1] = 1
    fitted_to: Origin | None = None
    language: str | None = None
    language_model: str | None = None
    readers: dict[str, Spread] = Field(default_factory=dict)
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
        spreads = {trait: (spread.median, spread.log_sd) for trait, spread in self.readers.items()}
        loadings = {trait: spread.loadings for trait, spread in self.readers.items()}
        return ReaderTraits.draw(seed, name, spreads, loadings)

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
            raise InputError(f"{path}: {mistakes_in_file(error).removesuffix('.')}.") from error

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


def reader_name(number: int) -> str:
    """Of a cohort's readers, counted from 0. With the seed, the name decides a reader's traits."""
    return f"sim{number + 1:03d}"
