"""The desktop's monitors, as SDL knows them before any window is open."""

import os

import pygame

from gazerig.core.errors import InputError
from gazerig.core.page import Box

_SDL_HINTS = {
    "SDL_WINDOWS_DPI_AWARENESS": "permonitorv2",  # real pixels, not a blurred enlargement
    "SDL_RENDER_BATCHING": "1",  # naming a renderer would turn it off
    "SDL_RENDER_SCALE_QUALITY": "linear",
    "SDL_VIDEO_MINIMIZE_ON_FOCUS_LOSS": "0",  # the operator works on another monitor
    "SDL_VIDEO_MAC_FULLSCREEN_SPACES": "0",  # so that a browser can lie over it
    "SDL_MOUSE_FOCUS_CLICKTHROUGH": "1",
}


def start_video() -> None:
    for name, value in _SDL_HINTS.items():
        os.environ.setdefault(name, value)
    no_screen = "There is no screen to open a window on. Use --headless with a simulated or replayed tracker."
    try:
        pygame.display.init()
    except pygame.error as error:
        raise InputError(no_screen) from error
    # SDL falls back on these silently, and the run would wait for ever for a key.
    if pygame.display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
        pygame.display.quit()
        raise InputError(no_screen)


def refresh_rate_hz(monitor: int) -> float | None:
    """What the desktop says of a monitor, without opening a window. None if it has no screen, or does not say."""
    was_started = pygame.display.get_init()
    try:
        start_video()
    except InputError:
        if monitor:
            raise InputError(f"There is no monitor {monitor}, nor any screen. Give --refresh-hz.") from None
        return None
    try:
        centre_of(monitor)
        is_real = pygame.display.get_driver() not in ("offscreen", "dummy")
        return float(pygame.display.get_desktop_refresh_rates()[monitor] * is_real) or None
    finally:
        if not was_started:
            pygame.display.quit()


def centre_of(monitor: int) -> tuple[int, int]:
    sizes = pygame.display.get_desktop_sizes()
    if not 0 <= monitor < len(sizes):
        listed = ", ".join(f"{index} ({width}x{height})" for index, (width, height) in enumerate(sizes))
        raise InputError(f"There is no monitor {monitor}. Choose from {listed}.")
    return pygame.WINDOWPOS_CENTERED | monitor, pygame.WINDOWPOS_CENTERED | monitor


def box_of(monitor: int) -> Box:
    """The monitor's place on the desktop, which pygame tells only through a window centred on it."""
    position = centre_of(monitor)
    width, height = pygame.display.get_desktop_sizes()[monitor]
    probe = pygame.Window(size=(width, height), position=position, hidden=True, borderless=True)
    left, top = probe.position
    probe.destroy()
    return Box(left, top, left + width, top + height)
