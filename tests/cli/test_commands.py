import json
import subprocess
import sys

import polars as pl
import pytest
import typer

from gazerig.cli.main import app

GEOMETRY = ["--screen", "1920x1080", "--screen-mm", "509x286", "--distance-mm", "650"]


def test_help_and_import_load_no_heavy_library():
    program = (
        "import sys, gazerig, gazerig.cli.main as cli\n"
        "try: cli.main(['--help'])\n"
        "finally: print({'numpy', 'numba', 'polars', 'pygame', 'pydantic', 'sklearn'} & set(sys.modules))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "fixations" in printed
    assert printed.endswith("set()\n")


def test_every_command_option_and_argument_has_help():
    def helps(name, command):
        yield name, command.help
        yield from ((f"{name} {each.opts[0]}", each.help) for each in command.params)
        for word, inner in getattr(command, "commands", {}).items():
            yield from helps(f"{name} {word}", inner)

    found = dict(helps("gazerig", typer.main.get_command(app)))
    assert {"gazerig power --norms", "gazerig emulate smi --udp", "gazerig init file"} <= found.keys()
    assert [name for name, text in found.items() if not text] == []


def test_the_file_that_init_writes_runs_with_its_examples_turned_on(cli, tmp_path, monkeypatch):
    from PIL import Image

    monkeypatch.chdir(tmp_path)
    assert cli("init", "study.toml")[0] == 0
    running, marker, example = (tmp_path / "study.toml").read_text().partition("# [[steps]]")
    (tmp_path / "study.toml").write_text(
        running + "\n".join(line[2:] for line in (marker + example).splitlines())
    )
    for folder in ("texts", "pictures"):
        (tmp_path / folder).mkdir()
    (tmp_path / "texts" / "story.txt").write_text("Once upon a time.")
    Image.new("RGB", (640, 480)).save("pictures/harbour.jpg")
    code, printed, _ = cli(
        "present",
        "study.toml",
        "--tracker",
        "sim?rate=60",
        "--participant",
        "p02",
        "--out",
        "p02",
        "--headless",
    )
    assert (code, printed) == (0, "Saved 11 trials in p02.\n")
    assert pl.read_parquet("p02/trials")["block"].unique(maintain_order=True).to_list() == [
        "practice",
        "skim",
        "read",
        "mine",
    ]
    assert cli("report", "p02", "--out", "report.html")[0] == 0


def test_info_prints_one_json_object(cli, gaze_csv):
    with gaze_csv.open("a") as file:
        file.writelines(f"{4000 + 4 * index},,\n" for index in range(250))
    code, printed, _ = cli("info", gaze_csv, "--json")
    expected = {
        "samples": 1000,
        "trials": 1,
        "rate_hz": 250,
        "lost_fraction": 0.25,
        "complete": True,
        "simulated": False,
    }
    assert code == 0
    assert expected.items() <= json.loads(printed).items()


def test_fixations_of_a_plain_file_are_on_its_own_time_base(cli, gaze_csv, tmp_path):
    assert cli("fixations", gaze_csv, "--out", tmp_path / "f.csv", *GEOMETRY)[0] == 0
    found = pl.read_csv(tmp_path / "f.csv")
    assert found.columns == ["trial", "start_ms", "end_ms", "x_px", "y_px"]
    assert found["start_ms"].to_list() == pytest.approx([1000 + 300 * index for index in range(10)], abs=4)
    assert found["end_ms"].to_list() == pytest.approx([1296 + 300 * index for index in range(10)], abs=4)
    assert found["x_px"].to_list() == [200 + 120 * index for index in range(10)]


def test_a_file_in_which_all_is_lost_gives_no_fixations_and_a_report(cli, tmp_path):
    (lost := tmp_path / "lost.csv").write_text("participant,t_ms,x_px,y_px\n007,0,,\n007,4,,\n")
    assert cli("fixations", lost, "--out", tmp_path / "f.csv", *GEOMETRY)[0] == 0
    assert (tmp_path / "f.csv").read_text() == "participant,trial,start_ms,end_ms,x_px,y_px\n"
    code, _, errors = cli("report", lost, "--out", tmp_path / "r.html")
    assert code == 0
    assert "--screen-mm" in errors
    assert "100.0%" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("info nothing", "does not exist"),
        ("init gaze.csv", "never overwrites"),
        ("fixations gaze.csv --out gaze.csv", "never overwrites"),
        (
            "fixations gaze.csv --out f.csv --screen 1920x1080",
            "values for --screen-mm 509x286 --distance-mm 650",
        ),
        ("fixations gaze.csv --out f.csv --screen 1920", "like 1920x1080"),
        ("fixations gaze.csv --out f.csv --distance-mm 65", "Check its unit"),
        ("report gaze.csv --out gaze.csv/r.html", "Cannot write"),
        ("demo --out .", "never overwrites"),
        ("demo --out d --corpus gaze.csv", "needs the columns text"),
        ("simulate --out d --task dozing", "skimming"),
        ("simulate --out d --readers 0", "--readers must be from 1"),
        ("simulate --out d --language xx", "xx"),
        ("present --tracker mouse --participant p1 --out d --headless", "needs a window"),
        ("present gaze.csv --tracker sim --participant p1 --out d --headless", "not valid TOML"),
        ("present --tracker sim --participant p1 --out d --headless --screen 100x100", "does not fit"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_changes_nothing(cli, gaze_csv, monkeypatch, command, message):
    monkeypatch.chdir(gaze_csv.parent)
    before = gaze_csv.read_bytes()
    code, printed, errors = cli(*command.split())
    assert (code, printed) == (2, "")
    assert message in errors.splitlines()[-1]
    assert [path.read_bytes() for path in gaze_csv.parent.iterdir()] == [before]


def test_a_path_that_the_system_refuses_gives_one_message(cli):
    code, _, message = cli("info", "x" * 5000)
    assert code == 2
    assert message.startswith("Error:") and len(message) < 6000
