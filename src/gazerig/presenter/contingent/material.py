"""Checks a gaze-contingent stimulus and works out its versions, before anyone sits down.

The versions' pixels are drawn while the cross before a page is on display, and dropped when the page goes.
"""

import html
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate

from gazerig.core.errors import InputError
from gazerig.core.progress import notes
from gazerig.presenter.contingent.boundary import TARGET, BoundaryFollower, PreviewedPage
from gazerig.presenter.contingent.moving_window import WindowedPage, WindowFollower
from gazerig.presenter.contingent.settings import MovingWindow
from gazerig.presenter.experiment import Block, Stimulus
from gazerig.presenter.frame import Frame
from gazerig.presenter.kinds.protocol import Material
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.presentation import Note, PageFollower, Presentation

Follow = Callable[[Frame, Note], PageFollower]
_UNNOTICED_STRETCH = 0.1
_EVENTS = ("boundary", "boundary_crossed", "display_changed", "window_moved", "mask_moved")


def made_contingent(material: Material, stimulus: Stimulus, block: Block) -> Material:
    """`material` as the block shows it. Raises `InputError` if it cannot be shown in that way."""
    has_own = stimulus.moving_window is not None or stimulus.moving_mask is not None
    source = stimulus if has_own else block
    window, mask = source.moving_window, source.moving_mask
    preview = _preview_of(stimulus, block, material)
    if not (preview or window or mask):
        return material
    try:
        if sum(map(bool, (preview, window, mask))) > 1:
            raise InputError(
                "it can have only one of preview, moving_window and moving_mask. Write 'none' for the block's"
            )
        if material.frames[0].scene.view:
            raise InputError("preview, moving_window and moving_mask are not for a page that scrolls")
        if material.frames[0].scene.kind != "text":
            if stimulus.preview or has_own:
                raise InputError("preview, moving_window and moving_mask are for running text")
            return material
        if moving := window or mask:
            return _windowed(material, moving, is_mask=not window)
        return _previewed(material, preview, block)
    except InputError as error:
        name = material.doc_id or (stimulus.text or "")[:40]
        raise InputError(f"Cannot show the stimulus {name!r}: {error}.") from error


def _preview_of(stimulus: Stimulus, block: Block, material: Material) -> str:
    """A valid preview is the target as the text spells it. So is an empty one, if another version of the item has any."""
    given = (stimulus.preview or "").strip()
    plain = material.frames[0].typesetter.style.plain(given).strip() if given else ""
    if plain != html.unescape(given) and plain != given:
        raise InputError(
            f"The preview {given!r} has markup, but a preview is drawn just as its target is. Leave the tags out."
        )
    targets = [(first, last) for name, first, last in material.regions if name == TARGET]
    # A target is found whatever its case and apostrophes, so the same cell twice must not make a change.
    is_valid = plain == dict(stimulus.regions).get(TARGET, "").partition(" #")[0].strip()
    is_implied = not plain and (stimulus.experiment, stimulus.item) in block.previewed_items
    if not (targets and ((plain and is_valid) or (is_implied and stimulus.item is not None))):
        return plain
    words = [word.text for frame in material.frames for word in frame.scene.page.words]
    return " ".join(words[targets[0][0] : targets[0][1] + 1])


def _previewed(material: Material, preview: str, block: Block) -> Material:
    targets = [(first, last) for name, first, last in material.regions if name == TARGET]
    if not targets:
        raise InputError(
            "it has a preview but no target. Name the word to replace, in a column called target"
        )
    (first, last), frames = targets[0], list(material.frames)
    starts = [0, *accumulate(len(frame.scene.page.words) for frame in frames)]
    number = next(number for number in range(len(frames)) if last < starts[number + 1])
    if first < starts[number] or number >= (block.max_pages or len(frames)):
        raise InputError("its target is not on one of the pages that are shown. Change the text or max_pages")
    frame, start = frames[number], starts[number]
    page = PreviewedPage(
        frame.typesetter, frame.scene.page, first - start, last - start, preview, block.boundary
    )
    if abs(page.stretch - 1) > _UNNOTICED_STRETCH:
        _note_stretching(frame.typesetter)
    frames[number] = page.dressed(frame)
    columns = {"preview": preview, "preview_stretch": round(page.stretch, 3), "boundary_px": float(page.x_px)}
    return _followed(material, frames, {number: partial(BoundaryFollower, page)}, columns)


@lru_cache(1)
def _note_stretching(typesetter: Typesetter) -> None:
    """Once, however many previews it sets."""
    notes.warning(
        f"Some previews are widened or narrowed by over {_UNNOTICED_STRETCH:.0%}, so that no word moves. "
        "To keep the letters' shapes, set monospace = true under [style], and use equally many letters."
    )


def _windowed(material: Material, settings: MovingWindow, *, is_mask: bool) -> Material:
    material.frames[0].typesetter.check(settings.mask)
    pages = [
        WindowedPage(frame.typesetter, frame.scene.page, settings, is_mask=is_mask)
        for frame in material.frames
    ]
    return _followed(
        material,
        [page.dressed(frame) for page, frame in zip(pages, material.frames, strict=True)],
        {number: partial(WindowFollower, page) for number, page in enumerate(pages)},
        {"moving_mask" if is_mask else "moving_window": str(settings)},
    )


def _followed(
    material: Material, frames: list[Frame], by_page: Mapping[int, Follow], columns: dict[str, object]
) -> Material:
    def present(presentation: Presentation) -> None:
        stage = presentation.stage
        # A replay keeps the changes that were really seen: its own samples come without the tracker's delay.
        recorded = stage.maintenance.recorded_events(stage.log.trial, _EVENTS)
        note = stage.log.event if recorded is None else lambda *event, **detail: None
        presentation.followers = {
            number: follow(presentation.frames[number], note)
            for number, follow in by_page.items()
            if number < len(presentation.frames)
        }
        try:
            material.present(presentation)
        finally:
            for t_us, kind, value, detail in recorded or ():
                stage.log.event(t_us, kind, value, **detail)

    return replace(material, frames=frames, present=present, columns=material.columns | {"display": columns})
