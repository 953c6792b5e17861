import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from gazerig.proactive.tags import TagModel

NAMES = ["boat", "cars", "new york", "night", "red", "sea"]
IMAGES = [
    {"boat", "night", "red", "sea"},
    {"cars", "red"},
    {"sea"},
    set(),
    {"new york", "night"},
    {"boat", "sea"},
]


def model_of(images=IMAGES, **options):
    return TagModel(
        csr_array(np.array([[name in tags for name in NAMES] for tags in images], float)), NAMES, **options
    )


def test_two_seconds_on_four_tags_add_half_to_each():
    model = model_of()
    model.update(0, 2.0)
    assert model.top_tags(9) == [(name, 0.5) for name in sorted(IMAGES[0])]


@pytest.mark.parametrize(
    "options, expected",
    [
        ({}, {"sea": 1, "cars": 0.4, "red": 0.4}),
        ({"x0": 1}, {"sea": 1, "cars": 0.04, "red": 0.04}),
        ({"glances_to_selected": True}, {"sea": 1.4}),
    ],
)
def test_a_glance_of_400_ms_at_two_tags_adds_its_square(options, expected):
    model = model_of(**options)
    model.update(2, 1.0, {1: 0.4, 3: 5.0})
    assert dict(model.top_tags(9)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text, rows",
    [("", [0, 1, 2, 4, 5]), ("Sea, BOATS", [0, 5]), ("car", [1]), ("new  york", [4]), ("sea zebra", [])],
)
def test_a_query_keeps_to_the_images_that_have_its_tags(text, rows):
    model = model_of()
    model.search(text)
    assert (model.ranking(9).tolist(), model.match_count) == (rows, len(rows))


@given(
    images=st.lists(st.sets(st.sampled_from(NAMES)), min_size=1, max_size=12),
    steps=st.lists(
        st.one_of(st.sampled_from(["", "sea", "red"]), st.tuples(st.integers(0, 11), st.integers(0, 3)))
    ),
    limit=st.integers(1, 12),
)
def test_the_ranking_is_that_of_adding_up_afresh(images, steps, limit):
    model, scores, query = model_of(images), dict.fromkeys(NAMES, 0), ""
    for step in steps:
        if isinstance(step, str):
            model.search(query := step)
        else:
            row, minutes = (
                step[0] % len(images),
                step[1],
            )  # 60 s divides evenly among any number of these tags
            model.update(row, 60.0 * minutes)
            scores |= {name: scores[name] + 60 * minutes // len(images[row]) for name in images[row]}
    matches = [row for row, tags in enumerate(images) if tags and (not query or query in tags)]
    expected = sorted(matches, key=lambda row: -sum(scores[name] for name in images[row] - {query}))
    assert model.ranking(limit).tolist() == expected[:limit]
