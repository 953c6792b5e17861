"""The programs take a DataFrame, a list of texts or a `Model` in the place of a file."""

import polars as pl
from PIL import Image

import gazerig
from gazerig import Block, Experiment
from gazerig.fixtures import QUERY_MODEL

TEXTS = ["Seals rest on the sandbanks, café or no café.", "The king pressed his ring into the wax."]


def test_texts_give_the_run_of_their_file_and_the_recording_replays_by_itself(tmp_path):
    def run(name, experiment=None, tracker="sim?rate=30", **options):
        return gazerig.present(
            experiment, tracker=tracker, participant="p1", out=tmp_path / name, headless=True, **options
        )

    pl.DataFrame({"text": TEXTS}).write_csv(tmp_path / "texts.csv")
    experiment = Experiment(calibration={"points": 0}, steps=[Block(documents=2)])
    expected = run("file", experiment, corpus=tmp_path / "texts.csv")
    for data in (run("list", experiment, corpus=TEXTS), run("again", tracker=f"replay:{tmp_path / 'list'}")):
        assert data.table("words").equals(expected.table("words"))
        assert data.table("samples").equals(expected.table("samples"))


def test_a_search_of_texts_with_a_model_in_memory_is_that_of_their_files(tmp_path):
    def run(name, corpus, model):
        return gazerig.search(
            corpus, tracker="sim?rate=30", query="seals", model=model, out=tmp_path / name, headless=True
        )

    pl.DataFrame({"text": TEXTS}).write_csv(tmp_path / "texts.csv")
    expected = gazerig.searches(run("files", tmp_path / "texts.csv", QUERY_MODEL))
    assert len(expected) == 1
    assert gazerig.searches(run("memory", TEXTS, gazerig.load_model(QUERY_MODEL))).equals(expected)


def test_a_collection_in_memory_names_its_pictures_by_their_paths(tmp_path):
    Image.new("RGB", (4, 3), "red").save(tmp_path / "a.png")
    collection = gazerig.open_collection(
        pl.DataFrame({"image": [str(tmp_path / "a.png")], "tags": ["red flat"]})
    )
    assert (collection.tags_of(0), collection.picture(0, (4, 3)).getpixel((0, 0))) == (
        ["flat", "red"],
        (255, 0, 0),
    )
    table = pl.DataFrame({"image": ["x", "y"], "tags": ["red", "red flat"]})
    data = gazerig.images(
        table,
        tracker="sim?rate=30",
        query="red",
        out=tmp_path / "out",
        headless=True,
        screen=gazerig.Screen(640, 360),
    )
    assert set(data.table("trials")["doc_id"].drop_nulls()) == {"x", "y"}
