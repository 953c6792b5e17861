"""A psycholinguist's study: items from a spreadsheet, and one table of regions at the end."""

from itertools import groupby

import polars as pl
import pytest

import gazerig
from gazerig import Block, Calibration, Experiment, InputError, Question, Stimulus, Style

ITEMS = """item,condition,text,target,region_after,question,correct,frequency
1,common,"The farmer led the old horse, slowly, back to the barn.",old horse,the #3,Was it led?,yes,9
1,rare,"The farmer led the old steed, slowly, back to the barn.",old steed,the #3,Was it led?,yes,2
2,common,She left her coat on the train last night.,coat,on the train,On a bus?,no,8
2,rare,She left her cloak on the train last night.,cloak,on the train,On a bus?,no,3
f1,filler,The museum opens late on Fridays.,,,,,
"""


def block_of(folder, text):
    (folder / "items.csv").write_bytes(text.encode())
    return Block(stimuli=folder / "items.csv")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    steps = [Question(name="hand", prompt="Hand?", options=["left", "right"]), block_of(folder, ITEMS)]
    # Lines so short that some regions span two.
    experiment = Experiment(steps=steps, style=Style(line_letters=24), calibration=Calibration(points=0))
    for name in ("p1", "p2", "p3", "p4"):
        gazerig.present(
            experiment, tracker="sim", participant=name, out=folder / "data" / name, headless=True
        )
    return folder / "data"


def test_regions_are_measured_as_by_hand_and_carry_their_trial(study):
    result = gazerig.measures(study)
    targets = result.regions.filter(region="target")
    assert sorted(targets["text"]) == sorted(["old horse,", "old steed,", "coat", "cloak"] * 2)
    assert set(targets.filter(item="2").select("condition", "item_frequency").rows()) == {
        ("common", "8"),
        ("rare", "3"),
    }
    assert result.trials.filter(doc_id="f1")["item"].to_list() == [None] * 4
    assert set(result.participants["answer_hand"]) <= {"left", "right"}
    spans = (
        gazerig.open_data(study).table("regions").rows_by_key(["participant", "trial", "region"], unique=True)
    )
    assert len(spans) == len(result.regions) == 16
    for row in result.regions.iter_rows(named=True):
        own = {"participant": row["participant"], "trial": row["trial"]}
        first, last = spans[(*own.values(), row["region"])]
        looks = [
            (None if word is None else (word >= first) + (word > last), end - start)
            for word, start, end in result.fixations.filter(**own)
            .select("word_index", "start_ms", "end_ms")
            .rows()
        ]
        sides = [side for side, _ in looks]
        visits = [sum(ms for _, ms in run) for side, run in groupby(looks, lambda look: look[0]) if side == 1]
        assert (row["total_ms"], row["visits"]) == pytest.approx((sum(visits), len(visits)))
        assert row["skipped"] == (1 not in sides or 2 in sides[: sides.index(1)])
        if visits:
            entered = looks[sides.index(1) :]
            passed = next((place for place, (side, _) in enumerate(entered) if side == 2), len(entered))
            go_past_ms = sum(ms for side, ms in entered[:passed] if side is not None)
            assert (row["gaze_ms"], row["go_past_ms"]) == pytest.approx((visits[0], go_past_ms))
        answer = result.responses.filter(**own)["answer"].item()
        assert row["correct"] == (answer == {"1": "Yes", "2": "No"}[row["item"]])
        assert row["interruptions"] == 0


@pytest.mark.parametrize("form", ["csv", "bids"])
def test_regions_survive_an_export(study, tmp_path, form):
    gazerig.export(study, tmp_path, format=form)
    columns = ("participant", "trial", "region", "text", "item", "correct")
    before, after = (
        gazerig.measures(data).regions.select(columns).sort(columns) for data in (study, tmp_path)
    )
    assert after.equals(before)


def test_a_spreadsheet_gives_the_same_stimuli_however_it_was_saved(tmp_path):
    table = pl.read_csv(ITEMS.encode()).rename({"text": "Sentence", "region_after": "Region after"})
    saved = "\ufeffMy items\r\n\r\n" + table.write_csv(separator=";", line_terminator="\r\n")
    assert block_of(tmp_path, saved) == block_of(tmp_path, ITEMS)


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("old horse,the #3", "old horse,the", "comes 3 times"),
        (",cloak,", ",clock,", "'clock', which is not in"),
        ("bus?,no,3", "bus?,maybe,3", "line 5: the correct answer 'maybe'"),
        ("item,condition,", "item,version,", "line 2: item 1 has several rows"),
        ("2,rare", ",rare", "line 5: there is a condition but no item"),
        (",cloak,", ",,", "line 5: only some versions of item 2 have a target"),
        ("f1,filler", "3,Rare", r"Item '3' needs .* and has \['Rare'\]"),
    ],
)
def test_a_slip_in_the_spreadsheet_is_named_before_the_run(cli, tmp_path, old, new, cause):
    (tmp_path / "items.csv").write_text(ITEMS.replace(old, new))
    (tmp_path / "e.toml").write_text('[[steps]]\ntype = "block"\nstimuli = "items.csv"')
    with pytest.raises(InputError, match=cause):
        gazerig.present(
            tmp_path / "e.toml", tracker="sim", participant="1", out=tmp_path / "o", headless=True
        )
    assert not (tmp_path / "o").exists()


def test_a_table_with_items_joins_on_the_design(study, tmp_path):
    (tmp_path / "labels.csv").write_text("item,condition,label\n1,rare,x\n")
    labelled = gazerig.join(study, labels=tmp_path / "labels.csv").table("trials").drop_nulls("label")
    assert labelled["doc_id"].to_list() == ["1-rare"] * 2
    (tmp_path / "areas.csv").write_text(
        "doc_id,condition,area,left,top,right,bottom\n1-rare,mine,a,0,0,900,900\n"
    )
    areas = gazerig.measures(gazerig.join(study, areas=tmp_path / "areas.csv")).areas
    assert areas.select("condition", "given_condition").unique().rows() == [("rare", "mine")]


def test_a_trial_that_the_tracker_interrupted_says_so(tmp_path):
    long = Stimulus(text="The keeper climbed the tower at dusk to light the lamp. " * 6)
    experiment = Experiment(
        steps=[Block(stimuli=[long, Stimulus(text="Short.")])], calibration=Calibration(points=0)
    )
    address = "emulated:smi?faults=unplug@5+4"
    data = gazerig.present(experiment, tracker=address, participant="1", out=tmp_path, headless=True)
    assert gazerig.measures(data).trials["interruptions"].to_list() == [1, 0]


def test_blinks_that_could_not_be_looked_for_are_not_zero_and_headings_stay_text(tmp_path):
    (tmp_path / "f.csv").write_text("start_ms,end_ms,x_px,y_px\n1000,1200,200,400\n")
    (tmp_path / "w.csv").write_text("word,left,top,right,bottom,=cmd\nSeal,100,380,300,420,1\n")
    result = gazerig.measures(
        gazerig.join(fixations=tmp_path / "f.csv", words=tmp_path / "w.csv"), tmp_path / "o"
    )
    assert result.trials["blinks"].to_list() == result.participants["blinks"].to_list() == [None]
    assert "'=cmd" in pl.read_csv(tmp_path / "o" / "words.csv").columns


@pytest.mark.parametrize(
    "x_px, total_ms", [(365, 200), (395, 500)], ids=["on the cross", "just short of the word"]
)
def test_the_wait_on_the_cross_is_not_reading(tmp_path, x_px, total_ms):
    (tmp_path / "f.csv").write_text(f"duration_ms,x_px,y_px\n300,{x_px},400\n200,430,400\n200,520,400\n")
    (tmp_path / "w.csv").write_text(
        "word,left,top,right,bottom\nSeals,400,380,475,420\ndive,490,380,550,420\n"
    )
    words = gazerig.measures(gazerig.join(fixations=tmp_path / "f.csv", words=tmp_path / "w.csv")).words
    assert words["total_ms"].to_list() == [total_ms, 200]


def test_an_id_that_a_neighbouring_recording_has_is_pointed_out(cli, short_experiment, tmp_path, caplog):
    for folder in "ab":
        assert "already has" not in caplog.text
        gazerig.present(
            short_experiment, tracker="sim", participant="p1", out=tmp_path / folder, headless=True
        )
    assert "already has the ID p1" in caplog.text


def test_texts_that_no_known_column_tells_apart_are_refused(tmp_path):
    (tmp_path / "f.csv").write_text("doc_id,duration_ms,x_px,y_px\nA,200,430,400\n")
    rows = "A,Seals,400,380,475,420\nA,dive,490,380,550,420\nB,Wax,400,380,450,420\nB,melts,465,380,540,420\n"
    (tmp_path / "w.csv").write_text("passage,word,left,top,right,bottom\n" + rows)
    tables = {"fixations": tmp_path / "f.csv", "words": tmp_path / "w.csv"}
    with pytest.raises(InputError, match="on top of each other"):
        gazerig.join(**tables)
    assert gazerig.join(**tables, columns={"doc_id": "passage"}).table("words")["word"].to_list() == [
        "Seals",
        "dive",
    ]


def test_each_trial_has_the_accuracy_that_stood_at_its_start(recording):
    accepted = gazerig.open_data(recording).table("validations").filter("accepted")["accuracy_deg"]
    assert gazerig.measures(recording).trials["accuracy_deg"].to_list() == pytest.approx(
        [accepted.mean()] * 3
    )
