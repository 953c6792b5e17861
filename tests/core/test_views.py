"""Views, and the time in view, against a painting of the screen pixel by pixel."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazerig.core.page import Box
from gazerig.core.views import Pane, Views, places_on_screen
from gazerig.gaze.in_view import time_in_view_ms

SIZE = 12
SCREEN = Box(0, 0, SIZE, SIZE)


def boxes(size):
    spans = st.lists(st.integers(0, size), min_size=2, max_size=2, unique=True).map(sorted)
    return st.builds(lambda across, down: Box(across[0], down[0], across[1], down[1]), spans, spans)


SCROLLS = st.none() | st.tuples(st.integers(0, 3), st.integers(0, 12))
VIEWS = st.builds(
    lambda above, scroll_px: (*above, Pane(SCREEN, scroll_px)),
    st.lists(st.builds(Pane, boxes(SIZE), SCROLLS), max_size=4),
    SCROLLS,
)
HISTORIES = st.dictionaries(st.integers(0, 20), VIEWS, min_size=1, max_size=4)


def views_of(history, unit_us=1):
    views = Views()
    for time, view in sorted(history.items()):
        views.add(time * unit_us, view)
    return views


def painted(history, time):
    """The scroll of each pixel, from the bottom pane up."""
    view = history[max((start for start in history if start <= time), default=min(history))]
    return {
        (x, y): scroll_px
        for box, scroll_px in reversed(view)
        for x in range(int(box[0]), int(box[2]))
        for y in range(int(box[1]), int(box[3]))
    }


def pixels_shown(history, time):
    return {(x + by[0], y + by[1]) for (x, y), by in painted(history, time).items() if by}


@given(HISTORIES, st.lists(st.tuples(st.integers(-3, 23), *[st.integers(-3, SIZE + 3)] * 2), min_size=1))
def test_a_place_has_the_scroll_of_the_top_pane_there_or_at_the_nearest_edge(history, places):
    expected = [
        painted(history, time)[tuple(np.clip((x, y), 0, SIZE - 1))] or (np.nan, np.nan)
        for time, x, y in places
    ]
    np.testing.assert_array_equal(views_of(history).scroll_at(*np.transpose(places)).T, expected)


def test_lost_gaze_has_no_scroll():
    views = views_of({0: (Pane(SCREEN, (0, 5)),)})
    np.testing.assert_array_equal(views.scroll_at([0, 0], [np.nan, 1], [1, 1]), [[np.nan, 0], [np.nan, 5]])


def test_a_new_view_replaces_those_that_were_due_later():
    first, late, new = ((Pane(SCREEN, (0, down_px)),) for down_px in (0, 9, 4))
    views = views_of({0: first, 20: late})
    views.add(10, new)
    assert views.listed() == [(0, first), (10, new)]


@given(
    HISTORIES,
    st.lists(boxes(2 * SIZE), min_size=1, max_size=6),
    st.lists(st.integers(-3, 25), min_size=4, max_size=4).map(sorted),
)
def test_boxes_and_points_are_in_view_while_any_of_their_pixels_is(history, on_page, edges_ms):
    shown = [pixels_shown(history, ms) for span in (edges_ms[:2], edges_ms[2:]) for ms in range(*span)]
    views, shown_us = views_of(history, 1000), 1000 * np.reshape(edges_ms, (2, 2))
    expected = [
        sum(any(box[0] <= x < box[2] and box[1] <= y < box[3] for x, y in pixels) for pixels in shown)
        for box in on_page
    ]
    assert time_in_view_ms(np.array(on_page, float), views, shown_us).tolist() == expected
    corners = np.tile(np.array(on_page, float)[:, :2], 2)
    for inset_px in (0, 0.5):
        assert time_in_view_ms(corners + inset_px, views, shown_us).tolist() == [
            sum(box[:2] in pixels for pixels in shown) for box in on_page
        ]


@pytest.mark.parametrize(
    ("box", "is_seen"),
    [
        pytest.param((0, 0, 12, 12), True, id="a slit between two panes shows a part"),
        pytest.param((0, 12, 12, 20), False, id="a box that only touches the edge is out of view"),
        pytest.param((0, 0, 12, 2), False, id="a box that ends with its cover is hidden"),
    ],
)
def test_the_edges_of_panes(box, is_seen):
    view = (Pane(Box(0, 0, 12, 2), None), Pane(Box(0, 3, 12, 12), None), Pane(SCREEN, (0, 0)))
    assert time_in_view_ms(np.array([box], float), views_of({0: view}), np.array([[0, 1000]])) == is_seen


def test_only_a_box_that_is_wholly_seen_has_a_place_on_the_screen():
    view = (Pane(Box(0, 0, 12, 2), (0, 0)), Pane(SCREEN, (0, 100)))
    found = places_on_screen(
        view, np.array([(1, 0, 3, 2), (1, 104, 3, 106), (1, 101, 3, 103), (1, 111, 3, 113)], float)
    )
    np.testing.assert_array_equal(found, [(1, 0, 3, 2), (1, 4, 3, 6), [np.nan] * 4, [np.nan] * 4])
