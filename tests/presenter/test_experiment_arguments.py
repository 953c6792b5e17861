import re

import polars as pl
import pytest

import gazerig
from gazerig import Block, Experiment, InputError, Question, Stimulus
from gazerig.presenter.rig import HeadlessMonitor

TEXTS = ['The seal, "old" as it was, dived.', "Hylje sukelsi yöllä.\n\nIt came up.", "A ship sailed."]
ITEMS = {
    "item": [1, 1],
    "condition": ["animal", "wax"],
    "Sentence": ["The seal dived.", "The seal cracked."],
    "target": ["seal", "seal"],
    "frequency": [3.5, None],
}


def pandas_frame(columns):
    return pytest.importorskip("pandas").DataFrame(columns)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Block(stimulus=["a"]), "gazerig.Block has no argument `stimulus`. Did you mean `stimuli`?"),
        (
            lambda: Block(documents=1, cross_ms=-1),
            "`cross_ms` of gazerig.Block should be greater than or equal to 0",
        ),
        (
            lambda: Block(documents="many"),
            "`documents` of gazerig.Block should be a valid integer, but is 'many'.",
        ),
        (
            lambda: Block(stimuli=["a", 3]),
            "`stimuli[1]` of gazerig.Block should be a gazerig.Stimulus, but is 3.",
        ),
        (
            lambda: Block(stimuli=pl.DataFrame({"words": ["a"]})),
            "`stimuli` of gazerig.Block: the table `stimuli`",
        ),
        (lambda: Block(), "gazerig.Block: a block needs stimuli"),
        (lambda: Stimulus("The seal dived."), "gazerig.Stimulus takes its arguments by name: text, file"),
        (lambda: Question(name="q"), "gazerig.Question needs `prompt`."),
        (
            lambda: Question(name="q", prompt="?", options="Yes"),
            '`options` of gazerig.Question should be a list with one for each answer, such as ["Yes", "No"], but is',
        ),
        (lambda: gazerig.Style(background="red"), "`background` of gazerig.Style should be a colour such as"),
        (lambda: Experiment(steps=[]), "`steps` of gazerig.Experiment: needs at least one."),
        (
            lambda: Experiment(steps=[Stimulus(text="a")]),
            "`steps[0]` of gazerig.Experiment should be a gazerig.Instructions, ",
        ),
        (lambda: Experiment(steps=[{"type": "block", "documents": -1}]), "`steps[0].documents` of"),
        (
            lambda: Experiment(steps=[Block(documents=1)], corpus=[1]),
            "`corpus` of gazerig.Experiment should be a path, a DataFrame or a list of strings",
        ),
        (lambda: setattr(Block(documents=1), "shuffle", True), "`shuffle` cannot be changed"),
        (
            lambda: gazerig.SimulatorSettings(device="eyelink"),
            "`device` of gazerig.SimulatorSettings: There is no",
        ),
    ],
)
def test_a_mistake_in_python_names_its_argument(make, message):
    with pytest.raises(InputError, match=f"^{re.escape(message)}") as raised:
        make()
    assert "\n" not in str(raised.value)


def test_strings_serve_as_stimuli():
    assert Block(stimuli=[*TEXTS, Stimulus(blank=True)]) == Block(
        stimuli=[*(Stimulus(text=text) for text in TEXTS), Stimulus(blank=True)]
    )
    assert Block(stimuli=pl.Series(TEXTS)) == Block(stimuli=TEXTS)


@pytest.mark.parametrize("frame", [pl.DataFrame, pandas_frame])
def test_a_dataframe_serves_as_a_table_of_stimuli(frame):
    shared = {"item": "1", "regions": {"target": "seal"}}
    assert Block(stimuli=frame(ITEMS)).stimuli == (
        Stimulus(text="The seal dived.", condition="animal", details={"frequency": "3.5"}, **shared),
        Stimulus(text="The seal cracked.", condition="wax", **shared),
    )


@pytest.mark.parametrize(
    "corpus", [list, lambda texts: pl.DataFrame({"text": texts})], ids=["list", "DataFrame"]
)
def test_a_corpus_in_memory_is_stored_resumed_and_replayed(corpus, tmp_path, monkeypatch):
    def experiment(texts):
        settings = {"display": {"size_px": (800, 450)}, "calibration": {"points": 0}, "language": "en"}
        return Experiment(steps=[Block(documents=3)], corpus=corpus(texts), **settings)

    def present(experiment=None, *, out, tracker="sim", **options):
        return gazerig.present(
            experiment, tracker=tracker, participant="p01", out=tmp_path / out, headless=True, **options
        )

    whole = present(experiment(TEXTS), out="whole")
    shown = whole.table("words").group_by("trial").agg(pl.col("word").str.join(" "))["word"]
    assert set(shown) == {" ".join(text.split()) for text in TEXTS}
    replay = present(out="replay", tracker=f"replay:{tmp_path / 'whole'}")
    assert all(replay.table(name).equals(whole.table(name)) for name in ("words", "samples"))

    show, crosses = HeadlessMonitor.show, []

    def show_until_second_trial(monitor, frame):
        crosses.extend([frame] * (frame.scene.kind == "target"))
        if len(crosses) == 2:
            raise KeyboardInterrupt
        return show(monitor, frame)

    with monkeypatch.context() as patch:
        patch.setattr(HeadlessMonitor, "show", show_until_second_trial)
        with pytest.raises(KeyboardInterrupt):
            present(experiment(TEXTS), out="cut")
    with pytest.raises(InputError, match="materials have changed"):
        present(experiment([text.upper() for text in TEXTS]), out="cut", resume=True)
    assert present(out="cut", resume=True).table("words").equals(whole.table("words"))
