"""The operator's own window: the participant's screen with live gaze, the head's position, and the loss."""

from contextlib import suppress

import numpy as np
import pygame

from gazerig.core.page import Box
from gazerig.core.tracker import Tracker
from gazerig.core.viewport import fitted
from gazerig.gaze.quality import SampleRun, tally_within
from gazerig.presenter.fonts import Font, default_font_path
from gazerig.presenter.frame import BAD, GOOD, POOR, as_rect
from gazerig.presenter.head import current_head, eyes_expected, head_advice, head_marks
from gazerig.presenter.monitors import centre_of
from gazerig.presenter.recent_gaze import RecentGaze
from gazerig.presenter.window import Window

_SIZE = (900, 532)
_PICTURE = Box(10, 10, 650, 370)
_MIRROR = Box(664, 10, 890, 160)
_PAPER, _INK, _FAINT, _TRAIL = (32, 35, 40), (235, 237, 240), (150, 156, 165), (0, 114, 178)
_REFRESH_US = 100_000
_TRAIL_US, _LOSS_US = 500_000, 2_000_000
_KEYS = "F2 pause     F3 skip     F4 gaze overlay     F5 calibrate     Escape stop and save"


class OperatorWindow:
    """An `OperatorView`. It is drawn without vsync, so it never holds up the participant's screen."""

    def __init__(self, stimulus_window: Window, tracker: Tracker, monitor: int) -> None:
        self._stimulus, self._tracker = stimulus_window, tracker
        self._window = pygame.Window("gazerig operator", _SIZE, centre_of(monitor))
        self._window.get_surface().fill(_PAPER)  # the first drawing is slow, so it comes before the run
        self._window.flip()
        self._font = Font(default_font_path(), 15)
        self._large_font = Font(default_font_path(), 20)
        self._area = as_rect(fitted(stimulus_window.size_px, _PICTURE))
        self._picture = stimulus_window.keep_thumbnails(self._area.size)
        self._next_us, self.note, self.progress = 0, "", ""

    def __enter__(self) -> "OperatorWindow":
        return self

    def __exit__(self, *exception: object) -> None:
        self._window.destroy()

    def refresh(self, recent: RecentGaze, trial: str | None) -> None:
        now_us = self._stimulus.clock.now_us()
        if now_us < self._next_us:
            return
        self._next_us = now_us + _REFRESH_US
        with suppress(pygame.error):  # a graphics card that fails takes this window too, for a while
            self._draw(recent, trial, now_us)

    def _draw(self, recent: RecentGaze, trial: str | None, now_us: int) -> None:
        surface = self._window.get_surface()
        surface.fill(_PAPER)
        surface.blit(self._picture(), self._area)
        samples = recent.between(now_us - _LOSS_US, now_us + 1)
        self._draw_gaze(surface, *samples[samples.t_us > now_us - _TRAIL_US].gaze_px())

        head, eyes = current_head(self._tracker, recent, now_us), eyes_expected(self._tracker)
        pygame.draw.rect(surface, _FAINT, as_rect(_MIRROR), 1, border_radius=4)
        for mark in head_marks(head, _MIRROR, eyes):
            mark.paint(surface)
        runs = [SampleRun.of(samples.t_us, int(samples.lost.sum()))] if len(samples) else []
        lost = (
            tally_within([(now_us - _LOSS_US, now_us)], runs, self._tracker.info.rate_hz).lost_fraction or 0
        )
        lines = [
            (head_advice(head, eyes) or "The position is good.", _INK),
            (f"{head.distance_mm / 10:.0f} cm from the screen" if head.distance_mm else "", _INK),
            (
                f"Lost in the last 2 s: {lost:.0%}",
                pygame.Color(GOOD if lost < 0.15 else POOR if lost < 0.4 else BAD)[:3],
            ),
            (f"{len(samples) * 1e6 / _LOSS_US:.0f} of {self._tracker.info.rate_hz:g} Hz", _INK),
            (f"Samples dropped: {self._tracker.dropped:,}", _INK),
        ]
        for row, (text, colour) in enumerate(line for line in lines if line[0]):
            surface.blit(
                self._font.picture(text, tuple(colour)), (_MIRROR.left_px, _MIRROR.bottom_px + 14 + 28 * row)
            )
        # A search has no planned total, and does not tell its progress.
        count, *facts = (self.progress or ("Between trials" if trial is None else f"Trial {trial}")).split(
            "\n"
        )
        surface.blit(self._large_font.picture(count, _INK), (10, 380))
        about = self._font.shortened(self._font.drawable(" · ".join(facts)), _SIZE[0] - 20)
        surface.blit(self._font.picture(about, _INK), (10, 410))
        status = self._font.drawable(self._tracker.trouble or self._tracker.info.name)[:110]
        surface.blit(self._font.picture(status, _INK), (10, 446))
        if self.note:
            note = self._font.shortened(self._font.drawable(self.note), _SIZE[0] - 20)
            surface.blit(self._font.picture(note, _INK), (10, 474))
        surface.blit(self._font.picture(_KEYS, _FAINT), (10, 502))
        self._window.flip()

    def _draw_gaze(self, surface: pygame.Surface, x_px: np.ndarray, y_px: np.ndarray) -> None:
        points = np.column_stack([x_px, y_px])[:: -(1 + len(x_px) // 60)]
        points = (
            points[np.isfinite(points).all(axis=1)] * (self._area.width / self._stimulus.size_px[0])
            + self._area.topleft
        )
        if len(points) > 1:
            points = points.clip(self._area.topleft, self._area.bottomright)
            pygame.draw.aalines(surface, _TRAIL, False, points.tolist())
            pygame.draw.aacircle(surface, _TRAIL, points[0].tolist(), 7, 2)
