"""Checking and correcting in the report, as a user does it."""

import re
from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import gazerig
from gazerig.gaze.scanpaths import MEASURES
from gazerig.reporting import Findings, word_values
from gazerig.reporting import page as report_page

ANN, BOB, CY = "01", '=b#/%20&+"<i>, é', "1"
TEXT = ["Harbour seals rest on sandbanks", "at low tide and", "dive for flatfish when it turns"]
LETTER_PX, PITCH_PX = 16, 64
WORDS = pl.DataFrame(
    [
        (trial, word[0], 100 + LETTER_PX * word.start(), top, 100 + LETTER_PX * word.end(), top + 40)
        for trial in ("a#1", "b")
        for line, text in enumerate(TEXT)
        for word in re.finditer(r"\S+", text if trial == "a#1" else text.upper())
        for top in [180 + PITCH_PX * line]
    ],
    ["trial", "word", "left_px", "top_px", "right_px", "bottom_px"],
    orient="row",
)
READ = " ".join(TEXT).split()


def gaze(shift_px=0):
    """Everyone fixates the middle of each word in turn. Cy's second text is read half a line off."""
    rows = []
    for number, name in enumerate((ANN, BOB, CY)):
        for row, (trial, _, left, top, right, _) in enumerate(WORDS.iter_rows()):
            start_ms, off_px = 1_700_000_000_000.125 + 400 * row, 0
            if (name, trial) == (CY, "b"):
                off_px = 30 * (-1) ** row
            place = (left + right) / 2 + number + shift_px, top + 20 + off_px
            rows.append((name, trial, start_ms, start_ms + 150 + 10 * (row % 7) + 50 * number, *place))
    return pl.DataFrame(rows, ["participant", "trial", "start_ms", "end_ms", "x_px", "y_px"], orient="row")


@pytest.fixture(scope="module")
def data():
    return gazerig.join(fixations=gaze(), words=WORDS)


@pytest.fixture(scope="module")
def report(data, tmp_path_factory):
    gazerig.report(data, path := tmp_path_factory.mktemp("review") / "report.html")
    return path


def address(participant, trial="a#1", layer="lines", **more):
    return "#" + urlencode({"participant": participant, "trial": trial, "layer": layer, **more})


def press(page, keys):
    page.wait_for_selector("#viewer[data-shown]")
    for key in keys.split():
        page.keyboard.press(key)


def listed(page, column):
    page.wait_for_selector("#viewer[data-shown]")
    return page.locator(
        f"#fixation-rows td:nth-child({['line', 'word', 'note'].index(column) + 3})"
    ).all_text_contents()


def lines(page):
    return "".join(listed(page, "line"))


def save(page, path):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    download.value.save_as(path)
    return path


def load(page, path, text=None):
    if text is not None:
        path.write_bytes(text)
    page.wait_for_selector("#viewer[data-shown]")
    page.set_input_files("#file", path)
    expect(page.locator("#said")).to_contain_text(path.name)
    return page.text_content("#said")


def measured_words(data, participant, trial="a#1", **options):
    found = gazerig.measures(data, **options).fixations.filter(participant=participant, trial=trial)
    return found["word"].fill_null("–").to_list()


@pytest.mark.slow
def test_corrections_survive_a_reload_and_their_file_gives_the_words_that_were_shown(
    data, report, opened, tmp_path
):
    with opened(report, address(BOB)) as page:
        assert (lines(page), listed(page, "word")) == ("000001111222222", READ)
        press(page, "ArrowRight ArrowRight ArrowRight Shift+ArrowDown End x Home ArrowDown z")
        assert lines(page) == "00111111122222–"
        assert page.text_content("#unsaved") == "4 unsaved changes"
        page.reload()
        shown = listed(page, "word")
        assert shown[:5] == ["Harbour", "seals", "and", "–", "–"]
        assert page.text_content("#unsaved") == "4 unsaved changes"
        file = save(page, tmp_path / "corrections.csv")
        assert page.text_content("#unsaved") == "4 corrections, all saved"
        page.click("button[value=words]")
        expect(page.locator("#stale")).to_contain_text("does not count 4 corrections")
    assert file.read_text(encoding="utf-8").splitlines()[:2] == [
        "participant,trial,start_ms,line",
        '"\'=b#/%20&+""<i>, é",a#1,1700000000800.125,1',
    ]
    assert measured_words(data, BOB, corrections=file) == shown


@pytest.mark.slow
def test_back_and_forward_keep_the_name_the_gaze_and_the_address_together(report, opened):
    def check(page, participant, trial, layer):
        expect(page.locator("#whose")).to_have_text(f"Participant {participant} · Trial {trial}")
        expect(page.locator("#viewer")).to_have_attribute("data-layer", layer)
        assert page.input_value("#participant") == participant
        named = {"participant": [participant], "trial": [trial], "page": ["0"], "layer": [layer]}
        assert parse_qs(urlsplit(page.url).fragment) == named
        x_px = page.locator("#stage :is(.fixations, .fixation) circle").first.get_attribute("cx")
        assert float(x_px) == gaze().filter(participant=participant, trial=trial)["x_px"][0]

    with opened(report, "#view-3") as page:
        check(page, BOB, "b", "scanpath")
        page.click("button[value=lines]")
        page.select_option("#participant", CY)
        check(page, CY, "a#1", "lines")
        page.goto("about:blank")
        page.go_back()
        check(page, CY, "a#1", "lines")
        page.go_back()
        check(page, BOB, "b", "lines")
        page.go_back()
        check(page, BOB, "b", "scanpath")
        page.go_forward()
        check(page, BOB, "b", "lines")


@pytest.mark.slow
def test_links_name_their_page_and_take_the_focus_and_print_names_it(report, opened):
    with opened(report, address("nobody")) as page:
        expect(page.locator("#whose")).to_contain_text("no such participant")
        assert not page.is_visible("#stage")
        page.select_option("#participant", ANN)
        expect(page.locator("#stage")).to_be_visible()
        page.click('a[href="#person-2"]')
        page.press("#person-2 td a >> nth=1", "Enter")
        expect(page.locator("#whose")).to_have_text(f"Participant {BOB} · Trial b")
        expect(page.locator("#frame")).to_be_focused()
        expect(page.locator("#whose")).to_be_in_viewport()
        copied = page.context.new_page()
        copied.goto(page.url)
        copied.emulate_media(media="print")
        expect(copied.locator("#whose")).to_have_text(f"Participant {BOB} · Trial b")
        assert copied.is_visible("#whose")
        assert copied.inner_text("#layer-name") == "Lines"
        page.go_back()
        expect(page.locator("#whose")).to_have_text(f"Participant {ANN} · Trial a#1")
        assert page.locator("i").count() == 0


@pytest.mark.slow
def test_the_mouse_clicks_drags_and_boxes(report, opened):
    def middle(row):
        box = page.locator(f"#stage .fixation[data-row='{row}'] circle").bounding_box()
        return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def drag(start, end):
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=3)
        page.mouse.up()

    with opened(report, address(ANN)) as page:
        assert lines(page) == "000001111222222"
        page.mouse.click(*middle(1))
        assert "line 0, “seals”" in page.text_content("#current")
        drag(middle(1), middle(10))
        assert lines(page) == "020001111222222"
        drag(middle(5) - 25, middle(6) + 25)
        drag(middle(6), middle(0))
        assert lines(page) == "020000011222222"
        page.mouse.dblclick(*middle(12))
        page.click("button[data-key=x]")
        assert lines(page) == "020000011––––––"
        page.click("#fixation-rows tr >> nth=0")
        page.click("#fixation-rows tr >> nth=2", modifiers=["Shift"])
        press(page, "1")
        assert lines(page) == "111000011––––––"
        page.click("#drop")
        assert lines(page) == "000001111222222"
        page.click("#undo")
        expect(page.locator("#unsaved")).to_have_text("11 unsaved changes")


@pytest.mark.slow
def test_two_digits_name_one_line_unless_the_selection_moved_between_them(opened, tmp_path):
    words = pl.concat(
        WORDS.with_columns(pl.col("top_px", "bottom_px") + 3 * PITCH_PX * copy) for copy in range(5)
    )
    gazerig.report(gazerig.join(fixations=gaze(), words=words), tmp_path / "r.html")
    with opened(tmp_path / "r.html", address(ANN)) as page:
        page.evaluate("void (performance.now = () => 0)")
        before = listed(page, "line")
        press(page, "Home 1 ArrowRight 2 ArrowRight 1 2")
        assert listed(page, "line")[:3] == ["1", "2", "12"]
        press(page, "z")
        assert listed(page, "line")[:3] == ["1", "2", before[2]]


@pytest.mark.slow
def test_doubtful_pages_come_first_and_a_text_can_be_followed(data, report, opened):
    least_sure = gazerig.measures(data).trials.sort("line_confidence").row(0, named=True)
    assert (least_sure["participant"], least_sure["trial"]) == (CY, "b")
    with opened(report) as page:
        press(page, "n")
        expect(page.locator("#whose")).to_have_text(f"Participant {CY} · Trial b")
        press(page, "f")
        assert page.locator("#stage .fixation.doubtful.selected").count() == 1
        press(page, "Enter")
        expect(page.locator("#said")).to_contain_text("No doubtful page is left")
        page.reload()
        expect(page.locator("#progress")).to_have_text("1 of 1 doubtful page checked")
        page.goto(report.as_uri() + address(ANN, "b", order="text"))
        expect(page.locator("#whose")).to_have_text(f"Participant {ANN} · Trial b")
        press(page, "j j j")
        expect(page.locator("#whose")).to_have_text(f"Participant {CY} · Trial b")


@pytest.mark.slow
def test_words_are_listed_with_the_values_of_measures(data, report, opened):
    words = gazerig.measures(data).words.filter(trial="b")
    with opened(report, address(CY, "b", "words")) as page:
        page.wait_for_selector("#word-rows tr")
        for name in page.locator("#measure option").evaluate_all("all => all.map(each => each.value)"):
            page.select_option("#measure", name)
            values = words.select("participant", "word_index", value=pl.col(name).cast(pl.Float64))
            means = values.group_by("word_index").agg(pl.col("value").mean()).sort("word_index")
            for readers, expected in (("one", values.filter(participant=CY)), ("all", means)):
                page.select_option("#readers", readers)
                cells = page.locator("#word-rows td:nth-child(3)").all_text_contents()
                known = {"–": np.nan, "yes": 1, "no": 0}
                shown = [known[cell] if cell in known else float(cell.replace("%", "e-2")) for cell in cells]
                within = 0.51 if name.endswith(("_ms", "_px")) else 0.056
                assert shown == pytest.approx(expected["value"].to_numpy(), abs=within, nan_ok=True), name
        page.select_option("#measure", "total_ms")
        page.click("#word-rows tr >> nth=1")
        expected = [f"{ms:.0f}" for ms in words.filter(word_index=1)["total_ms"]]
        expect(page.locator("#each-reader td:last-child")).to_have_text(expected)
        assert not page.is_visible("#stale")


@pytest.mark.slow
def test_work_follows_the_data_and_one_file_holds_it_all(data, opened, tmp_path, monkeypatch):
    def write_again(source, **options):
        path.unlink(missing_ok=True)
        gazerig.report(source, path, **options)

    path = tmp_path / "report.html"
    write_again(data)
    with opened(path, address(ANN)) as page:
        press(page, "Home ArrowDown ArrowRight x j End ArrowUp")
        expect(page.locator("#unsaved")).to_have_text("3 unsaved changes")
        first = save(page, tmp_path / "first.csv")
        press(page, "k End ArrowUp")
        expect(page.locator("#unsaved")).to_have_text("1 unsaved change")

        write_again(gazerig.join(fixations=gaze(shift_px=2), words=WORDS))
        page.reload()
        assert (lines(page), page.text_content("#unsaved")) == ("000001111222222", "No unsaved changes")

        monkeypatch.setattr(report_page, "MAX_PAGES", 3)
        write_again(data, corrections=first)
        page.reload()
        assert (lines(page), page.text_content("#unsaved")) == ("1–0001111222221", "1 unsaved change")
        assert "Fixations left out: 1 discarded" in page.text_content("h1 + p")
        press(page, "ArrowRight ArrowRight a")
        shown = listed(page, "word")
        second = save(page, tmp_path / "second.csv")
        assert pl.read_csv(second).select("trial", "line").rows() == [("a#1", 1), ("a#1", 1), ("b", 1)]
        assert shown[1] == "seals"
        assert measured_words(data, ANN, corrections=second) == shown

        # A file that was changed after it was saved has the last word.
        write_again(data, corrections=pl.read_csv(second, infer_schema=False).with_columns(line=pl.lit("2")))
        page.reload()
        assert lines(page) == "200001111222222"


@pytest.mark.slow
def test_the_ids_01_and_1_stay_apart(data, report, opened, tmp_path):
    with opened(report, address(CY)) as page:
        press(page, "Home x")
        file = save(page, tmp_path / "c.csv")
    found = gazerig.fixations(data, corrections=file).filter(left_out="discarded")
    assert found["participant"].to_list() == [CY]


@pytest.mark.slow
def test_two_tabs_keep_each_others_work(report, opened, tmp_path):
    with opened(report, address(ANN)) as page:
        other = page.context.new_page()
        other.goto(page.url)
        press(other, "End x")
        press(page, "Home ArrowDown")
        for tab in (page, other):
            expect(tab.locator("#unsaved")).to_have_text("2 unsaved changes")
            assert lines(tab) == "10000111122222–"
        assert pl.read_csv(save(other, tmp_path / "c.csv"))["line"].to_list() == ["1", "discard"]
        expect(page.locator("#unsaved")).to_have_text("2 corrections, all saved")


@pytest.mark.slow
@pytest.mark.parametrize(
    "refusal",
    [
        "Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('denied') } })",
        "Storage.prototype.setItem = () => { throw new DOMException('full') }",
    ],
    ids=["denied", "full"],
)
def test_without_storage_the_page_says_so_and_still_saves(report, opened, tmp_path, refusal):
    with opened(report, address(ANN), script=refusal) as page:
        press(page, "Home ArrowDown")
        expect(page.locator("#no-storage")).to_be_visible()
        assert pl.read_csv(save(page, tmp_path / "c.csv"))["line"].to_list() == [1]


@pytest.mark.slow
def test_a_file_loads_as_a_spreadsheet_saves_it_or_not_at_all(report, opened, tmp_path):
    rows = ["Checked in May", "Participant;Trial;Start ms;Line", "01;a#1;1700000000000,125;2", ";;;"]
    rows += ['"\'=b#/%20&+""<i>, é";b;1700000006400,13;Discard']
    head = "participant,trial,start_ms,line\n01,a#1,1700000000400.125,1\n"
    with opened(report, address(ANN)) as page:
        for number, (text, reason) in enumerate(
            [
                (head + "02,b,0,1", "row 3 names trial “b” of participant “02”"),
                (head + "01,b,5,1", "at “5” ms"),
                (head + "01,a#1,1700000000000.125,3", "3 lines"),
                (head + "01,a#1,1700000000000.125,", "the line “”"),
                (head + "01,a#1,1700000000400.125,2", "second line"),
                ("x,y\n1,2", "needs the columns"),
            ]
        ):
            assert reason in load(page, tmp_path / f"bad{number}.csv", text.encode())
        assert lines(page) == "000001111222222"
        assert "Loaded 2" in load(page, tmp_path / "good.csv", "\r\n".join(rows).encode("utf-16"))
        assert (lines(page), page.text_content("#unsaved")) == ("200001111222222", "2 corrections, all saved")


@pytest.mark.slow
@pytest.mark.parametrize("is_tight", [True, False], ids=["tight boxes", "touching boxes"])
@pytest.mark.parametrize("correct_drift", [True, False])
def test_on_every_line_the_page_gives_the_word_that_measures_gives(opened, tmp_path, is_tight, correct_drift):
    words = WORDS.filter(trial="b").with_columns(pl.col("left_px") - (0 if is_tight else LETTER_PX))
    edges_px = np.concatenate([words["left_px"], words["right_px"], words["right_px"] + 3 * LETTER_PX])
    x_px = np.concatenate([[70.0], edges_px, edges_px - 1e-6, np.random.default_rng(0).uniform(0, 700, 60)])
    start_ms = 300.0 * np.arange(len(x_px))
    places = {"start_ms": start_ms, "end_ms": start_ms + 200, "x_px": x_px, "y_px": 264.0}
    data = gazerig.join(fixations=pl.DataFrame({"trial": "b", **places}), words=words)
    gazerig.report(data, tmp_path / "r.html", correct_drift=correct_drift)
    with opened(tmp_path / "r.html", "#layer=lines") as page:
        for line in "021":
            press(page, f"Control+a {line}")
            assert set(lines(page)) == {line}
            options = {"corrections": save(page, tmp_path / f"{line}.csv"), "correct_drift": correct_drift}
            found = gazerig.fixations(data, **options)["word"].fill_null("–").to_list()
            assert listed(page, "word") == found


@pytest.mark.slow
def test_a_given_line_is_shown_and_comes_back_when_its_correction_is_reset(opened, tmp_path):
    fixations = gaze().filter(participant=ANN, trial="a#1").with_columns(line=pl.Series([3, 0] + [None] * 13))
    data, options = gazerig.join(fixations=fixations, words=WORDS), {"line_column": "line", "first_line": 1}
    moved = fixations.head(1).select("participant", "trial", "start_ms", line=1)
    gazerig.report(data, tmp_path / "r.html", corrections=moved, **options)
    with opened(tmp_path / "r.html", address(ANN)) as page:
        assert listed(page, "note")[:2] == ["moved", "discarded"]
        press(page, "Home a")
        assert lines(page) == "2–0001111222222"
        file = save(page, tmp_path / "c.csv")
        assert listed(page, "word") == measured_words(data, ANN, corrections=file, **options)


@pytest.mark.slow
def test_cleaning_shows_what_it_left_out_and_why(cli, opened, tmp_path):
    steps = [
        gazerig.Block(stimuli=[gazerig.Stimulus(text=" ".join(TEXT * 9), regions={"target": "flatfish #1"})])
    ]
    data = gazerig.present(
        gazerig.Experiment(steps=steps), tracker="sim", participant="p", out=tmp_path / "p", headless=True
    )
    clean = "usual,min_ms=150,max_ms=300"
    result = gazerig.measures(data, clean=clean)
    reasons, excluded = result.fixations["left_out"], result.words["excluded"]
    assert {"short", "long"} <= set(reasons)
    assert excluded.count()
    assert cli("report", tmp_path / "p", "--out", tmp_path / "r.html", "--clean", clean)[0] == 0
    with opened(tmp_path / "r.html", "#layer=lines") as page:
        assert [note if note in set(reasons) else None for note in listed(page, "note")] == list(reasons)
        assert page.locator("#stage .excluded").count() == excluded.count()
        assert page.text_content(".regions text").startswith("target")
        assert page.text_content("#cleaning + p") == result.methods
    legend = gazerig.Figures(data, clean=clean).lines().axes[0].get_legend()
    assert f"{(reasons == 'short').sum()} short" in [text.get_text() for text in legend.get_texts()]


@pytest.mark.parametrize("has_samples, detector", [(True, "tracker"), (False, "adaptive")])
def test_a_trackers_own_fixations_need_no_geometry(tmp_path, has_samples, detector):
    samples = [f"{t_ms}\t120.0\t200.0\t900.0\t..." for t_ms in range(1000, 1200, 4)] * has_samples
    rows = ["MSG\t990 TRIALID 1", "START\t1000 \tLEFT\tSAMPLES\tEVENTS", *samples]
    rows += ["EFIX L   1000\t1196\t200\t120.0\t200.0\t900", "END\t1200 \tSAMPLES\tEVENTS"]
    (path := tmp_path / "a.asc").write_text("\n".join(rows) + "\n")
    drawn = gazerig.Figures(path, detector=detector).scanpath().axes[0].collections[0].get_offsets()
    assert drawn.tolist() == [[120, 200]]


def test_every_measure_of_words_can_shade_them():
    assert {measure.name for measure in word_values.MEASURES} == set(MEASURES)


def test_readers_who_drift_apart_heat_the_word_that_they_dwelt_on():
    """As measured, their long looks at “tide” are a line apart, and their brief ones at “Harbour” coincide."""
    text = WORDS.filter(trial="a#1").with_row_index()
    readers = [
        text.select(
            participant=pl.lit(str(drift_px)),
            trial="trial",
            start_ms=1000 * pl.col("index"),
            duration_ms=pl.col("word").replace_strict({"tide": 600, "Harbour": 500}, default=150),
            x_px=(pl.col("left_px") + pl.col("right_px")) / 2,
            y_px=pl.col("top_px") + 20 + drift_px * (pl.col("index") / 7).clip(0, 1),
        )
        for drift_px in (-25, 25)
    ]
    layout = Findings.of(gazerig.join(fixations=pl.concat(readers), words=text.drop("index"))).pages[0].layout
    cells = layout.heat(layout.fixations).cells_ms
    shares = (np.argwhere(cells == cells.max())[0] + 0.5) / cells.shape
    x_px, y_px = layout.view[:2] + shares[::-1] * layout.size_px
    _, _, _, left, top, right, bottom = text.filter(word="tide").row(0)
    assert left < x_px < right
    assert top < y_px < bottom


@pytest.mark.parametrize("text, has_spaces", [("seals rest on sand", True), ("海豹 在 沙滩 休息", False)])
def test_words_in_touching_boxes_are_drawn_with_their_spaces(text, has_spaces):
    edges_px = np.cumsum([100] + [LETTER_PX * (len(word) + 1) for word in text.split()])
    boxes = {"left_px": edges_px[:-1], "top_px": 180, "right_px": edges_px[1:], "bottom_px": 220}
    words = pl.DataFrame({"trial": "b", "word": text.split(), **boxes})
    ink_px = Findings.of(gazerig.join(fixations=gaze().filter(trial="b"), words=words)).pages[0].layout.ink_px
    assert ink_px[1:, 0] - ink_px[:-1, 1] == pytest.approx([LETTER_PX * has_spaces] * 3)


@pytest.mark.slow
def test_the_verdict_goes_by_the_gaze_and_not_by_the_instruction(opened, tmp_path):
    for task in ("reading", "skimming"):
        gazerig.simulate(tmp_path / "d" / task, task=task, readers=3, pages=3, fixations_only=True)
    gazerig.train("reading-mode", tmp_path / "d", model := tmp_path / "mode.model")
    skimmed = gazerig.open_data(tmp_path / "d" / "skimming")
    for data, models, expected, credit in (
        (
            tmp_path / "d",
            [],
            gazerig.classify_reading_mode(tmp_path / "d").trials["logistic"],
            "other readers",
        ),
        (skimmed, [model], gazerig.predict(model, skimmed)["predicted"], "mode.model"),
    ):
        gazerig.report(data, out := tmp_path / f"{len(models)}.html", models=models)
        with opened(out) as page:
            assert page.locator("details table.full td:nth-child(5)").all_text_contents() == list(expected)
            expect(page.locator("#mode")).to_contain_text(
                re.compile(f"Instruction: .*Verdict: {expected[0]}.*{credit}")
            )


@pytest.mark.slow
def test_real_readers_pooled_peak_is_on_one_of_their_three_longest_read_words(real_data):
    tables = {name: real_data / "carr2022" / f"{name}.csv" for name in ("fixations", "words")}
    data = gazerig.join(**tables, columns={"doc_id": "passage"})
    words = gazerig.measures(data).words
    for doc_id, layout in {view.subject: view.layout for view in Findings.of(data).pages}.items():
        cells = layout.heat(layout.fixations).cells_ms
        shares = (np.argwhere(cells == cells.max())[0] + 0.5) / cells.shape
        x_px, y_px = layout.view[:2] + shares[::-1] * layout.size_px
        totals = words.filter(doc_id=doc_id).group_by("left_px", "top_px", "right_px", "bottom_px")
        longest = totals.agg(pl.col("total_ms").sum()).top_k(3, by="total_ms").rows()
        assert any(
            left - 16 < x_px < right and top < y_px < bottom for left, top, right, bottom, _ in longest
        )
