"""A real window: the display, keyboard and mouse of a rig.

Three kinds of unit meet here. The desktop counts in points, the renderer in device pixels (twice as
many on a HiDPI display), and everything else in pixels of the stimulus, which is scaled to fit.

The display is lost while the window is hidden, the computer is locked or the graphics card fails. Each loss gives
one "display_lost" event, and then one "display_restored". Nothing is drawn between them.
"""

import statistics
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

import pygame

from gazerig.core.clock import Clock
from gazerig.core.page import Box
from gazerig.core.progress import notes
from gazerig.core.scene import InputEvent
from gazerig.core.viewport import Viewport, fitted
from gazerig.presenter.desktop_pointer import desktop_pointer
from gazerig.presenter.frame import Frame
from gazerig.presenter.monitors import box_of, centre_of, start_video
from gazerig.presenter.renderer import GRAPHICS_ERRORS, open_renderer
from gazerig.presenter.rig import DisplayLost
from gazerig.presenter.screen_lock import is_screen_locked
from gazerig.presenter.settings import Display

_LAST_LATIN = 0x2FF  # Unicode's Latin blocks end here
_OPERATOR_KEYS = {"escape": "quit", "f2": "pause", "f3": "skip", "f4": "overlay", "f5": "calibrate"}
_KEY_NAMES = {"enter": "return", "pageup": "page up", "pagedown": "page down"}
_INPUT_POLL_US = 1000
_LOCK_POLL_US, _RESTORE_POLL_US = 50_000, 250_000
_HIDING_EVENTS = (pygame.WINDOWHIDDEN, pygame.WINDOWMINIMIZED)
_SHOWING_EVENTS = (pygame.WINDOWSHOWN, pygame.WINDOWRESTORED, pygame.WINDOWMAXIMIZED)
_RESET_EVENTS = (pygame.RENDER_DEVICE_RESET, pygame.RENDER_TARGETS_RESET)
_NOTCH, _HELD_SPEED = 1 / 9, 0.7  # heights of the screen for a notch of the wheel, and for a second
_REPEAT_AFTER_US = 250_000
_WINDOWED_SIZE = (1280, 720)


class Window:
    """Both the `Monitor` and the `Input` of a rig. A context manager.

    Attributes
    ----------
    size_px : (width, height)
        Of the stimulus.
    vsync : bool
        Whether flips were seen to wait for the refresh. If not, onsets may be early by up to a frame.
    renderer_name : str
        SDL's name for what draws, such as "direct3d11".
    always_show_pointer : bool
        Otherwise it shows only where there is something to click.
    is_backdrop : bool
        Another program's window lies over it, and the pointer is followed there too.
    monitor_box : Box
        Its monitor on the desktop.
    """

    def __init__(self, settings: Display, title: str, background: str, clock: Clock) -> None:
        self.clock = clock
        self.always_show_pointer = self.is_backdrop = False
        start_video()
        self.monitor_box = box_of(settings.monitor)
        self._window = pygame.Window(
            title,
            self._monitor_size
            if settings.fullscreen
            else self._window_size(settings.size_px or _WINDOWED_SIZE),
            centre_of(settings.monitor),
            fullscreen_desktop=settings.fullscreen,
            allow_high_dpi=True,
        )
        self._renderer = open_renderer(self._window, settings.size_px, background)
        self.size_px, self.renderer_name = self._renderer.size_px, self._renderer.name
        self._surface = pygame.Surface(self.size_px, depth=32)
        self._surface.fill(background)
        self._scratch = self._surface.copy()  # for changes, so that the next screen can stay prepared
        self._prepared: Frame | None = None
        self._thumbnailed: Frame | None = None
        self._shown: Frame | None = None
        self._thumbnail_size: tuple[int, int] | None = None
        self._prepared_thumbnail = self._shown_thumbnail = self._surface
        self._pointer_is_elsewhere = False
        self.frame_us = round(1e6 / (pygame.display.get_desktop_refresh_rates()[settings.monitor] or 60))
        self._is_lost = self._is_hidden = False
        self._events: list[pygame.event.Event] = []
        self._display_news: list[InputEvent] = []
        self._next_look_us = self._next_repeat_us = 0
        # A service or a remote shell looks locked from the start, and always will.
        self._can_be_locked = not is_screen_locked()
        self.vsync = self._flips_follow_refresh()
        self._collect_events()
        if not self._is_hidden:  # trying a renderer may hide the window and show it again
            self._is_lost, self._display_news = False, []
        self._window.focus()

    def __enter__(self) -> "Window":
        return self

    def __exit__(self, *exception: object) -> None:
        self._renderer.close()
        self._window.destroy()
        pygame.display.quit()

    @property
    def viewport(self) -> Viewport:
        """Where the stimulus lies now, since the window may have been moved."""
        (x, y), (width, height) = self._window.position, self._window.size
        x, y = x - int(self.monitor_box.left_px), y - int(self.monitor_box.top_px)
        left, top, right, bottom = fitted(self.size_px, Box(x, y, x + width, y + height))
        wide, high = self._monitor_size
        return Viewport(
            *self.size_px, Box(left / wide, top / high, right / wide, bottom / high), (wide, high)
        )

    def pointer_px(self) -> tuple[float, float] | None:
        """The mouse in stimulus pixels, or None when it is outside the window."""
        if self.is_backdrop:
            (x, y), (left, top) = desktop_pointer(), self._window.position
            return self._to_stimulus((x - left, y - top))
        is_inside = pygame.mouse.get_focused() and not self._pointer_is_elsewhere
        return self._to_stimulus(pygame.mouse.get_pos()) if is_inside else None

    def keep_thumbnails(self, size: tuple[int, int]) -> Callable[[], pygame.Surface]:
        """From now on, make a small copy of each frame as it is drawn. Returns a getter of the one shown."""
        self._thumbnail_size = size
        self._prepared_thumbnail = self._shown_thumbnail = pygame.transform.smoothscale(self._surface, size)
        return self._thumbnail

    def prepare(self, frame: Frame) -> None:
        if frame is not self._prepared:
            screen = self._surface.get_rect()
            parts = frame.changed_parts(self._prepared, screen)
            for part in [screen] if parts is None else parts:
                frame.paint(self._surface, part)
            self._prepared = frame
            if self._thumbnail_size:
                self._prepared_thumbnail = pygame.transform.smoothscale(self._surface, self._thumbnail_size)

    def show(self, frame: Frame) -> int:
        scene = frame.scene
        pygame.mouse.set_visible(self.always_show_pointer or bool(scene.choices) or scene.takes_any_click)
        # Held keys and input methods make trouble where nothing is typed.
        (pygame.key.start_text_input if scene.takes_typing else pygame.key.stop_text_input)()
        self.prepare(frame)
        self._collect_events()
        flip_us = self.update(frame)
        # Direct3D tells of a lost device only once a flip has failed on it.
        self._collect_events(pump=False)
        if self._is_lost and scene.kind != "pause":
            raise DisplayLost
        return flip_us

    def update(self, frame: Frame) -> int:
        if (parts := frame.changed_parts(self._shown, self._surface.get_rect())) is not None:
            for part in parts:
                frame.paint(self._scratch, part)
                self._unless_lost(partial(self._renderer.load, self._scratch, part))
            self._shown = frame
        elif frame is not self._shown:
            self.prepare(frame)
            band = frame.changes_since(self._shown, self._surface.get_rect())
            self._unless_lost(lambda: self._renderer.load(self._surface, band))
            self._shown = self._thumbnailed = frame
            self._shown_thumbnail = self._prepared_thumbnail
        return self._flip()

    def mark_gaze(self, gaze_px: tuple[float, float] | None) -> None:
        self._unless_lost(lambda: self._renderer.draw(gaze_px))

    def wait(self, until_us: int) -> list[InputEvent]:
        while not (events := self.discard()) and (now_us := self.clock.now_us()) < until_us:
            self.clock.sleep_until(min(until_us, now_us + _INPUT_POLL_US))
        return events

    def discard(self) -> list[InputEvent]:
        self._collect_events()
        events, self._events = self._events, []
        now_us = self.clock.now_us()
        if now_us >= self._next_look_us:
            self._look_at_display()
        if any(event.type == pygame.WINDOWEXPOSED for event in events):
            self._unless_lost(self._renderer.draw)
        news, self._display_news = self._display_news, []
        for reason in (event.value for event in news if event.kind == "display_lost"):
            notes.warning(f"The run waits for its display, because {reason}.")
        inputs = [translated for event in events if (translated := self._translate(event, now_us))]
        inputs += self._held_arrow(inputs, now_us)
        # A key in the operator's window must not answer a screen that nobody can see.
        return news + [event for event in inputs if event.kind == "quit" or not self._is_lost]

    def _held_arrow(self, inputs: list[InputEvent], now_us: int) -> list[InputEvent]:
        """It scrolls on, as a wheel would. Keys do not repeat, since a held one would answer the next screen."""
        if not (self._shown and self._shown.scene.view):
            return []
        pressed = pygame.key.get_pressed()
        way = pressed[pygame.K_DOWN] - pressed[pygame.K_UP]
        if not way or any(event.kind == "key" for event in inputs):
            self._next_repeat_us = now_us + _REPEAT_AFTER_US
        if now_us < self._next_repeat_us:
            return []
        self._next_repeat_us = max(now_us - self.frame_us, self._next_repeat_us) + self.frame_us
        return [InputEvent(now_us, "wheel", f"{way * _HELD_SPEED * self.size_px[1] * self.frame_us / 1e6:g}")]

    def _thumbnail(self) -> pygame.Surface:
        """A change that follows gaze cannot wait for its small copy, so that is brought up to date here."""
        frame, screen = self._shown, self._surface.get_rect()
        if frame and (parts := frame.changed_parts(self._thumbnailed, screen)):
            small = self._shown_thumbnail = self._shown_thumbnail.copy()
            scale, changed = small.width / screen.width, parts[0].unionall(parts)
            room = small.get_rect().clip(pygame.Rect([side * scale for side in changed]).inflate(4, 4))
            part = screen.clip(pygame.Rect([round(side / scale) for side in room]))
            frame.paint(self._scratch, part)
            small.blit(pygame.transform.smoothscale(self._scratch.subsurface(part), room.size), room)
        self._thumbnailed = frame
        return self._shown_thumbnail

    def _collect_events(self, *, pump: bool = True) -> None:
        """All at once, since pygame gives chosen kinds of event out of order."""
        for event in pygame.event.get(pump=pump):
            if event.type in _RESET_EVENTS:
                self._lose("the graphics card was reset")
            elif event.type in (*_HIDING_EVENTS, *_SHOWING_EVENTS) and event.window is self._window:
                self._is_hidden = event.type in _HIDING_EVENTS
                if self._is_hidden:
                    self._lose("the window is minimised or hidden")
            else:
                self._events.append(event)

    def _look_at_display(self) -> None:
        """No event says that the computer is locked, or that the graphics card works again."""
        if self._can_be_locked and is_screen_locked():
            self._lose("the computer is locked")
        elif self._is_lost and not self._is_hidden:
            self._restore()
        self._next_look_us = self.clock.now_us() + (_RESTORE_POLL_US if self._is_lost else _LOCK_POLL_US)

    def _lose(self, reason: str) -> None:
        if not self._is_lost:
            now_us = self.clock.now_us()
            self._is_lost, self._next_look_us = True, now_us + _RESTORE_POLL_US
            self._display_news.append(InputEvent(now_us, "display_lost", reason))

    def _restore(self) -> None:
        if self._shown:
            self.prepare(self._shown)
        with suppress(*GRAPHICS_ERRORS):
            self._renderer.rebuild()
            self._renderer.load(self._surface, self._surface.get_rect())
            self._renderer.flip()
            self._is_lost = False
            self._display_news.append(InputEvent(self.clock.now_us(), "display_restored"))

    def _unless_lost(self, draw: Callable[[], None]) -> None:
        try:
            if not self._is_lost:
                draw()
        except GRAPHICS_ERRORS as error:
            self._lose(f"the graphics card failed: {error}")

    def _translate(self, event: pygame.event.Event, t_us: int) -> InputEvent | None:
        # Keys count in the operator's window too, since there is one keyboard. The mouse does not.
        is_here = getattr(event, "window", None) is self._window
        if event.type == pygame.WINDOWENTER:
            self._pointer_is_elsewhere = not is_here
        if event.type == pygame.QUIT or (event.type == pygame.WINDOWCLOSE and is_here):
            return InputEvent(t_us, "quit")
        if is_here and event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            return InputEvent(t_us, "click", position_px=self._to_stimulus(event.pos))
        if is_here and self._shown and self._shown.scene.takes_drags:
            if event.type == pygame.MOUSEMOTION:
                return InputEvent(t_us, "move", position_px=self._to_stimulus(event.pos))
            if event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
                return InputEvent(t_us, "release", position_px=self._to_stimulus(event.pos))
            if event.type == pygame.WINDOWLEAVE:
                return InputEvent(t_us, "move")
        if is_here and event.type == pygame.MOUSEWHEEL and self._shown and self._shown.scene.view:
            return InputEvent(t_us, "wheel", f"{-event.precise_y * _NOTCH * self.size_px[1]:g}")
        if event.type == pygame.TEXTINPUT:
            return InputEvent(t_us, "text", event.text)
        if event.type != pygame.KEYDOWN:
            return None
        name = _key_name(event, [choice.key for choice in self._shown.scene.choices] if self._shown else ())
        return InputEvent(t_us, _OPERATOR_KEYS.get(name, "key"), name)  # type: ignore[arg-type]

    def _flip(self) -> int:
        self._unless_lost(self._renderer.flip)
        return self.clock.now_us()

    def _flips_follow_refresh(self) -> bool:
        """Where SDL cannot wait for the refresh it sleeps instead, for whole milliseconds: 16, not 16.7."""
        flips_us = [self._flip() for _ in range(20)]
        period_us = statistics.median(b - a for a, b in zip(flips_us, flips_us[6:], strict=False)) / 6
        return abs(period_us / self.frame_us - 1) < 0.025

    def _to_stimulus(self, position: tuple[float, float]) -> tuple[float, float]:
        area = fitted(self.size_px, Box(0, 0, *self._window.size))
        scale = self.size_px[0] / (area.right_px - area.left_px)
        return (position[0] - area.left_px) * scale, (position[1] - area.top_px) * scale

    @property
    def _monitor_size(self) -> tuple[int, int]:
        left, top, right, bottom = self.monitor_box
        return int(right - left), int(bottom - top)

    def _window_size(self, wanted: tuple[int, int]) -> tuple[int, int]:
        shrink = min(
            1, *(available / side for available, side in zip(self._monitor_size, wanted, strict=True))
        )
        return round(wanted[0] * shrink), round(wanted[1] * shrink)


def _key_name(event: pygame.event.Event, answer_keys: Collection[str | None]) -> str:
    """The number row gives digits on every keyboard layout, and the keypad counts as the main keys.

    A key of another alphabet counts as the Latin letter that is printed beside it, unless an answer asks for its own.
    """
    if pygame.KSCAN_1 <= event.scancode <= pygame.KSCAN_0:
        return str((event.scancode - pygame.KSCAN_1 + 1) % 10)
    name = pygame.key.name(event.key, use_compat=False).lower().removeprefix("keypad ")
    is_foreign = len(name) == 1 and ord(name) > _LAST_LATIN and name not in answer_keys
    if is_foreign and pygame.KSCAN_A <= event.scancode <= pygame.KSCAN_Z:
        return chr(ord("a") + event.scancode - pygame.KSCAN_A)
    return _KEY_NAMES.get(name, name)
