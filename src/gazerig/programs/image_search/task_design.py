"""What people are asked to find in a collection: a lab's own tasks, or ones drawn from what its pictures show."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.random import Generator

from gazerig.core.errors import InputError
from gazerig.core.seeds import random_stream
from gazerig.proactive.tags import TagModel
from gazerig.programs.image_search.collection import ImageCollection
from gazerig.programs.image_search.layout import GRID_COUNT
from gazerig.programs.image_search.pictures import load
from gazerig.programs.image_search.state import FREE, SearchTask
from gazerig.programs.image_search.study import ImageStudy, ImageTask
from gazerig.programs.study import PRACTICE, read_design

_LEAST_WANTED = 3 * GRID_COUNT // 2
_WANTED_SHARES = (0.1, 0.5)
_MOST_CONTENTS = 200
_EXAMPLE_SIZE_PX = (1280, 960)
_FIND = "Find the picture that you are shown, and drag it from the history to the favourites."
_COLLECT = "Drag pictures that would suit it to the favourites."
_TRY = "Search for anything you like. Open some pictures, and drag a few to the favourites."
_COMMISSIONS = ("a poster", "the cover of a book")
_THEMES = ("a quiet weekend", "an adventure")


def fair_label_pairs(collection: ImageCollection, model: TagModel) -> list[tuple[str, str]]:
    """Pairs of contents that make a fair task, if the first is typed.

    At most half of its matches show both, yet enough to fill a grid after half a grid has been opened.
    """
    names, shown = collection.content_names, collection.contents
    pairs = []
    for typed in np.sort(np.argsort(-shown.sum(axis=0), kind="stable")[:_MOST_CONTENTS]):
        model.search(names[typed])
        matches = shown[model.ranking(model.match_count)]
        both = (matches[:, [typed]].T @ matches).toarray()[0]
        low, high = (share * model.match_count for share in _WANTED_SHARES)
        others = np.flatnonzero((max(low, _LEAST_WANTED) <= both) & (both <= high))
        pairs += [(names[typed], names[other]) for other in others if other != typed]
    return pairs


def draw_wanted_labels(
    collection: ImageCollection, model: TagModel, count: int, random: Generator
) -> list[tuple[str, ...]]:
    """`count` fair pairs of labels, repeated only if there are too few. Each is empty if there are none."""
    pairs = fair_label_pairs(collection, model)
    order = random.permutation(len(pairs))
    return [pairs[order[index % len(pairs)]] if pairs else () for index in range(count)]


def free_search_task(collection: ImageCollection, wanted: Sequence[str]) -> SearchTask:
    wanted = _as_labels(collection, wanted)
    brief = f"Collect pictures that show {_listed(wanted)}." if wanted else ""
    return SearchTask("search", FREE, brief, wanted)


def usual_study(collection: ImageCollection, model: TagModel, seed: int) -> ImageStudy:
    """Two tasks of each kind, the same for every participant."""
    random = random_stream(seed, "image tasks")
    rows = (row for row in random.permutation(len(collection)).tolist() if _can_be_shown(collection, row))
    pictures = collection.ids.gather(list(islice(rows, 2)))
    tasks = [
        ImageTask(name=f"K{number}", brief=_FIND, picture=name) for number, name in enumerate(pictures, 1)
    ]
    for index, wanted in enumerate(draw_wanted_labels(collection, model, 2, random)):
        theme = _listed(wanted) or _THEMES[index]
        brief = f"You are designing {_COMMISSIONS[index]}. Its theme is {theme}. {_COLLECT}"
        tasks.append(ImageTask(name=f"D{index + 1}", brief=brief, wanted=wanted))
    return ImageStudy(tasks=tuple(tasks))


def read_study(path: Path) -> ImageStudy:
    return read_design(path, ImageStudy, "docs/how-to/images.md")


def search_tasks_of(study: ImageStudy, collection: ImageCollection, group: int) -> list[SearchTask]:
    practice = [SearchTask(PRACTICE, PRACTICE, _TRY, minutes=study.practice_minutes)]
    return practice * bool(study.practice_minutes) + [
        _search_task(task, collection) for task in study.tasks_for(group)
    ]


def _search_task(task: ImageTask, collection: ImageCollection) -> SearchTask:
    wanted = _as_labels(collection, task.wanted)
    if task.picture is None:
        return SearchTask(task.name, task.kind, task.brief, wanted, None, task.minutes)
    if not collection.has_pictures:
        raise InputError(
            f"The task {task.name} shows a picture, but the collection has only tags. Give other --tasks."
        )
    if (row := collection.ids.index_of(task.picture)) is None:
        raise InputError(
            f"The task {task.name} asks for {task.picture!r}, which is not a tagged image of the collection. "
            f"Name it as the table does, like {collection.ids[0]!r}."
        )
    try:
        example = row, load(collection, row, _EXAMPLE_SIZE_PX)
    except InputError as error:
        raise InputError(
            f"{error} The task {task.name} shows it, so mend it or give other --tasks."
        ) from error
    sought = wanted or tuple(sorted(collection.contents_of(row)))
    return SearchTask(task.name, task.kind, task.brief, sought, example, task.minutes)


def _can_be_shown(collection: ImageCollection, row: int) -> bool:
    try:
        collection.picture(row, _EXAMPLE_SIZE_PX)
    except InputError:
        return False
    return True


def _as_labels(collection: ImageCollection, wanted: Sequence[str]) -> tuple[str, ...]:
    names = tuple(name.strip().lower() for name in ([wanted] if isinstance(wanted, str) else wanted))
    if unknown := [name for name in names if name not in collection.content_names]:
        known = ", ".join(collection.content_names[:40])
        remedy = f"Choose from {known}" if known else "Add a column `labels` to its table, or want nothing"
        raise InputError(f"No picture of the collection has the label {unknown[0]!r}. {remedy}.")
    return names


def _listed(names: Sequence[str]) -> str:
    return " and ".join(f"“{name.replace('_', ' ')}”" for name in names)
