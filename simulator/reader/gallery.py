"""How a simulated participant works an image search, by what the pictures show.

Every figure is our choice, and none is fitted to people. The habits are the same in every mode: the screen only
decides whether a picture is opened and closed by a click or by a look.
"""

from numpy.random import Generator

from gazerig.core.page import Box
from gazerig.core.scene import Choice, Control, Gallery, InputEvent, Picture, Scene
from gazerig.simulator.reader.behaviour import KEYSTROKE_MS, ScreenPlan, press_after, type_query
from gazerig.simulator.reader.scanpath import Scanpath

ITERATIONS = 10
_GLANCE_MS, _POPUP_MS, _POINTING_MS = 250.0, 1200.0, 500.0
_GLANCE_STRETCH, _POPUP_STRETCH = 0.5, 1.5  # what is added for a wanted picture, at a gain of 1
_JUDGEMENT_SD, _CONVINCING = 0.25, 0.75
_MOST_GLANCES_ASIDE, _MOST_PAGES, _MOST_STARES = 4, 2, 4
_STARE_MS, _WHIM_CHANCE = 2500.0, 0.3


class GalleryBrowsing:
    """Types one word of its task, opens what looks best, keeps what it wanted, and ends after `ITERATIONS`.

    `gain` scales how much longer a wanted picture is looked at. What is opened does not depend on it.
    """

    def __init__(self, gain: float) -> None:
        self._gain = gain
        self.has_browsed = False
        self.begin_task()

    def begin_task(self) -> None:
        self._opened: set[str] = set()
        self._to_keep: set[str] = set()
        self._queries = self._pages = 0

    def can_work(self, scene: Scene) -> bool:
        return scene.gallery is not None

    def plan(self, scene: Scene, onset_us: int, path: Scanpath, rng: Generator) -> ScreenPlan:
        return ScreenPlan(self._act(scene, path, rng), path.carry_on((), "choosing"))

    def _act(self, scene: Scene, path: Scanpath, rng: Generator) -> list[InputEvent]:
        """Add the looks to `path`, and return what the hands do meanwhile."""
        assert scene.gallery
        self.has_browsed = True
        gallery, offered = scene.gallery, {choice.value: choice for choice in scene.choices}
        if popups := gallery.at("popup"):
            return self._view(popups[0], gallery, offered, path, rng)
        if scene.continue_key and self._queries <= len(gallery.sought):
            # Each word of the task in turn until one finds something, and at last none.
            query, self._queries = (*gallery.sought, "")[self._queries], self._queries + 1
            return [
                *type_query(query, scene, path, clears_first=True),
                press_after(KEYSTROKE_MS, "return", path),
            ]
        kept = {picture.name for picture in gallery.at("favourites")}
        new = [picture for picture in gallery.at("history")[:1] if picture.name in self._to_keep - kept]
        actions = [event for picture in new for event in _drag(picture.box, gallery.favourites_bar, path)]
        has_found = any(example.name in self._to_keep for example in gallery.at("example"))
        if gallery.at("grid") and len(self._opened) < ITERATIONS and not has_found:
            actions += self._choose(gallery, offered, path, rng)
        # If the screen has not changed by now, the tracker cannot open a picture, or the task is done.
        return [*actions, _click(offered[Control.FINISH].box, path)]

    def _choose(
        self, gallery: Gallery, offered: dict[str, Choice], path: Scanpath, rng: Generator
    ) -> list[InputEvent]:
        """Go from each thumbnail to a near one, until one convinces or all have been seen."""
        unseen, beliefs = gallery.at("grid"), dict[Picture, float]()
        while unseen and max(beliefs.values(), default=0) < _CONVINCING:
            picture = _near(unseen, path, rng)
            unseen.remove(picture)
            self._glance(picture, gallery, path)
            beliefs[picture] = _appeal(picture, gallery) + rng.normal(0, _JUDGEMENT_SD)
        ranked = sorted(beliefs, key=beliefs.__getitem__, reverse=True)
        if beliefs[ranked[0]] < _CONVINCING and Control.NEXT in offered and self._pages < _MOST_PAGES:
            self._pages += 1
            return [_click(offered[Control.NEXT].box, path)]
        if any(choice.box == ranked[0].box for choice in offered.values()):
            return [_click(ranked[0].box, path)]
        for picture in (ranked * _MOST_STARES)[:_MOST_STARES]:
            path.look_at(*picture.box.centre_px, "choosing")
            path.stay(_STARE_MS)
        return []

    def _view(
        self, popup: Picture, gallery: Gallery, offered: dict[str, Choice], path: Scanpath, rng: Generator
    ) -> list[InputEvent]:
        self._opened.add(popup.name)
        self._pages, appeal = 0, _appeal(popup, gallery)
        if appeal == 1 or (_is_aimless(gallery) and rng.random() < _WHIM_CHANCE):
            self._to_keep.add(popup.name)
        duration_ms = _POPUP_MS * (1 + _POPUP_STRETCH * self._gain * appeal) * rng.lognormal(0, 0.4)
        path.explore([popup.box], duration_ms, "viewing")
        beside = [picture for picture in gallery.at("grid") if not popup.box.contains(*picture.box.centre_px)]
        for _ in range(min(len(beside), int(rng.integers(1, _MOST_GLANCES_ASIDE + 1)))):
            beside.remove(picture := _near(beside, path, rng))
            self._glance(picture, gallery, path)
        if Control.CLOSE in offered:
            return [InputEvent(path.pose.t_us, "click", position_px=popup.box.centre_px)]
        path.look_at(*gallery.favourites_bar.centre_px, "choosing")
        path.stay(_STARE_MS)
        return []

    def _glance(self, picture: Picture, gallery: Gallery, path: Scanpath) -> None:
        path.look_at(*picture.box.centre_px, "viewing")
        path.stay(_GLANCE_MS * (1 + _GLANCE_STRETCH * self._gain * _appeal(picture, gallery)), 0.35)


def _is_aimless(gallery: Gallery) -> bool:
    return not (gallery.sought or gallery.at("example"))


def _appeal(picture: Picture, gallery: Gallery) -> float:
    """1 for what is wanted, and up to a half for a picture that shows a part of it."""
    if _is_aimless(gallery):
        return 0.5
    examples = gallery.at("example")
    if picture.name == examples[0].name if examples else picture.shows.issuperset(gallery.sought):
        return 1.0
    return 0.5 * len(picture.shows.intersection(gallery.sought)) / max(1, len(gallery.sought))


def _near(pictures: list[Picture], path: Scanpath, rng: Generator) -> Picture:
    x_px, y_px, _ = path.pose
    distances = [abs(complex(x - x_px, y - y_px)) for x, y in (picture.box.centre_px for picture in pictures)]
    return pictures[int((distances * rng.lognormal(0, 0.5, len(pictures))).argmin())]


def _click(box: Box, path: Scanpath) -> InputEvent:
    path.look_at(*box.centre_px, "choosing")
    path.stay(_POINTING_MS)
    return InputEvent(path.pose.t_us, "click", position_px=box.centre_px)


def _drag(source: Box, bar: Box, path: Scanpath) -> list[InputEvent]:
    grasp, target_px = _click(source, path), (source.centre_px[0], bar.centre_px[1])
    path.look_at(*target_px, "choosing")
    move = InputEvent(path.pose.t_us, "move", position_px=target_px)
    path.stay(_POINTING_MS)
    return [grasp, move, InputEvent(path.pose.t_us, "release", position_px=target_px)]
