import gzip

import pytest

import gazerig
from gazerig.core.screen import Geometry
from gazerig.storage import spool

PRO_LAB = """\
Recording timestamp|Sensor|Participant name|Recording name|Event|Event value|Gaze point X|Gaze point Y|\
Pupil diameter left|Validity left|Validity right|Presented Stimulus name|Recording resolution width|\
Recording resolution height
0||Ann|R1|RecordingStart||||||||1920|1080
{1}|Eye Tracker|Ann|R1|||10|20|3,100|Valid|Invalid|Eyetracker Calibration|1920|1080
{2}|Eye Tracker|Ann|R1|||10|20|3,100|Valid|Invalid|Eyetracker Calibration|1920|1080
{2}||Ann|R1|ImageStimulusStart|cat|||||||1920|1080
{3}|Eye Tracker|Ann|R1|||11|21|3,200|Valid|Valid|cat|1920|1080
{3}|Mouse|Ann|R1||||||||cat|1920|1080
{3}||Ann|R1|KeyboardEvent|"||||||cat|1920|1080
{4}|Eye Tracker|Ann|R1||||||Invalid|Invalid|cat|1920|1080
{1}|Eye Tracker|Ann|R2|||12|22|3,300|Valid|Valid|cat|1920|1080
{1}|Eye Tracker|Bo|R3|||13|23||Invalid|Valid|dog|1920|1080
"""


@pytest.mark.parametrize("step", [10, 10_000], ids=["ms", "us"])
def test_pro_lab_without_units_several_recordings_and_other_sensors(open_text, rows, step):
    data = open_text(PRO_LAB.format(*range(0, 5 * step, step)), time_unit=None if step > 10 else "ms")
    assert rows(data, "samples", "participant", "trial", "segment", "t_us", "right_x_px") == [
        ("Ann", None, 0, 10_000, 10),
        ("Ann", None, 0, 20_000, 10),
        ("Ann", "0", 0, 30_000, 11),
        ("Ann", "0", 0, 40_000, None),
        ("Ann", "1", 1, 10_000, 12),
        ("Bo", "0", 0, 10_000, 13),
    ]
    assert data.table("samples")["left_pupil"][0] == pytest.approx(3.1)
    assert rows(data, "trials", "doc_id", "recording") == [("cat", "R1"), ("cat", "R2"), ("dog", "R3")]
    assert rows(data, "events", "trial", "value") == [
        (None, "RecordingStart"),
        ("0", "ImageStimulusStart cat"),
        ("0", 'KeyboardEvent "'),
    ]
    assert data.sources[0].manifest.screen == Geometry(1920, 1080)


def test_pro_lab_takes_stimuli_from_events_and_leaves_out_gyroscope_rows(open_text, rows):
    data = open_text(
        "Recording timestamp [μs]|Event|Event value|Gaze point X [DACS px]|Gaze point Y [DACS px]|Gyro X [°/s]\n"
        "1|||5|6|\n2|TextStimulusStart|story|||\n3|||7|8|\n4|||||0.5\n5|||||\n6|TextStimulusEnd|story|||\n7|||9|1|\n"
    )
    assert rows(data, "samples", "trial", "t_us", "left_x_px") == [
        (None, 1, 5),
        ("0", 3, 7),
        ("0", 5, None),
        (None, 7, 9),
    ]
    assert rows(data, "trials", "doc_id") == [("story",)]


def test_studio_3_has_validity_codes_and_event_rows(open_text, rows):
    data = open_text(
        "ParticipantName|RecordingResolution|MediaName|RecordingTimestamp|StudioEvent|StudioEventData|"
        "GazePointLeftX (ADCSpx)|GazePointLeftY (ADCSpx)|GazePointRightX (ADCSpx)|GazePointRightY (ADCSpx)|"
        "ValidityLeft|ValidityRight|\n"
        "P1|1280 x 1024|a.png|5|ImageStart|a.png|||||||\n"
        "P1|1280 x 1024|a.png|8|||1|2|3|4|0|0|\nP1|1280 x 1024|a.png|16|||1|2|5|6|3|1|\nP1|1280 x 1024||24|||||||4|4|\n"
    )
    assert rows(data, "samples", "trial", "t_us", "left_x_px", "right_x_px") == [
        ("0", 8000, 1, 3),
        ("0", 16_000, None, 5),
        (None, 24_000, None, None),
    ]
    assert data.sources[0].manifest.screen == Geometry(1280, 1024)


SMI = """\
## [iView]
## Sample Rate:|250
## Subject:|Jo Doe
## Calibration Area:|1680|1050
## Stimulus Dimension [mm]:|474|297
## Head Distance [mm]:|0
Time|Type|Trial|L POR X [px]|L POR Y [px]|R POR X [px]|R POR Y [px]|L Mapped Diameter [mm]
1000|SMP|1|10.50|20.00|0.00|0.00|3.50
2000|MSG|2|# Message: b.jpg
5000|SMP|2|0.00|0.00|11.50|21.00|0.00
9000|SMP|2|12.50|22.00|13.50|23.00|3.25
"""


def test_smi_loses_each_eye_apart_and_keeps_its_header(open_text, rows):
    data = open_text(SMI)
    assert rows(data, "samples", "participant", "trial", "t_us", "left_x_px", "right_x_px", "left_pupil") == [
        ("Jo Doe", "1", 1000, 10.5, None, 3.5),
        ("Jo Doe", "2", 5000, None, 11.5, None),
        ("Jo Doe", "2", 9000, 12.5, 13.5, 3.25),
    ]
    assert rows(data, "events", "trial", "t_us", "value") == [("2", 2000, "b.jpg")]
    assert rows(data, "trials", "doc_id") == [(None,), ("b.jpg",)]
    manifest = data.sources[0].manifest
    assert manifest.screen == Geometry(1680, 1050, 474, 297)
    assert (manifest.tracker.rate_hz, manifest.tracker.pupil_unit) == (250, "mm")


def test_begaze_raw_data_has_separators_among_its_samples(open_text, rows):
    data = open_text(
        "RecordingTime [ms],Trial,Stimulus,Participant,Category Group,Category Right,"
        "Point of Regard Right X [px],Point of Regard Right Y [px],Content\n"
        "10.5,Trial001,a.jpg,P2,Information,Separator,-,-,a.jpg\n11.0,Trial001,a.jpg,P2,Eye,Fixation,5.5,6.5,-\n"
        "15.0,Trial001,a.jpg,P2,Eye,Blink,0.0000,0.0000,-\n19.0,Trial001,a.jpg,P2,Eye,-,-,-,-\n"
    )
    assert rows(data, "samples", "t_us", "right_x_px") == [(11_000, 5.5), (15_000, None), (19_000, None)]
    assert rows(data, "events", "trial", "value") == [("Trial001", "Separator a.jpg")]


GAZEPOINT = """\
MEDIA_ID,MEDIA_NAME,TIME(2024/01/02 10:00:00.000),FPOGX,FPOGY,FPOGID,BPOGX,BPOGY,BPOGV,USER,
0,a,0.00000,0.9,0.9,1,0.25,0.5,1,go,
0,a,0.01000,0.9,0.9,1,0.25,0.5,0,go,
1,b,0.00000,0.9,0.9,1,0.50,0.25,1,,
1,b,0.01000,0.9,0.9,1,0.50,0.25,1,,
"""


def test_screen_fractions_are_counted_without_a_screen_and_placed_only_with_one(open_text, rows):
    data = open_text(GAZEPOINT)
    assert {"samples": 4, "trials": 2, "rate_hz": 100, "lost_fraction": 0.25}.items() <= gazerig.info(
        data
    ).items()
    for needs_pixels in (
        lambda: data.table("samples"),
        lambda: next(data.sources[0].stretches())[1].gaze_px(),
    ):
        with pytest.raises(gazerig.InputError, match="width_px=1920, height_px=1080"):
            needs_pixels()
    placed = gazerig.open_data(data, Geometry(1000, 800))
    assert rows(placed, "samples", "left_x_px", "right_y_px")[:3] == [(250, 400), (None, None), (500, 200)]
    assert rows(data, "events", "value") == [("go",)]


OWN = "Who|Clock|LX|LY|RX|RY|LV\nNA|2000000|0.5|0.25|-1|-1|0\nNA|2004000|0.5|0.25|0.75|0.5|4\n"
MAPPING = {
    "t": "clock",
    "left_x": "LX",
    "left_y": "LY",
    "right_x": "RX",
    "right_y": "RY",
    "participant": "Who",
}


def test_any_table_is_read_by_naming_its_columns(open_text, rows):
    columns = MAPPING | {"left_validity": "LV:0/1"}
    data = open_text(OWN, Geometry(100, 200), columns=columns, time_unit="us", gaze_unit="fraction")
    assert rows(data, "samples", "participant", "trial", "t_us", "left_y_px", "right_x_px") == [
        ("NA", "0", 2_000_000, 50, None),
        ("NA", "0", 2_004_000, None, 75),
    ]
    data = open_text(OWN, columns={"t_ms": "Clock", "x_px": "LX", "y_px": "LY"})
    assert rows(data, "samples", "t_us", "right_x_px")[0] == (2_000_000_000, 0.5)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (OWN, {}, "Its columns seem to be Who, Clock.*`columns="),
        (OWN, {"columns": MAPPING}, "which unit Clock is in. Give `time_unit`"),
        (OWN, {"columns": MAPPING, "time_unit": "us"}, "Give .*gaze_unit="),
        (OWN, {"columns": MAPPING | {"trial": "Item"}}, "has no column Item"),
        (OWN, {"columns": MAPPING | {"left_validity": "LV"}}, "which code means valid"),
        (OWN, {"columns": {"time": "Clock"}}, "The names are t, .*x, y"),
        (SMI, {"time_unit": "ms"}, "means the unit us, but `time_unit` is ms"),
        ("Recording timestamp|Gaze point X|Gaze point Y\n0|1|2\n", {}, "Give `time_unit`"),
        ("TIME,FPOGID,BPOGX,BPOGY\n" + "".join(f"{n},{n},0.5,0.4\n" for n in range(9)), {}, "each fixation"),
        ("t_ms|x_px|y_px|pupil_mm\n0|1.5|2.5|3,050\n4|n/a|2.5|3.1\n", {}, "pupil_mm is '3,050'"),
        ("SR_RESEARCH_1000FILE\n\0\0", {}, "edf2asc"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_what_is_not_known_is_asked_for(open_text, text, options, message):
    with pytest.raises(gazerig.InputError, match=message):
        open_text(text, **options).table("samples")


@pytest.mark.parametrize("name", ["x^2", "xڀ"])
def test_a_row_that_starts_as_packed_data_does_is_text(open_text, rows, name):
    data = open_text("trial,t_ms,x_px,y_px\n" + "".join(f"{name},{4 * row},5,6\n" for row in range(50)))
    assert rows(data, "samples", "trial", "t_us") == [(name, 4000 * row) for row in range(50)]


def test_each_kind_of_line_ending_may_follow_any_other(open_text, rows):
    endings = ["\r\n"] * 40 + ["\r", "\r\n", "\n"] * 20 + ["\r"]
    data = open_text("t_ms,x_px,y_px\r\n" + "".join(f"{row},5,6{end}" for row, end in enumerate(endings)))
    assert rows(data, "samples", "t_us", "left_y_px") == [(1000 * row, 6) for row in range(len(endings))]


def test_samples_beyond_the_room_in_memory_come_back_from_disk(open_text, rows, monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY_BYTES", 500)
    data = open_text("t_ms,x_px,y_px\n" + "".join(f"{row},{row + 1},6\n" for row in range(100)))
    assert rows(data, "samples", "t_us", "left_x_px") == [(1000 * row, row + 1) for row in range(100)]


def test_a_file_sorted_by_time_comes_apart_into_its_trials(open_text, rows):
    lines = [f"{who},{t // 40},{t},{t + 1},5" for t in range(80) for who in "ab"]
    data = open_text("\n".join(["participant,trial,t_ms,x_px,y_px", *lines, ""]))
    expected = [
        (who, str(trial), t + 1)
        for trial in (0, 1)
        for who in "ab"
        for t in range(40 * trial, 40 * trial + 40)
    ]
    assert rows(data, "samples", "participant", "trial", "left_x_px") == expected


STEADY_ROWS = {
    "plain": ("t_ms,x_px,y_px\n", "{t},{x}.25,{x}.75"),
    "whole numbers": ("t_ms,x_px,y_px\n", "{t},{x},{x}"),
    "SMI": ("Time|Type|L POR X [px]|L POR Y [px]|Stimulus\n", "{t}|SMP|{x}.25|{x}.75|page.bmp"),
    "EyeLink": ("SAMPLES|GAZE|LEFT|RATE|250.00\n", "{t}|  {x}.2|  {x}.7| 900.0|..."),
}


@pytest.mark.parametrize("kind", STEADY_ROWS)
def test_a_file_cut_anywhere_in_a_line_gives_its_whole_rows_and_says_so(tmp_path, kind):
    header, row = STEADY_ROWS[kind]
    *earlier, last = (row.format(t=1000 + 4 * n, x=100 + n).replace("|", "\t") for n in range(10))
    for length in range(1, len(last) + 1):
        (tmp_path / "cut").write_text(header.replace("|", "\t") + "\n".join([*earlier, last[:length]]))
        data, is_whole = gazerig.open_data(tmp_path / "cut"), length == len(last)
        assert len(data.table("samples")) == 9 + is_whole, last[:length]
        assert data.complete == is_whole
        notes = [note for note in data.notes if not note.startswith("The interest period")]
        assert ["cut off in line 11" in note for note in notes] == [True] * (not is_whole)


def test_a_folder_of_files_names_participants_and_what_it_left_out(tmp_path, rows):
    (tmp_path / "p1.csv.gz").write_bytes(gzip.compress(b"t_ms,x_px,y_px\n0,1,2\n"))
    (tmp_path / "smi.txt").write_text(SMI.replace("|", "\t"), encoding="utf-16")
    (tmp_path / "notes.txt").write_text("Jo wore glasses, and was late.")
    (tmp_path / "face.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\x81")
    data = gazerig.open_data(tmp_path)
    assert rows(data, "trials", "participant", "trial") == [("p1", "0"), ("Jo Doe", "1"), ("Jo Doe", "2")]
    assert data.notes[0].endswith("were left out: face.png, notes.txt.")


@pytest.mark.parametrize(
    ("name", "samples", "lost", "rate_hz"),
    [
        ("eyelink-reading-1000hz.asc", 34_410, 2420, 1000),
        ("eyelink-mono-2000hz.asc", 8976, 0, 2000),
        ("eyelink-bino-remote-250hz.asc", 5125, 0, 250),
        ("smi-idf-converter.txt", 15, 0, 60),
        ("smi-begaze.txt", 15, 0, 250),
        ("tobii-studio-50hz.tsv", 252, 0, 50),
        ("tobii-studio-all-lost.tsv", 8, 8, 60),
        ("made-up-tobii-pro-lab.tsv", 240, 12, 120),
        ("made-up-gazepoint.csv", 240, 12, 60),
    ],
)
def test_real_exports_have_their_known_counts(real_data, name, samples, lost, rate_hz):
    found = gazerig.info(real_data / "exports" / name)
    assert (found["samples"], round(found["lost_fraction"] * samples)) == (samples, lost)
    assert found["rate_hz"] == pytest.approx(rate_hz, rel=0.01)


def test_a_real_lab_script_is_read_by_naming_its_columns(real_data):
    columns = {"t": "Time"} | {
        f"{eye}_{axis}": f"{eye[0]}GazePos2d{axis}" for eye in ("left", "right") for axis in "xy"
    }
    found = gazerig.info(
        gazerig.open_data(real_data / "exports/lab-script-300hz.tsv", columns=columns, time_unit="us")
    )
    assert (found["samples"], round(found["rate_hz"])) == (651, 300)


def test_a_trial_named_like_a_row_of_totals_keeps_its_rows_wherever_a_block_ends(open_text, rows):
    for before in range(8, 20):
        trials = ["one"] * before + ["sum"] * 2
        text = "".join(f"{name},{100 + at},5,6\n" for at, name in enumerate(trials))
        data = open_text("trial,t_ms,x_px,y_px\n" + text)
        assert rows(data, "samples", "trial") == [(name,) for name in trials]
