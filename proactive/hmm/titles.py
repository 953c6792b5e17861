"""The upper level: the sum over all labellings of each page, following a `SummationPlan`.

Before each node there is a layer of *cells*: one for each labelling of the open nodes and each tally of relevant
titles so far. An *edge* gives the node a label and leads to a cell of the next layer. The forward pass works in
logarithms and leaves each edge's share of its cell, so that the backward pass only multiplies.
"""

import math
from typing import NamedTuple

import numpy as np

from gazerig.core.kernels import inlined, kernel
from gazerig.proactive.hmm.plan import EliminationSteps, SummationPlan
from gazerig.proactive.hmm.scanpaths import Floats, Integers


class TitleRows(NamedTuple):
    """Distributions over classes, or their counts."""

    start: Floats  # (classes,): the page's first title, or every visited one when order is not seen
    succession: Floats  # (classes, classes): from one segment's title to the next one's
    unvisited: Floats  # (classes,)


class Posterior(NamedTuple):
    nodes: Floats  # (nodes, classes): P(label | gaze)
    successions: Floats  # (classes, classes): expected moves between titles
    log_evidence: Floats  # (pages,): ln of the sum over labellings


class _Layers(NamedTuple):
    """Where things lie. Bounds run over all nodes, and each page reuses the scratch space from its beginning."""

    cell_bounds: Integers  # of the layer before each node; there are `classes` edges to a cell
    digits: Integers  # (labellings, open nodes)
    counted: Integers  # of each node: 1 if a relevant label there adds to the tally
    tallies: int


class _TitleBuffers(NamedTuple):
    cell: Floats  # going forward, its ln weight; going back, its posterior
    total: Floats
    share: Floats  # of each edge
    target: Integers  # of each edge: its cell; -1 if it is ruled out


class LabelSums:
    """The sums for one set of pages. With `relevant_count`, exactly so many titles of a page are not of class 0."""

    def __init__(self, plan: SummationPlan, classes: int, relevant_count: int | None) -> None:
        self.plan, self.classes = plan, classes
        open_nodes = np.diff(plan.steps.open_bounds)
        tallies, counted = 1, np.zeros_like(plan.title_of_node)
        if relevant_count is not None:
            tallies = int(relevant_count) + 1
            counted[np.unique(plan.title_of_node, return_index=True)[1]] = 1
        widest = open_nodes.max(initial=0)
        digits = np.arange(classes**widest)[:, None] // classes ** np.arange(widest) % classes
        self._layers = _Layers(
            np.append(0, np.cumsum(tallies * classes**open_nodes)), digits, counted, tallies
        )
        self._cells = np.diff(self._layers.cell_bounds[plan.steps.page_bounds]).max(initial=0) + tallies

    def node_scores(self, rows: TitleRows, segment_scores: Floats) -> Floats:
        """All that depends on one node's label alone, as logarithms shaped (nodes, classes)."""
        plan = self.plan
        scores = np.empty((len(plan.title_of_node), self.classes))
        for label, column in enumerate(segment_scores.T):
            scores[:, label] = np.bincount(plan.node_of_segment, column, len(scores))
        scores[plan.starts] += np.log(rows.start)
        scores[plan.unvisited] += np.log(rows.unvisited)
        return scores

    def posterior(self, rows: TitleRows, node_scores: Floats) -> Posterior:
        pages, edges = len(self.plan.steps.page_bounds) - 1, self._cells * self.classes
        result = Posterior(np.zeros_like(node_scores), np.zeros_like(rows.succession), np.empty(pages))
        scratch = _TitleBuffers(
            np.empty(self._cells), np.empty(self._cells), np.empty(edges), np.empty(edges, np.int64)
        )
        _sum_pages(self.plan.steps, self._layers, node_scores, np.log(rows.succession), scratch, result)
        return result

    def counts(self, nodes: Floats, successions: Floats) -> TitleRows:
        return TitleRows(
            nodes[self.plan.starts].sum(axis=0), successions, nodes[self.plan.unvisited].sum(axis=0)
        )


@kernel
def _sum_pages(
    steps: EliminationSteps,
    layers: _Layers,
    node_scores: Floats,
    log_succession: Floats,
    scratch: _TitleBuffers,
    result: Posterior,
) -> None:
    bounds, tallies = layers.cell_bounds, layers.tallies
    for page in range(len(steps.page_bounds) - 1):
        first, end = steps.page_bounds[page], steps.page_bounds[page + 1]
        origin = bounds[first]
        goal = bounds[end] - origin + tallies - 1
        for cell in range(goal + 1):
            scratch.cell[cell], scratch.total[cell] = -math.inf, 0.0
        scratch.cell[0] = 0.0
        for node in range(first, end):
            _score_edges(steps, layers, node, origin, node_scores, log_succession, scratch)
            beyond = bounds[node + 2] - origin if node + 1 < end else goal + 1
            _join_edges(
                bounds[node] - origin, bounds[node + 1] - origin, beyond, len(log_succession), scratch
            )
        result.log_evidence[page] = scratch.cell[goal]
        for cell in range(goal + 1):
            scratch.cell[cell] = 0.0
        scratch.cell[goal] = 1.0
        for node in range(end - 1, first - 1, -1):
            _spread_back(steps, layers, node, origin, scratch, result)


@inlined
def _score_edges(
    steps: EliminationSteps,
    layers: _Layers,
    node: int,
    origin: int,
    node_scores: Floats,
    log_succession: Floats,
    scratch: _TitleBuffers,
) -> None:
    """Leaves each edge's ln weight in `share`, and in each cell of the next layer the greatest that reaches it."""
    classes, tallies, opened = len(log_succession), layers.tallies, steps.open_bounds[node]
    layer, next_layer = layers.cell_bounds[node] - origin, layers.cell_bounds[node + 1] - origin
    for labelling in range((next_layer - layer) // tallies):
        for label in range(classes):
            score, successor = node_scores[node, label], label * steps.own_place[node]
            for entry in range(opened, steps.open_bounds[node + 1]):
                other = layers.digits[labelling, entry - opened]
                score += steps.moves_in[entry] * log_succession[other, label]
                score += steps.moves_out[entry] * log_succession[label, other]
                successor += other * steps.place[entry]
            added = layers.counted[node] if label > 0 else 0
            for tally in range(tallies):
                cell = layer + labelling * tallies + tally
                edge, target = cell * classes + label, next_layer + successor * tallies + tally + added
                scratch.target[edge] = -1
                if tally + added < tallies and scratch.cell[cell] > -math.inf:
                    scratch.share[edge], scratch.target[edge] = scratch.cell[cell] + score, target
                    scratch.cell[target] = max(scratch.cell[target], scratch.share[edge])


@inlined
def _join_edges(layer: int, next_layer: int, beyond: int, classes: int, scratch: _TitleBuffers) -> None:
    """Sums the edges into their cells. An edge's part of its cell is then `share / total`."""
    for edge in range(layer * classes, next_layer * classes):
        target = scratch.target[edge]
        if target >= 0:
            scratch.share[edge] = math.exp(scratch.share[edge] - scratch.cell[target])
            scratch.total[target] += scratch.share[edge]
    for cell in range(next_layer, beyond):
        scratch.cell[cell] += math.log(scratch.total[cell])


@inlined
def _spread_back(
    steps: EliminationSteps,
    layers: _Layers,
    node: int,
    origin: int,
    scratch: _TitleBuffers,
    result: Posterior,
) -> None:
    classes, tallies, opened = len(result.successions), layers.tallies, steps.open_bounds[node]
    layer, next_layer = layers.cell_bounds[node] - origin, layers.cell_bounds[node + 1] - origin
    for labelling in range((next_layer - layer) // tallies):
        for label in range(classes):
            chance = 0.0
            for cell in range(layer + labelling * tallies, layer + (labelling + 1) * tallies):
                edge = cell * classes + label
                target = scratch.target[edge]
                if target >= 0:
                    flow = scratch.cell[target] * scratch.share[edge] / scratch.total[target]
                    scratch.cell[cell] += flow
                    chance += flow
            result.nodes[node, label] += chance
            for entry in range(opened, steps.open_bounds[node + 1]):
                other = layers.digits[labelling, entry - opened]
                result.successions[other, label] += steps.moves_in[entry] * chance
                result.successions[label, other] += steps.moves_out[entry] * chance
