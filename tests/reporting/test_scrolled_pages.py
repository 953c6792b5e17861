"""Pages that scroll, in the report and the figures.

The made-up page is like one from a browser: a blue header that stays, a side bar kept to the right of the page, a
hole where the screen shows something else, and patches of picture that stop short of the last lines.
"""

import io
import re
import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image
from playwright.sync_api import expect

import gazerig
from gazerig import InputError
from gazerig.core.screen import Geometry
from gazerig.gaze.tables import faced
from gazerig.gaze.words import NONE, place_on_lines
from gazerig.reporting import Findings, packing
from gazerig.reporting.lines import WordsAlongLines
from gazerig.storage.dataset import DataSet, Source
from gazerig.storage.manifest import Manifest
from gazerig.storage.schema import BOX_COLUMNS, table_from_rows
from gazerig.storage.views import PICTURE_FOLDER, picture_name, store_picture

SCREEN = Geometry(width_px=1000, height_px=600, width_mm=400, height_mm=240, distance_mm=600)
LINES, PITCH_PX, SCROLL_PX = 200, 50, 3000
BLUE, RED, GREEN, YELLOW = (0, 0, 255), (255, 0, 0), (0, 255, 0), (255, 255, 0)
PATCHES = [
    (RED, (0, 0, 1000, 3300)),
    (GREEN, (0, 3200, 1000, 3600)),
    (BLUE, (0, 0, 1000, 60)),
    (YELLOW, (1100, 0, 1200, 300)),
]
# From each second, on the screen. At 3 s the page has scrolled, and the fourth is on the hole.
LOOKS = [(150, 120), (300, 170), (500, 30), (950, 500), (450, 320), (300, 370)]
ON_PAGE = [(150, 120), (300, 170), (500, 30), (450, 3320), (300, 3370)]


def edges(*box):
    return dict(zip(BOX_COLUMNS, map(float, box), strict=True))


def view(t_us, scroll_px):
    panes = [
        ((0, 0, 1000, 60), (0.0, 0.0)),
        ((900, 100, 1000, 400), (200.0, -100.0)),
        ((0, 0, 900, 600), (0.0, float(scroll_px))),
        ((0, 0, 1000, 600), (None, None)),
    ]
    return [
        {"t_us": t_us, "pane": pane, **edges(*box), "scroll_x_px": x_px, "scroll_y_px": y_px}
        for pane, (box, (x_px, y_px)) in enumerate(panes)
    ]


def reader(folder, name="ann", scroll_px=SCROLL_PX, without=()):
    pictures = []
    for colour, (left, top, right, bottom) in PATCHES:
        image = Image.new("RGBA", (right - left, bottom - top), colour)
        if colour == GREEN:
            image.paste((0, 0, 0, 0), (0, 300, 1000, 400))
        image.save(file := io.BytesIO(), "PNG")
        store_picture(folder, file.getvalue())
        pictures.append({"file": picture_name(file.getvalue()), **edges(left, top, right, bottom)})
    tables = {
        "trials": [{"kind": "text", "pages": 1, "start_us": 0, "end_us": 6_000_000, "complete": True}],
        "words": [
            {"word_index": 3 * line + place, "word": f"w{line}{'abc'[place]}", "line": line, "area_index": 0}
            | edges(100 + 150 * place, top, 200 + 150 * place, top + 40)
            for line in range(LINES)
            for place in range(3)
            for top in [100 + PITCH_PX * line]
        ],
        "areas": [
            {"area_index": 0, "kind": "paragraph", "name": "1", **edges(100, 100, 500, 10_090)},
            {"area_index": 1, "kind": "link", "name": "link 1", "label": "1", **edges(400, 3300, 500, 3340)},
        ],
        "views": view(0, 0) + view(3_000_000, scroll_px),
        "pictures": pictures,
        "fixations": [
            {"start_us": 10**6 * at, "end_us": 10**6 * at + 900_000, "x_px": float(x), "y_px": float(y)}
            for at, (x, y) in enumerate(LOOKS)
        ],
        "samples": [
            {"t_us": t_us, "device_t_us": t_us, "left_x_px": float(x), "left_y_px": float(y)}
            for t_us in range(0, 6_000_000, 20_000)
            for x, y in [LOOKS[t_us // 1_000_000]]
        ],
    }
    whose = {"participant": name, "trial": "0", "page": 0, "segment": 0}

    def read_parts(table):
        if table in tables and table not in without:
            yield table_from_rows(table, (whose | row for row in tables[table]))

    return Source(folder, Manifest(simulated=True, complete=True, screen=SCREEN), read_parts)


@pytest.fixture
def data(tmp_path):
    return DataSet([reader(tmp_path)])


def written(data, tmp_path, name="report.html", **options):
    gazerig.report(data, path := tmp_path / name, correct_drift=False, **options)
    return path


def tiles_in(path):
    return re.findall('id="tile-[^"]+">([^<]+)', path.read_text(encoding="utf-8"))


def slide(page, ms):
    page.wait_for_selector("#viewer[data-shown]")
    page.locator("#time").fill(str(ms))


def colours_at(page, stage, places):
    """What the browser paints at these places of a drawing."""
    page.locator("#frames").scroll_into_view_if_needed()
    points = page.locator(stage).evaluate(
        "(node, places) => places.map(([x, y]) => new DOMPoint(x, y).matrixTransform(node.getScreenCTM()).toJSON())",
        places,
    )
    shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    return [shot.getpixel((point["x"], point["y"])) for point in points]


def place_of(locator):
    return tuple(float(locator.get_attribute(name)) for name in ("cx", "cy"))


def is_in_frame(page, selector):
    inner, outer = (page.locator(each).bounding_box() for each in (selector, "#frame"))
    return outer["y"] <= inner["y"] <= outer["y"] + outer["height"] - inner["height"]


def test_fixations_and_raw_gaze_are_drawn_on_the_page(data):
    ax = gazerig.Figures(data).scanpath(raw=True, y_px=(0, 4000)).axes[0]
    assert list(map(tuple, ax.collections[0].get_offsets().tolist())) == ON_PAGE
    trace = ax.lines[0].get_xydata()
    assert set(map(tuple, trace[np.isfinite(trace).all(axis=1)].tolist())) == set(ON_PAGE)
    assert "could not be placed on the page: 1." in ax.get_xlabel()


def test_a_figure_of_a_tall_page_shows_a_part_and_says_which(data):
    figures = gazerig.Figures(data)
    ax = figures.words().axes[0]
    assert ax.get_data_ratio() == pytest.approx(4)
    assert "y_px chooses" in ax.get_xlabel()
    assert "Grey words were never in view" in ax.get_xlabel()
    bottom, top = figures.scanpath(until_s=5.5).axes[0].get_ylim()
    assert top < 3370 < bottom
    assert figures.lines(y_px=(3000, 3600)).axes[0].get_ylim() == (3600, 3000)
    with pytest.raises(InputError, match="holds nothing of the page"):
        figures.heat_map(y_px=(20_000, 21_000))


def test_a_figure_lays_patches_over_each_other_in_order(data):
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure := gazerig.Figures(data).scanpath(y_px=(3000, 3700)))
    canvas.draw()
    points = figure.axes[0].transData.transform([(225, 3150), (225, 3250), (225, 3550)]).astype(int)
    red, green, bare = (tuple(np.asarray(canvas.buffer_rgba())[-y, x, :3]) for x, y in points)
    assert (red, green) == (RED, GREEN)
    assert min(bare) > 240


def test_a_tall_page_has_as_fine_a_heat_map_as_any(data):
    (page,) = Findings.of(data).pages
    heat = page.layout.heat(page.analysed)
    assert heat.blur_px == pytest.approx(np.tan(np.radians(0.6)) * 600 * 2.5, rel=0.05)
    assert page.layout.size_px[1] / len(heat.cells_ms) < heat.blur_px
    assert heat.cells_ms.sum() == pytest.approx(900 * len(page.analysed), rel=0.1)


def test_equal_pictures_are_stored_once_and_within_the_limit(data, tmp_path, monkeypatch):
    alone = tiles_in(written(data, tmp_path))
    both = DataSet([*data.sources, reader(tmp_path / "bob", "bob")])
    assert tiles_in(written(both, tmp_path, "both.html")) == alone
    assert len(set(alone)) == len(alone) > 1
    monkeypatch.setattr(packing, "MAX_PICTURE_BYTES", 1)
    assert tiles_in(path := written(data, tmp_path, "small.html")) == alone[:1]
    assert "drawn as their words alone" in path.read_text(encoding="utf-8")


def test_the_still_of_a_tall_page_is_not_a_sliver(data, tmp_path):
    still = re.search("<noscript>.*</noscript>", written(data, tmp_path).read_text(encoding="utf-8"), re.S)[0]
    _, _, width, height = map(float, re.search('viewBox="([^"]+)"', still)[1].split())
    assert height <= 1.51 * width
    assert ">w0a<" in still
    assert ">w100a<" not in still


@pytest.mark.parametrize("seed", range(5))
def test_the_words_along_lines_are_those_that_the_analysis_gives_at_every_place(seed):
    random, rows = np.random.default_rng(seed), []
    for line in range(12):
        right = random.uniform(0, 900)
        for _ in range(random.integers(1, 9)):
            left = right + random.choice([0, 10, 300])
            right = left + random.uniform(5, 120)
            rows.append({"word": "word", "line": line, **edges(left, 50 * line, right, 50 * line + 40)})
    words, x_px = table_from_rows("words", rows), np.sort(random.uniform(-300, 3500, 20 + 200 * seed))
    along = WordsAlongLines.of(words, x_px)
    for line, changes in enumerate(along.changes):
        wanted, _ = place_on_lines(
            x_px, np.full(len(x_px), line), np.array([[0, len(x_px)]]), faced(words).words
        )
        found = [
            [row for start, row in changes if start <= own][-1] for own in along.columns_of(pl.Series(x_px))
        ]
        assert found == [None if row == NONE else row for row in wanted]


@pytest.mark.slow
def test_the_replay_shows_the_screen_as_it_was(data, opened, tmp_path):
    with opened(written(data, tmp_path), "#layer=scanpath") as page:
        expect(page.locator("#counts")).to_contain_text("1 more could not be placed")
        expect(page.locator("#screen")).to_be_hidden()
        header, body, side, hole = (700, 30), (700, 400), (950, 200), (950, 560)
        slide(page, 1500)
        assert colours_at(page, "#screen", [header, body, side]) == [BLUE, RED, YELLOW]
        assert place_of(page.locator("#screen .now")) == LOOKS[1]
        slide(page, 3500)
        assert place_of(page.locator("#screen .now.unplaced")) == LOOKS[3]
        slide(page, 4500)
        *seen, grey = colours_at(page, "#screen", [header, (700, 100), body, side, hole])
        assert seen == [BLUE, RED, GREEN, YELLOW]
        assert 190 < min(grey) <= max(grey) < 240
        assert place_of(page.locator("#screen .now")) == place_of(page.locator("#screen .eye")) == LOOKS[4]
        assert [place_of(each) for each in page.locator("#screen .fixations circle").all()] == [
            LOOKS[2],
            LOOKS[4],
        ]
        assert page.locator("#screen text").all_text_contents() == [
            f"w{n}{x}" for n in (68, 69) for x in "abc"
        ]

        page.select_option("#replayed", "page")
        expect(page.locator("#screen")).to_be_hidden()
        assert place_of(page.locator("#stage .now")) == place_of(page.locator("#stage .eye")) == ON_PAGE[3]
        assert is_in_frame(page, "#stage .now")
        assert page.locator("#stage").bounding_box()["width"] > 500

        page.select_option("#replayed", "seen")
        page.click("#layers [value=interest]")
        expect(page.locator("#screen .mark").first).to_have_text("label 1")


@pytest.mark.slow
def test_words_are_drawn_only_where_there_is_no_picture(data, opened, tmp_path):
    with opened(written(data, tmp_path)) as page:
        expect(page.locator("#stage .words text").first).to_have_text("w68a")
    (tmp_path / PICTURE_FOLDER / data.table("pictures")["file"][0]).write_bytes(b"damaged")
    with opened(written(data, tmp_path, "damaged.html")) as page:
        expect(page.locator("#stage .words text").first).to_have_text("w0a")
        expect(page.get_by_text("missing or damaged: 1.")).to_be_visible()
    assert "missing or damaged" in gazerig.Figures(data).scanpath().axes[0].get_xlabel()


@pytest.mark.slow
def test_unseen_words_are_not_skipped_ones_and_no_part_of_a_mean(data, opened, tmp_path):
    """Ann looks at w64c for 900 ms, and Bob never scrolls that far."""
    both = DataSet([*data.sources, reader(tmp_path, "bob", 1000)])
    with opened(written(both, tmp_path), "#participant=ann&layer=words") as page:

        def cells(line, place):
            return page.locator(f"#word-rows [data-word='{3 * line + place}'] td:nth-child(n + 3)")

        expect(cells(64, 1)).to_have_text(["0", ""])
        expect(cells(24, 2)).to_have_text(["unseen", ""])
        expect(page.locator("#stage .unseen")).to_have_count(3 * (LINES - 10 - 11))
        page.select_option("#measure", "in_view_ms")
        expect(cells(64, 2)).to_have_text(["3000", ""])
        page.select_option("#measure", "total_ms")
        page.select_option("#readers", "all")
        expect(cells(64, 2)).to_have_text(["900", "1"])
        expect(cells(150, 0)).to_have_text(["unseen", "0"])
        cells(150, 0).first.click()
        assert is_in_frame(page, ".shades > .selected")


@pytest.mark.slow
def test_a_correction_far_down_the_page_stays_in_view_and_reaches_the_measures(data, opened, tmp_path):
    with opened(written(data, tmp_path), "#layer=lines") as page:
        page.wait_for_selector("#viewer[data-shown]")
        for key in ("End", "1", "2", "3"):
            page.keyboard.press(key)
        expect(page.locator("#current")).to_contain_text("line 123, “w123b”")
        assert is_in_frame(page, "#stage .fixation.selected")
        with page.expect_download() as download:
            page.keyboard.press("Control+s")
        download.value.save_as(saved := tmp_path / "corrections.csv")
    found = gazerig.measures(data, corrections=saved, correct_drift=False).fixations
    assert found["word"].to_list() == ["w0a", "w1b", None, None, "w64c", "w123b"]


@pytest.mark.slow
@pytest.mark.parametrize("without", ["words areas", "pictures samples", "fixations samples", "views"])
def test_every_layer_replays_whatever_a_recording_lacks(opened, tmp_path, without):
    data = DataSet([reader(tmp_path, without=without.split()), reader(tmp_path, "bob")])
    gazerig.Figures(data).scanpath(raw=True).savefig(io.BytesIO())
    with opened(written(data, tmp_path), "#layer=scanpath") as page:
        for participant in ("ann", "bob", "ann"):
            page.select_option("#participant", participant)
            expect(page.locator("#whose")).to_contain_text(participant)
            for layer in page.locator("#layers button:enabled").all():
                layer.click()
                if page.is_visible("#time"):
                    slide(page, int(page.get_attribute("#time", "max")) // 2)
                assert page.locator("#stage").bounding_box()["height"] > 100


@pytest.mark.slow
def test_the_part_in_the_frame_is_printed(data, opened, tmp_path):
    import pypdfium2

    with opened(written(data, tmp_path), "#layer=words") as page:
        page.click("#word-rows [data-word='450']")
        with pypdfium2.PdfDocument(page.pdf()) as printed:
            text = " ".join(sheet.get_textpage().get_text_bounded() for sheet in printed)
        assert "w150a" in text
        assert "w100a" not in text
        assert is_in_frame(page, ".shades > .selected")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["csv", "bids"])
def test_a_saved_page_keeps_its_picture_in_an_export(web_pages, tmp_path, kind):
    block = gazerig.Block(stimuli=[gazerig.Stimulus(file=web_pages / "text-0.html")], scroll=True)
    recorded = gazerig.present(
        gazerig.Experiment(steps=[block]), tracker="sim", participant="p1", out=tmp_path / "p1", headless=True
    )
    tiles = tiles_in(written(recorded, tmp_path))
    gazerig.export(recorded, tmp_path / kind, format=kind)
    shutil.rmtree(tmp_path / "p1")
    assert tiles
    assert tiles_in(written(tmp_path / kind, tmp_path, "exported.html")) == tiles
