import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazerig.proactive.evaluation import scores, training_rates
from gazerig.proactive.folds import TooFewGroups, deal, grouped_folds, with_even_rates
from gazerig.proactive.texts import document_groups, text_groups


def crossed(readers, texts):
    reader, text = np.divmod(np.arange(readers * texts), texts)
    return pl.Series("participant", reader), pl.Series("document", text)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 9), st.integers(0, 1)), min_size=30, max_size=60))
def test_every_row_is_tested_once_by_a_model_that_met_neither_its_reader_nor_its_text(rows):
    readers, texts, labels = np.array(rows).T
    try:
        folds = grouped_folds(labels, pl.Series(readers), 5, 0, pl.Series(texts))
    except TooFewGroups:
        return
    folds = with_even_rates(folds, labels, 0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(rows)))
    for train, test in folds:
        assert not set(readers[train]) & set(readers[test])
        assert not set(texts[train]) & set(texts[test])
        assert set(labels[train]) == set(labels)


def test_shared_texts_cost_a_fifth_of_the_training_rows_and_unshared_ones_nothing():
    readers, texts = crossed(10, 20)
    labels = texts.to_numpy() // 10
    assert [len(train) for train, _ in grouped_folds(labels, readers, 5, 0, texts)] == [8 * 16] * 25
    own = pl.Series(range(200))
    assert [len(train) for train, _ in grouped_folds(labels, readers, 5, 0, own)] == [8 * 20] * 5


def test_a_seed_settles_the_folds_whatever_is_installed():
    groups, labels = list("abcdefgh"), np.array([0, 0, 0, 0, 1, 1, 1, 1])
    assert deal(groups, 3).tolist() == [0, 1, 2, 0, 1, 2, 0, 1]
    assert deal(groups, 4, 0, labels).tolist() == [0, 3, 1, 2, 3, 1, 2, 0]
    assert deal(groups, 4, 1, labels).tolist() != [0, 3, 1, 2, 3, 1, 2, 0]


def test_a_label_of_one_text_cannot_be_scored():
    readers, texts = crossed(6, 2)
    with pytest.raises(TooFewGroups, match=r'in 1 of 2, split by document.*by="participant"'):
        grouped_folds(texts.to_numpy(), readers, 5, 0, texts)


def test_holding_out_a_text_does_not_make_its_label_rarer():
    readers, texts = crossed(5, 4)
    labels = texts.to_numpy() % 2
    folds = grouped_folds(labels, readers, 5, 0, texts)
    assert (training_rates(labels, folds)[np.arange(20), labels] == 1 / 3).all()
    assert (training_rates(labels, with_even_rates(folds, labels, 0)) == 0.5).all()


def test_many_readers_of_a_few_texts_give_a_wide_interval():
    readers, texts = crossed(30, 10)
    labels, is_called = texts.to_numpy() % 2, texts.to_numpy() < 5
    shares = np.where(is_called[:, None], [0.4, 0.6], [0.6, 0.4])[None]
    found = scores(labels, shares, np.full_like(shares, 0.5), readers, 0, texts)
    assert np.diff(found["accuracy_interval"]) == pytest.approx(3.92 * np.sqrt(0.4 * 0.6 / 10), rel=0.2)


def test_a_text_is_known_by_its_letters_and_stays_with_its_document():
    pages = {
        "a": ["The first.", "Its ﬁnal part"],
        "b": ["Its fi- nal part!"],
        "c": ["Other", "Ends"],
        "d": ["OTHER"],
    }
    table = pl.DataFrame(
        [(page, text, "same") for page, texts in pages.items() for text in texts],
        ["page", "text", "doc_id"],
        orient="row",
    )
    assert text_groups(table).to_list() == document_groups(table).to_list() == [0, 0, 0, 1, 1, 1]
    assert text_groups(table.filter(page="a")).n_unique() == 2


@pytest.mark.parametrize(
    "stimuli, groups", [("aabbccdd", [0, 0, 1, 1, 1, 1, 2, 2]), ("aaaaaaaa", [0, 1, 2, 3, 3, 4, 5, 6])]
)
def test_versions_of_a_stimulus_stay_together_unless_its_id_says_nothing(stimuli, groups):
    assert (
        text_groups(pl.DataFrame({"text": list("pqrsstuv"), "stimulus": list(stimuli)})).to_list() == groups
    )
