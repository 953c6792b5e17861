"""Who gets which list, and what is said when that has gone wrong."""

from pathlib import Path

import pytest

import gazerig
from gazerig import Block, Calibration, DataSet, Experiment, InputError, Stimulus
from gazerig.analysis.balance import note_unbalanced_lists
from gazerig.storage.dataset import Source
from gazerig.storage.manifest import Manifest
from gazerig.storage.schema import table_from_rows

VERSIONS = [Stimulus(text="Seals rest.", item=item, condition=name) for item in "12" for name in "ab"]
LISTS = Experiment(calibration=Calibration(points=0), steps=[Block(stimuli=VERSIONS, duration_ms=100)])
PLAIN = LISTS.with_blocks_changed(stimuli=(Stimulus(text="Seals rest."),))


def run(experiment, participant, folder, **options):
    out = folder / participant
    return gazerig.present(
        experiment, tracker="sim?rate=30", participant=participant, out=out, headless=True, **options
    )


def test_an_id_with_several_numbers_needs_a_group_only_where_that_matters(tmp_path):
    with pytest.raises(InputError, match=r"several numbers.*`group`"):
        run(LISTS, "p01_s1", tmp_path)
    with pytest.raises(InputError, match=r"several numbers.*`group`"):
        gazerig.images(tracker="sim", participant="p01_s1", out=tmp_path / "i", study=True, headless=True)
    assert not list(tmp_path.iterdir())
    assert run(PLAIN, "p01_s1", tmp_path).complete
    assert run(LISTS, "p02_s1", tmp_path, group=2).table("trials")["condition"].to_list() == ["b", "a"]


def test_people_who_all_had_one_list_are_reported_from_recordings_and_their_export(tmp_path, caplog):
    for participant in ("p1", "p3"):
        run(LISTS, participant, tmp_path / "data")
    gazerig.export(tmp_path / "data", tmp_path / "csv", format="csv")
    for folder in ("data", "csv"):
        caplog.clear()
        note_unbalanced_lists(gazerig.open_data(tmp_path / folder))
        assert "2 had the list of p1. Item 1 went to 2 as a, 0 as b" in caplog.text
    run(LISTS, "p2", tmp_path / "data")
    caplog.clear()
    note_unbalanced_lists(gazerig.open_data(tmp_path / "data"))
    assert not caplog.text


@pytest.mark.parametrize(
    ("people", "said"),
    [
        pytest.param("abab baba abab baba", None, id="balanced"),
        pytest.param("abab baba abab", None, id="as even as three can be"),
        pytest.param("abab baba abab baba abab b... b...", None, id="people who stopped early still count"),
        pytest.param("aabb aabb aabb", None, id="between items"),
        pytest.param("aaaa aaaa aaaa bbbb", None, id="between people"),
        pytest.param("abFx baFx abFx baFx", None, id="fillers"),
        pytest.param("abab", None, id="one person"),
        pytest.param("abab abab abab baba", "Item 0 went to 3 as a, 1 as b", id="three to one"),
        pytest.param("abc abc bca bca", "2 as a, 2 as b, 0 as c", id="a list that nobody had"),
        pytest.param("abxy baxy abxy bayx", "in 2 of 4 items", id="one of two sets of items"),
    ],
)
def test_a_table_alone_shows_unbalanced_lists(people, said, caplog):
    rows = [
        {"participant": f"p{person}", "item": str(item), "condition": letter.replace("F", "filler")}
        for person, letters in enumerate(people.split())
        for item, letter in enumerate(letters)
        if letter != "."
    ]
    source = Source(Path(), Manifest(simulated=False), lambda name: iter([table_from_rows(name, rows)]))
    note_unbalanced_lists(DataSet([source]))
    assert said in caplog.text if said else not caplog.text
