import base64
import json
import re
import shutil
import sys
import zlib

import numpy as np
import polars as pl
import pytest
from PIL import Image

import gazerig
from gazerig import Block, Experiment, InputError, Screen, Stimulus
from gazerig.reporting import Findings, packing
from gazerig.reporting import page as report_page
from gazerig.storage.dataset import DataSet, Source
from gazerig.storage.manifest import Manifest
from gazerig.storage.schema import table_from_rows

MARKUP = '</script><img src=x onerror="alert(1)"> $x^$ &amp;'
NAMES = ['<b onclick="x">Ann</b>', "</script><!-- $^$"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two people see a text, a list of titles and a red picture, with a live model running."""
    folder = tmp_path_factory.mktemp("study")
    Image.new("RGB", (600, 400), "red").save(picture := folder / "red.png")
    stimuli = [
        Stimulus(text=f"{MARKUP} " + "Harbour seals rest on sandbanks at low tide. " * 4, title=MARKUP),
        Stimulus(titles=[MARKUP, "Wax seals"], title_labels=[MARKUP, "0"]),
        Stimulus(image=picture),
    ]
    experiment = Experiment(steps=[Block(stimuli=stimuli, task="search", cross_ms=300)])
    for number, name in enumerate(NAMES):
        out = folder / "data" / str(number)
        gazerig.present(
            experiment, tracker="sim", participant=name, out=out, headless=True, models=["campbell"]
        )
    gazerig.report(folder / "data", folder / "report.html", title=MARKUP)
    return folder


@pytest.fixture(scope="module")
def findings(study):
    return Findings.of(gazerig.open_data(study / "data"))


def wait_for(page, number):
    page.wait_for_selector(f'#viewer[data-shown="{number}"]', state="attached")


def payload(path, name):
    text = re.search(f'id="{name}">(.*?)<', path.read_text(encoding="utf-8"))[1]
    return json.loads(zlib.decompress(base64.b64decode(text)))


def layout_of(path, number):
    pages = json.loads(re.search('id="index">(.*?)</script>', path.read_text(encoding="utf-8"))[1])["pages"]
    return payload(path, pages[number]["layout"])


def circles(page):
    return page.locator("#stage .fixations circle:not(.off)").evaluate_all(
        "all => all.flatMap(circle => [circle.cx.baseVal.value, circle.cy.baseVal.value])"
    )


@pytest.mark.slow
def test_the_pickers_and_the_slider_show_the_right_fixations_and_markup_stays_text(study, opened):
    found = gazerig.fixations(study / "data").filter(participant=NAMES[1], trial="0")
    places = found.select("x_px", "y_px").to_numpy().ravel()
    with opened(study / "report.html") as page:
        assert page.title() == page.text_content("h1") == MARKUP
        assert page.locator("#participant option").all_text_contents() == NAMES
        page.select_option("#participant", index=1)
        wait_for(page, 3)
        assert " ".join(page.locator("#stage .words text").all_text_contents()).startswith(
            f"{MARKUP} {MARKUP} Harbour"
        )
        assert circles(page) == pytest.approx(places, abs=0.5)

        onset_us = (
            gazerig.open_data(study / "data").table("trials").filter(participant=NAMES[1])["start_us"][0]
        )
        page.fill("#time", str(round((found["start_ms"][3] + found["end_ms"][3]) / 2 - onset_us / 1000)))
        assert circles(page) == pytest.approx(places[:8], abs=0.5)
        assert float(page.get_attribute(".now", "cx")) == pytest.approx(found["x_px"][3], abs=0.5)
        assert float(page.get_attribute(".eye", "cx")) == pytest.approx(found["x_px"][3], abs=40)

        page.select_option("#trial", index=1)
        wait_for(page, 4)
        page.dispatch_event("button[value=interest]", "click")
        marks = [text.partition(" · ")[2] for text in page.locator(".mark").all_text_contents()]
        assert marks == [f"label {MARKUP}", "label 0"]
        assert page.locator("img, [onclick], [onerror]").count() == 0


@pytest.mark.slow
def test_every_layer_plays_and_fits_a_narrow_window(study, opened):
    with opened(study / "report.html", viewport={"width": 380, "height": 800}) as page:
        wait_for(page, 0)
        everything = circles(page)
        page.click("#play")
        page.click("#play")
        assert len(circles(page)) < len(everything)
        page.select_option("#speed", "16")
        page.click("#play")
        page.wait_for_selector("#play:text-is('Play')")
        assert circles(page) == everything

        maps = set()
        for layer in ("heat", "pooled"):
            page.click(f"button[value={layer}]")
            maps.add(page.get_attribute("image.heat", "href"))
        assert len(maps) == 2
        assert "all 2 participants" in page.text_content("#legend")
        page.click("button[value=values]")
        assert "campbell, as stored live" in page.text_content("#legend p")
        page.select_option("#curve", index=1)
        assert "Buscher" in page.text_content("#legend p")
        page.click("button[value=interest]")
        assert "gazerig's default query model, trained on" in page.text_content("#query")
        assert page.locator("#basis a").all_text_contents() == ["0", "1"]

        page.click(".strip a >> nth=5")
        wait_for(page, 5)
        assert page.locator("image.picture").count() == 1
        assert page.get_attribute("button[value=scanpath]", "aria-pressed") == "true"
        page.click('a[href="#person-2"]')
        page.wait_for_selector("#person-2 .map")
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.slow
def test_the_tables_show_without_javascript(study, opened):
    with opened(study / "report.html", java_script_enabled=False) as page:
        assert page.locator("#quality + div tbody th").all_inner_texts() == NAMES
        assert page.locator("details table.full tbody tr").count() == 6
        assert page.locator(".still").first.is_visible()
        assert not page.is_visible("#viewer")


def test_the_page_forbids_loading_and_names_no_folder(study, tmp_path):
    shutil.copytree(study / "data" / "0", cut := tmp_path / "cut")
    manifest = json.loads((cut / "manifest.json").read_text())
    (cut / "manifest.json").write_text(json.dumps(manifest | {"complete": False}))
    gazerig.report(cut, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "cut is incomplete" in page
    assert tmp_path.parent.name not in page + str(payload(tmp_path / "report.html", "page-0"))
    assert "default-src 'none'; script-src 'sha256-" in page
    assert not re.search(r"unsafe-|https?://", page)


def test_curves_are_the_stored_scores_and_what_buscher_would_have_said_live(study, findings):
    data = gazerig.open_data(study / "data" / "0")
    view = findings.pages[0]
    stored, afterwards = (view.fixations[curve.credit].to_list() for curve in findings.curves_of(view))
    assert stored == data.table("scores").filter(trial="0")["value"].to_list()
    assert afterwards == gazerig.score(data, ["buscher"]).filter(trial="0")["value"].to_list()
    assert len(set(afterwards)) > 1


def test_a_heat_map_holds_the_fixation_time_where_it_fell_and_pools_by_adding(findings):
    ann, other = findings.pages[0], findings.pages[3]
    layout = ann.layout
    assert other.layout is layout is not findings.pages[1].layout
    each = [layout.heat(view.analysed).cells_ms for view in (ann, other)]
    assert layout.heat(layout.fixations).cells_ms == pytest.approx(sum(each))
    left, top, right, bottom = layout.view
    place = {"x_px": left + 0.3 * (right - left), "y_px": top + 0.6 * (bottom - top)}
    cells = layout.heat(pl.DataFrame(place | {"start_ms": 100.0, "end_ms": 350.0})).cells_ms
    assert cells.sum() == pytest.approx(250, rel=0.01)
    assert (np.argwhere(cells == cells.max())[0] + 0.5) / cells.shape == pytest.approx([0.6, 0.3], abs=0.03)


def test_each_rule_flags_its_trial_and_no_other(tmp_path):
    names = [
        "fine",
        "lost",
        "noisy",
        "beside",
        "away",
        "blind",
        "cut",
        "gap",
        "drifted",
        "recalibrated",
        "fine again",
    ]
    random, samples = np.random.default_rng(0), []
    for number, name in enumerate(names):
        tick = np.arange(400)
        x_px = (
            (1400.0 if name == "beside" else 300.0)
            + 100 * (tick // 100)
            + random.normal(0, 40 if name == "noisy" else 1, 400)
        )
        x_px[tick >= {"lost": 300, "blind": 0}.get(name, 400)] = np.nan
        gaze = gazerig.Samples.from_gaze(
            2_000_000 * number + 4000 * tick, x_px, np.full(400, 900 if name == "away" else 400)
        )
        samples.append(
            pl.DataFrame(gaze.columns()).with_columns(
                participant=pl.lit("p"), trial=pl.lit(name), page=0, segment=0
            )
        )
    word = {
        "word": "w" * 30,
        "word_index": 0,
        "line": 0,
        "page": 0,
        **gazerig.Box(200, 370, 700, 430)._asdict(),
    }
    checks = [(-1, "validation", True, 0.5), (1, "validation", False, 5.0), (15, "drift_check", False, 2.5)]
    checks += [(17, "validation", True, 1.2), (19, "validation", True, 0.4)]
    rows = {
        "trials": [
            {"trial": name, "start_us": 2_000_000 * row, "complete": name != "cut"}
            for row, name in enumerate(names)
        ],
        "words": [word | {"trial": name} for name in names],
        "events": [{"trial": "gap", "kind": "gap"}],
        "validations": [
            {
                "t_us": 1_000_000 * second,
                "check": second,
                "kind": kind,
                "accepted": accepted,
                "accuracy_deg": error,
            }
            for second, kind, accepted, error in checks
        ],
    }
    tables = {
        name: [table_from_rows(name, [row | {"participant": "p"} for row in rows[name]])] for name in rows
    }
    tables["samples"] = samples
    manifest = Manifest(simulated=True, screen=Screen())
    figures = gazerig.Figures(DataSet([Source(tmp_path, manifest, lambda name: iter(tables.get(name, ())))]))
    flags = dict(figures.trials.select("trial", "flags").iter_rows())
    assert flags.pop("noisy")[0].startswith("noise of 1.")
    assert flags == {
        "fine": [],
        "lost": ["25.0% lost"],
        "away": ["0.0% on words"],
        "beside": ["0.0% on words"],
        "blind": ["100.0% lost", "no fixations"],
        "cut": ["unfinished"],
        "gap": ["the tracker fell silent"],
        "drifted": ["drift of 2.5°"],
        "recalibrated": ["validation off by 1.2°"],
        "fine again": [],
    }
    assert figures.participants["flagged"].to_list() == [9]


def test_what_is_left_out_is_said(study, findings, tmp_path, monkeypatch):
    monkeypatch.setattr(report_page, "MAX_PAGES", 2)
    monkeypatch.setattr(packing, "MAX_FIXATIONS_PER_PAGE", 3)
    report_page.write_report(findings, out := tmp_path / "report.html", "")
    page = out.read_text(encoding="utf-8")
    assert "Only 2 of the 6 pages" in page
    assert [
        each["label"] for each in json.loads(re.search('id="index">(.*?)</script>', page)[1])["pages"]
    ] == NAMES
    assert len(payload(out, "page-0")["fixations"]["x"]) == 3 < payload(out, "page-0")["count"]


@pytest.mark.slow
def test_a_picture_that_has_gone_is_outlined_until_it_is_put_beside_the_recording(study, tmp_path):
    shutil.copytree(study / "data" / "0", moved := tmp_path / "moved")
    manifest = moved / "manifest.json"
    manifest.write_text(manifest.read_text().replace(study.name, "gone"))
    gazerig.report(moved, tmp_path / "without.html")
    assert "could not be found" in (tmp_path / "without.html").read_text(encoding="utf-8")
    assert layout_of(tmp_path / "without.html", 2)["outlines"]
    shutil.copy(study / "red.png", moved)
    assert gazerig.Figures(moved).scanpath(trial=2).axes[0].images[0].get_array()[0, 0].tolist() == [
        255,
        0,
        0,
    ]


def test_figures_draw_the_same_numbers_and_leave_pyplot_alone(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    figures, packed = gazerig.Figures(study / "data"), payload(study / "report.html", "page-3")
    drawn = figures.scanpath(NAMES[1], 0, raw=True).axes[0].collections[0].get_offsets()
    assert drawn.T.round().tolist() == [packed["fixations"]["x"], packed["fixations"]["y"]]
    third_ms = sum(packed["fixations"]["startStepsUs"][:3]) / 1000 - packed["startMs"]
    early = figures.scanpath(NAMES[1], until_s=(third_ms + 10) / 1000)
    assert len(early.axes[0].collections[0].get_offsets()) == 3
    bars = figures.reading_mode(NAMES[1], model="buscher").axes[0].patches
    assert [bar.get_height() + 0.5 for bar in bars] == packed["curves"][1]["values"]
    assert figures.relevance(NAMES[1], 1)._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"no trial 7\. Choose one such as 0, 1, 2"):
        figures.scanpath(trial=7)


@pytest.mark.slow
def test_every_figure_renders(study):
    figures = gazerig.Figures(study / "data")
    for figure in (
        figures.heat_map(trial=2, pooled=True),
        figures.scanpath(NAMES[1], until_s=0),
        figures.reading_mode(on_text=True),
        figures.reading_mode(NAMES[1]),
        figures.relevance(),
        figures.calibration(NAMES[1]),
        figures.quality(),
        figures.lines(NAMES[1]),
        figures.words(measure="gaze_ms", pooled=True),
    ):
        assert figure.axes[0].get_title().startswith("Simulated")
        assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_labs_models_give_what_predict_gives_and_are_named(cli, tmp_path):
    data = gazerig.simulate(tmp_path / "d", task="search", readers=3, pages=8, fixations_only=True)
    options = []
    for task, model in (("relevance", "logistic"), ("query", "default")):
        gazerig.train(task, data, tmp_path / f"{task}.model", model=model)
        options += ["--model", tmp_path / f"{task}.model"]
    out = tmp_path / "r.html"
    assert cli("report", tmp_path / "d", "--out", out, *options)[0] == 0
    first, chance = payload(out, "page-0"), gazerig.predict(tmp_path / "relevance.model", data)["p_1"][0]
    assert (
        first["facts"][0] == f"Relevance: P(1) = {chance:.2f}, by relevance.model, trained on simulated gaze."
    )
    assert first["query"]["terms"] == gazerig.predict(tmp_path / "query.model", data)["term"][:20].to_list()
    assert "by query.model, trained on simulated gaze" in first["query"]["credit"]
    code, _, errors = cli("report", tmp_path / "d", "--out", tmp_path / "2.html", *options, *options)
    assert code == 2
    assert "one for each task" in " ".join(errors.split())


@pytest.mark.slow
def test_a_trained_mode_model_gives_its_live_values(tmp_path):
    for task in ("reading", "skimming"):
        gazerig.simulate(tmp_path / "d" / task, task=task, readers=2, pages=2, fixations_only=True)
    gazerig.train("reading-mode", tmp_path / "d", model := tmp_path / "mode.model", model="online")
    live = gazerig.present(
        Experiment(steps=[Block(documents=1, max_pages=1)]),
        tracker="sim",
        participant="p",
        out=tmp_path / "p",
        headless=True,
        models=[model],
    )
    gazerig.report(live, tmp_path / "r.html", models=[model])
    ours, stored, _ = payload(tmp_path / "r.html", "page-0")["curves"]
    assert ours["values"] == pytest.approx(live.table("scores")["value"].to_list(), abs=0.006)
    assert ours["labels"] == stored["labels"] == ["skimming", "reading"]
    assert stored["credit"].endswith("mode.model is now a model of reading-mode, trained on simulated gaze")


@pytest.mark.slow
def test_a_searchs_stored_query_is_marked_on_its_words(tmp_path):
    data = gazerig.search(tracker="sim", headless=True, participant="a", out=tmp_path / "a")
    gazerig.report(data, out := tmp_path / "r.html")
    page, stored = payload(out, "page-2"), gazerig.searches(data).row(0, named=True)
    assert page["query"]["terms"] == stored["terms"]
    words = [word.lower().strip(".,") for word in layout_of(out, 2)["texts"]]
    shares = dict(zip(words, page["query"]["shares"], strict=True))
    expected = {
        term: weight / stored["weights"][0]
        for term, weight in zip(stored["terms"], stored["weights"], strict=True)
        if term in shares
    }
    assert expected
    assert {term: shares[term] for term in expected} == pytest.approx(expected, abs=0.006)
    assert shares["the"] == 0


@pytest.mark.slow
def test_real_files_without_words_or_geometry_show_their_raw_gaze(real_data, opened, tmp_path):
    gazerig.report(real_data / "exports" / "tobii-studio-50hz.tsv", tmp_path / "r.html")
    with opened(tmp_path / "r.html") as page:
        wait_for(page, 0)
        assert page.get_attribute(".trace", "d").count("L") > 50
        assert "--screen-mm" in page.text_content("body")
        assert str(real_data) not in page.content()


def test_without_a_model_a_text_shows_the_judgement_that_predict_gives(tmp_path):
    data = gazerig.simulate(tmp_path / "d", task="search", readers=1, pages=4, fixations_only=True)
    gazerig.report(data, tmp_path / "r.html")
    chance = gazerig.predict("query", data, level="trial")["p_relevant"][0]
    assert payload(tmp_path / "r.html", "page-0")["facts"][0].startswith(
        f"Relevance: P(relevant) = {chance:.2f} "
    )
