"""The order in which to sum over the labels of a page's titles.

Titles are nodes, linked where the eyes went from one to another. They are labelled one at a time, and a label is
remembered only while its node is *open*, that is, has a neighbour still to come. The sum then costs
classes ** (open nodes) and not classes ** titles. A page that would need too many open nodes is made *flat*: each of
its segments is a node, so that they form a plain chain.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from gazerig.proactive.hmm.scanpaths import Integers, TitleScanpaths


class EliminationSteps(NamedTuple):
    """Nodes are numbered in the order in which they are labelled, page after page.

    Node n has an entry from `open_bounds[n]` to `open_bounds[n + 1]` for each node that is open before it. Their
    labels, as digits with the lowest first, number the labellings that are remembered at that step.
    """

    page_bounds: Integers
    open_bounds: Integers
    moves_in: Integers  # of each entry: moves from the open node to this one
    moves_out: Integers
    place: Integers  # of each entry: the worth of its digit at the next step; 0 if it closes
    own_place: Integers  # of each node: the same for its own label


class SummationPlan(NamedTuple):
    steps: EliminationSteps
    title_of_node: Integers
    node_of_segment: Integers
    starts: Integers  # the nodes whose label is drawn from the start distribution
    unvisited: Integers  # the nodes without a segment
    links: Integers  # (2, moves): the nodes that each move between titles leaves and reaches


def plan_sums(scanpaths: TitleScanpaths, classes: int, sees_order: bool, exact_limit: int) -> SummationPlan:
    """A page is summed exactly if no step has to remember more than `exact_limit` labellings."""
    title_of_segment, page_of_title = scanpaths.title_of_segment, scanpaths.page_of_title
    unvisited = np.setdiff1d(np.arange(len(page_of_title)), title_of_segment)
    pages = page_of_title.max(initial=-1) + 1
    page_of_segment = page_of_title[title_of_segment]
    paths: list[list[int]] = [[] for _ in range(pages)]
    unread: list[list[int]] = [[] for _ in range(pages)]
    for groups, titles in ((paths, title_of_segment), (unread, unvisited)):
        for page, title in zip(page_of_title[titles].tolist(), titles.tolist(), strict=True):
            groups[page].append(title)

    builder = _Builder(classes)
    for path, others in zip(paths, unread, strict=True):
        builder.add_page(path, others, sees_order, exact_limit)

    node_of_segment = _integers(builder.node_of_segment)
    follows = np.flatnonzero((page_of_segment[1:] == page_of_segment[:-1]) & sees_order)
    return SummationPlan(
        steps=EliminationSteps(*map(_integers, builder.steps)),
        title_of_node=_integers(builder.title_of_node),
        node_of_segment=node_of_segment,
        starts=np.unique(np.delete(node_of_segment, follows + 1)),
        unvisited=np.setdiff1d(np.arange(len(builder.title_of_node)), node_of_segment),
        links=node_of_segment[np.stack([follows, follows + 1])],
    )


def _integers(values: list[int]) -> Integers:
    return np.array(values, dtype=np.int64)


class _Builder:
    def __init__(self, classes: int) -> None:
        self.classes = classes
        self.title_of_node: list[int] = []
        self.node_of_segment: list[int] = []
        self.page_bounds, self.open_bounds = [0], [0]
        self.moves_in: list[int] = []
        self.moves_out: list[int] = []
        self.place: list[int] = []
        self.own_place: list[int] = []
        self.steps = [getattr(self, name) for name in EliminationSteps._fields]

    def add_page(self, path: list[int], unread: list[int], sees_order: bool, exact_limit: int) -> None:
        """`path` is the title of each segment."""
        keys, title_of_key = path, {title: title for title in path}
        moves = Counter(pairwise(path) if sees_order else ())
        steps = _narrow_order(path, moves) if moves else [(title, []) for title in title_of_key]
        order = list(takewhile(lambda step: self.classes ** len(step[1]) <= exact_limit, steps))
        if len(order) < len(title_of_key):
            keys, title_of_key = list(range(len(path))), dict(enumerate(path))
            moves = Counter(pairwise(keys))
            order = [(key, [key] if key != keys[-1] else []) for key in keys]

        node_of_key = {key: len(self.title_of_node) + rank for rank, (key, _) in enumerate(order)}
        self.node_of_segment += [node_of_key[key] for key in keys]
        self.title_of_node += [title_of_key[key] for key in node_of_key] + unread
        was_open: list[int] = []
        for key, still_open in order + [(title, []) for title in unread]:
            places = {other: self.classes**digit for digit, other in enumerate(still_open)}
            for other in was_open:
                self.moves_in.append(moves.get((other, key), 0))
                self.moves_out.append(moves.get((key, other), 0))
                self.place.append(places.get(other, 0))
            self.own_place.append(places.get(key, 0))
            self.open_bounds.append(len(self.place))
            was_open = still_open
        self.page_bounds.append(len(self.title_of_node))


def _narrow_order(path: list[int], moves: Counter[tuple[int, int]]) -> Iterator[tuple[int, list[int]]]:
    """Each title with those that are open after it, taking next the one that leaves the fewest open."""
    waiting: dict[int, set[int]] = {title: set() for title in path}  # neighbours without a label yet
    for source, target in moves:
        waiting[source].add(target)
        waiting[target].add(source)
    remaining, still_open = list(waiting), list[int]()
    while remaining:
        closing = [next(iter(waiting[other])) for other in still_open if len(waiting[other]) == 1]
        title = min(remaining, key=lambda one: (bool(waiting[one]) - closing.count(one), len(waiting[one])))
        remaining.remove(title)
        for other in (*still_open, *waiting[title]):
            waiting[other].discard(title)
        still_open = [other for other in (*still_open, title) if waiting[other]]
        yield title, still_open
