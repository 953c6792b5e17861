import numpy as np
import pytest
from PIL import Image

from gazerig import InputError
from gazerig.presenter.frame import load_image
from gazerig.programs.image_search.opening import open_collection
from gazerig.storage.manifest import Manifest

TAGS = {"a.png": ["boat", "sea"], "b.png": ["sea"], "c.png": ["night", "sea", "stars"]}


@pytest.fixture
def folder(tmp_path):
    for name, colour in zip(TAGS, ("red", "lime", "blue"), strict=True):
        Image.new("RGB", (40, 20), colour).save(tmp_path / name)
    return tmp_path


@pytest.mark.parametrize(
    "table",
    [
        pytest.param("image,tags\na.png,sea boat\nb.png,sea\nc.png,stars night sea\n", id="clean"),
        pytest.param(
            "\ufeffMy photos\r\n\r\nFile;Keywords\r\nA.PNG;Sea, Boat\r\n;\r\nb;sea\r\n./c.png;stars,night , sea,SEA\r\n",
            id="from a spreadsheet",
        ),
        pytest.param(
            "image\ttag\na.png\tsea\nb.png\tsea\na.png\tboat\nc.png\tsea\nc.png\tstars\nc.png\tnight\nd.png\t\n",
            id="a row for each tag, and an image without",
        ),
    ],
)
def test_a_table_gives_the_same_collection_however_it_was_saved(folder, table):
    (folder / "Tags.CSV").write_bytes(table.encode())
    for path in (folder, folder / "Tags.CSV"):
        collection = open_collection(path)
        assert {
            collection.file_of(row).name: collection.tags_of(row) for row in range(len(collection))
        } == TAGS
        assert collection.tags.max() == 1
        picture = collection.picture(2, (100, 100))
        assert (picture.size, picture.getpixel((5, 5))) == ((100, 50), (0, 0, 255))


def test_commas_let_a_tag_have_several_words(folder):
    (folder / "tags.csv").write_text('image,tags\na.png,"new york, night"\nb.png,"a, b"\nc.png,new york\n')
    assert open_collection(folder).tags_of(2) == ["new york"]


@pytest.mark.parametrize(
    "tables, cause",
    [
        ({}, "no table of tags"),
        ({"x.csv": "", "y.csv": ""}, "several tables"),
        ({"tags.csv": "image,size\na.png,3\n"}, "needs the columns image, tags"),
        ({"tags.csv": "image,tags\na.png,\n"}, "has a tag"),
        ({"tags.csv": "image,tags\n"}, "has a tag"),
        ({"tags.csv": "image,tags\na.png,sea\n,boat\n"}, "line 3 has tags but no image"),
        ({"tags.csv": "image,tags\nIMG_1,sea\n"}, "starts with 'IMG_1'"),
    ],
)
def test_a_folder_that_cannot_be_searched_is_refused_with_the_cause(folder, tables, cause):
    for name, text in tables.items():
        (folder / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        open_collection(folder)


def test_a_broken_or_missing_picture_is_named_when_it_is_wanted(folder):
    (folder / "b.png").write_bytes((folder / "b.png").read_bytes()[:60])
    (folder / "tags.csv").write_text("image,tags\na.png,x\nb.png,x\ngone.png,x\n")
    collection = open_collection(folder)
    for row, name in ((1, "b.png"), (2, "gone.png")):
        with pytest.raises(InputError, match=name):
            collection.picture(row, (50, 50))


def test_a_photograph_is_turned_upright_and_transparency_is_white(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (400, 200)).save(tmp_path / "turned.jpg", exif=exif)
    Image.new("RGBA", (9, 9)).save(tmp_path / "clear.png")
    (tmp_path / "tags.csv").write_text("image,tags\nturned,x\nclear,x\n")
    collection = open_collection(tmp_path)
    assert collection.picture(0, (100, 100)).size == (50, 100)
    assert collection.picture(1, (9, 9)).getpixel((0, 0)) == (255, 255, 255)


def test_a_table_may_give_whole_paths(folder):
    (folder / "tags.csv").write_text(f"path,tags\n{folder / 'b.png'},sea\n")
    assert open_collection(folder / "tags.csv").file_of(0) == folder / "b.png"


def test_sixteen_bit_grey_keeps_its_shade(tmp_path):
    Image.new("I;16", (8, 8), 80 * 256).save(tmp_path / "grey.png")
    (tmp_path / "tags.csv").write_text("image,tags\ngrey,x\n")
    assert open_collection(tmp_path).picture(0, (4, 4)).getpixel((0, 0)) == (80, 80, 80)
    assert load_image(tmp_path / "grey.png").get_at((0, 0)) == (80, 80, 80, 255)


def test_damaged_camera_data_makes_a_broken_picture_and_no_crash(tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "a maker"})
    text_as_resolution = exif.tobytes().replace(b"\x01\x0f", b"\x01\x1a")
    Image.new("RGB", (8, 8)).save(tmp_path / "odd.jpg", exif=text_as_resolution)
    (tmp_path / "tags.csv").write_text("image,tags\nodd,x\n")
    with pytest.raises(InputError, match=r"odd\.jpg"):
        open_collection(tmp_path).picture(0, (4, 4))


@pytest.mark.parametrize(
    "picture, tags",
    [("mirflickr/im{}.jpg", "mirflickr/meta/tags/tags{}.txt"), ("images/0/{}.jpg", "tags/0/{}.txt")],
    ids=["25,000", "a million"],
)
def test_both_mirflickr_layouts_open(tmp_path, picture, tags):
    texts = {tags.format(10): "Sea\r\nboat\r\n", tags.format(2): "café\n", tags.format(3): ""}
    texts |= {"annotations/water.txt": "3\n10\n", "annotations/README.txt": "2", picture.format(2): ""}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    collection = open_collection(tmp_path)
    assert [collection.tags_of(row) for row in range(len(collection))] == [["café"], ["boat", "sea"]]
    assert (collection.contents_of(0), collection.rows_showing("water").tolist()) == (frozenset(), [1])
    assert collection.file_of(0) == tmp_path / picture.format(2)


def test_favourites_hide_no_picture_and_a_name_of_two_is_refused(tmp_path):
    def save(name, colour):
        (tmp_path / name).parent.mkdir(parents=True)
        Image.new("RGB", (4, 2), colour).save(tmp_path / name)

    (tmp_path / "tags.csv").write_text("image,tags\na.png,sea\n")
    save("pics/a.png", "red")
    save("saved/a.png", "red")
    save("image-searches/p01/favourites/a.png", "blue")
    Manifest(simulated=True).write(tmp_path / "image-searches/p01")
    assert open_collection(tmp_path / "tags.csv").file_of(0) == tmp_path / "pics/a.png"
    save("scans/a.png", "blue")
    with pytest.raises(InputError, match=r"fits two different files, pics/a\.png and scans/a\.png"):
        open_collection(tmp_path / "tags.csv")


def test_the_demo_follows_its_seed_and_its_tags_are_imperfect():
    collection, again, other = (open_collection(seed=seed) for seed in (1, 1, 2))
    pictures = [each.picture(5, (80, 80)).tobytes() for each in (collection, again, other)]
    assert pictures[0] == pictures[1] != pictures[2]
    shown = set(collection.rows_showing("boat"))
    tagged = {row for row in range(len(collection)) if "boat" in collection.tags_of(row)}
    assert 0.5 < len(shown & tagged) / len(shown) < 0.9
    assert 0 < len(tagged - shown) < 0.2 * len(tagged)

    def brightness(sky):
        return [np.mean(collection.picture(row, (40, 30))) for row in collection.rows_showing(sky)[:40]]

    assert max(brightness("night")) < min(brightness("day"))


def test_real_tags_open_without_their_pictures(real_data):
    collection = open_collection(real_data / "mirflickr-tags")
    assert (len(collection), len(collection.content_names), collection.has_pictures) == (20_015, 24, False)
    assert collection.tags_of(2) == ["cake", "chocolate"]
