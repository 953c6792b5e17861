"""Our own window behind the browser, which can show the inferred query and related documents beside it.

They are drawn here, and not into the page, so that no page can learn anything of the gaze.
"""

from collections.abc import Callable

from gazerig.core.page import Box
from gazerig.core.scene import Scene
from gazerig.live.related import Related, RelatedDocuments
from gazerig.presenter.frame import Frame, Mark
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.widgets import Widgets

_PANEL_SHARE = 0.22
_TERMS, _DOCUMENTS = 8, 5


class Backdrop:
    def __init__(self, typesetter: Typesetter, related: RelatedDocuments | None) -> None:
        self._typesetter, self._widgets, self._related = typesetter, Widgets(typesetter), related
        width_px, height_px = typesetter.size_px
        self.browser_box = Box(0, 0, round(width_px * (1 - _PANEL_SHARE * bool(related))), height_px)
        self._shown = Related()
        self._marks = self._panel() if related else ()

    def has_changed(self, note: Callable[..., None], now_us: int) -> bool:
        """Take up the latest suggestions, and `note` them as events."""
        latest = self._related.latest if self._related else self._shown
        if latest is self._shown:
            return False
        note(now_us, "inferred_query", None, terms=latest.terms)
        if latest.documents != self._shown.documents:
            note(now_us, "related", None, doc_ids=[document.id for document in latest.documents])
        self._shown = latest
        self._marks = self._panel()
        return True

    def frame(self, scene: Scene) -> Frame:
        return Frame(
            scene,
            self._typesetter,
            marks=self._marks,
            paints_page=False,
            has_free_margin=False,
            is_only_marks=True,
        )

    def _panel(self) -> tuple[Mark, ...]:
        widgets, (width_px, height_px) = self._widgets, self._typesetter.size_px
        room = Box(
            self.browser_box.right_px + widgets.px(0.8), widgets.px(1), width_px - widgets.px(0.8), height_px
        )
        below = 3.2 + 1.3 * _TERMS
        marks = [
            widgets.label("You seem to be looking for", widgets.row(room, 0, 1.3), widgets.accent),
            *widgets.bars(self._shown.terms[:_TERMS], widgets.row(room, 1.6, 1.3), "Nothing yet. Read on."),
            widgets.label("Related documents", widgets.row(room, below, 1.3), widgets.accent),
        ]
        for place, document in enumerate(self._shown.documents[:_DOCUMENTS]):
            row = widgets.row(room, below + 1.7 + 4 * place, 1)
            marks += widgets.wrapped(document.title or document.text, row, widgets.ink)
            marks.append(
                widgets.label(
                    document.address or document.id,
                    widgets.row(row, 2.2, 1),
                    widgets.faint,
                    widgets.small_font,
                )
            )
        return tuple(marks)
