import base64
import json
import re
import zlib

import polars as pl
import pytest

import gazerig
from gazerig import Block, Experiment, Screen, Stimulus
from gazerig.presenter.rig import HeadlessMonitor


def pages_in(report):
    """What its viewer is given to draw."""
    payloads = re.findall(r'id="page-\d+">(.*?)<', report)
    return [json.loads(zlib.decompress(base64.b64decode(text))) for text in payloads]


@pytest.mark.slow
def test_the_demo_tells_reading_from_skimming_and_repeats_exactly(cli, tmp_path):
    for name in "ab":
        code, printed, _ = cli("demo", "--out", tmp_path / name, "--seed", 3)
        assert code == 0
        assert "simulated" in printed
    assert (tmp_path / "a" / "results.json").read_bytes() == (tmp_path / "b" / "results.json").read_bytes()
    results = json.loads((tmp_path / "a" / "results.json").read_text())
    assert results["data"] == "simulated"
    assert results["reading_mode"] == gazerig.classify_reading_mode(tmp_path / "a" / "recordings").summary()
    assert all(model["accuracy"] > 0.8 for model in results["reading_mode"]["models"].values())
    page = (tmp_path / "a" / "report.html").read_text(encoding="utf-8")
    drawn, recorded = pages_in(page), results["recordings"]["trials"]
    assert len(drawn) == recorded + len(
        gazerig.open_data(tmp_path / "a" / "search").table("screens").filter(kind="text")
    )
    assert sum(len(each["fixations"]["x"]) for each in drawn[:recorded]) == results["fixations"]
    assert drawn[recorded]["query"]["terms"]
    assert "Confusion table" in page
    assert results["title_relevance"]["hmm"]["auc"] > 0.6
    assert "Which titles were relevant?" in page
    assert results["search"]["meant"] == "rome/ancient"
    assert ", ".join(results["search"]["inferred"]) in page


@pytest.mark.slow
def test_the_demo_runs_on_a_real_corpus(real_data, tmp_path):
    results = gazerig.demo(tmp_path, corpus=real_data / "wikipedia-schools" / "articles.csv.gz")
    assert results["reading_mode"]["trials"] == results["recordings"]["trials"] == 80


def test_an_interrupted_demo_keeps_nothing_and_promises_nothing(tmp_path, monkeypatch, caplog):
    def interrupt(monitor, frame):
        raise KeyboardInterrupt

    monkeypatch.setattr(HeadlessMonitor, "show", interrupt)
    with pytest.raises(KeyboardInterrupt):
        gazerig.demo(tmp_path / "demo")
    assert ("saved in" in caplog.text, list(tmp_path.iterdir())) == (False, [])
    with pytest.raises(KeyboardInterrupt):
        gazerig.present(tracker="sim", participant="p1", out=tmp_path / "kept", headless=True)
    assert f"saved in {tmp_path / 'kept'}" in caplog.text


def test_a_real_recording_goes_through_replay_fixations_and_report(real_data, cli, tmp_path):
    lund = pl.read_csv(real_data / "lund2013" / "samples.csv.gz", infer_schema=False).filter(
        recording="UH21_img_Rome"
    )
    lund.select("t_ms", x_px="x", y_px="y").write_csv(plain := tmp_path / "rome.csv")
    geometry = ["--screen", "1024x768", "--screen-mm", "380x300", "--distance-mm", 670]
    replay = ["--tracker", f"replay:{plain}", "--participant", "UH21", "--headless"]
    assert cli("present", *replay, "--out", tmp_path / "replayed", *geometry)[0] == 0
    assert cli("fixations", tmp_path / "replayed", "--out", tmp_path / "fixations.csv")[0] == 0
    assert cli("report", tmp_path / "replayed", "--out", tmp_path / "report.html")[0] == 0
    found, direct = (
        pl.read_csv(tmp_path / "fixations.csv"),
        gazerig.fixations(plain, screen=Screen(1024, 768, 380, 300, 670)),
    )
    assert found["x_px"].to_list() == pytest.approx(direct["x_px"].to_list(), abs=0.01)
    coded = lund["label_RA"].rle().struct.field("value").to_list().count("1")
    assert len(found) == pytest.approx(coded, rel=0.15)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert sum(len(each["fixations"]["x"]) for each in pages_in(page)) == len(found)
    assert "Real gaze" in page


def test_a_report_keeps_users_text_as_text_and_loads_nothing(tmp_path):
    attack = '<script>alert("x")</script> <img src=x>'
    experiment = Experiment(steps=[Block(stimuli=[Stimulus(text=attack, title=attack)])])
    data = gazerig.present(experiment, tracker="sim", participant=attack, out=tmp_path / "out", headless=True)
    gazerig.report(data, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script>alert|<(img|link)|https?://", page)
    assert page.count("<script>") == 1  # the viewer, which alone the page's policy lets run
