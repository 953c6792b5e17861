"""A value as a musical note: two octaves up from middle C."""

import numpy as np
import pygame
from numpy.typing import NDArray

from gazerig.core.errors import InputError

RATE_HZ = 44_100
_LOWEST_MIDI, _SEMITONES = 60, 24
_NOTE_S, _FADE_S, _LOUDNESS = 0.15, 0.01, 0.25


def note_hz(value: float) -> float:
    return 440 * 2 ** ((_LOWEST_MIDI + round(_SEMITONES * value) - 69) / 12)


def waveform(value: float) -> NDArray[np.int16]:
    """A sine that fades in and out, since a sudden edge clicks."""
    t_s = np.arange(round(_NOTE_S * RATE_HZ)) / RATE_HZ
    envelope = np.minimum(1, np.minimum(t_s, _NOTE_S - t_s) / _FADE_S)
    return (32_767 * _LOUDNESS * envelope * np.sin(2 * np.pi * note_hz(value) * t_s)).astype(np.int16)


class Speaker:
    """A context manager."""

    def __init__(self) -> None:
        try:
            pygame.mixer.init(RATE_HZ, -16, 1, 512, allowedchanges=0)
        except pygame.error as error:
            raise InputError(
                f"Cannot play notes ({error}). Connect a speaker, or use --show meter."
            ) from error
        self._sounds = [
            pygame.mixer.Sound(buffer=waveform(step / _SEMITONES).tobytes()) for step in range(_SEMITONES + 1)
        ]

    def __enter__(self) -> "Speaker":
        return self

    def __exit__(self, *exception: object) -> None:
        self._sounds.clear()
        pygame.mixer.quit()

    def play(self, value: float) -> None:
        self._sounds[round(_SEMITONES * value)].play()
