"""A tracker's code for lost gaze is never a place."""

import json
import math
from types import SimpleNamespace

import pytest

import gazerig
from gazerig.core.viewport import Viewport
from gazerig.drivers.smi.codec import Format
from gazerig.drivers.smi.columns import to_samples

PYGAZE = """display resolution: 1920x1080
display size in cm: 50.9x28.6
distance between participant and display: 57.0 cm
TimeStamp|Event|GazePointXLeft|GazePointYLeft|ValidityLeft|GazePointXRight|GazePointYRight|ValidityRight|\
PupilSizeLeft|PupilValidityLeft
0||10|20|1|10|20|1|2.5|1
5|start_trial
10||11|20|1|10|20|1|2.5|1
20||12|20|0|10|20|1|2.5|0
25|stop_trial
30||13|20|1|10|20|1|2.5|1
35|start_trial
40||14|20|1|10|20|1|2.5|1
"""


def test_smi_loses_an_eye_near_the_corner(open_text, rows):
    header = "Time|Type|Trial|L POR X [px]|L POR Y [px]|R POR X [px]|R POR Y [px]\n"
    data = open_text(header + "0|SMP|1|-2.35|0.00|800|500\n2000|SMP|1|3.5|2.5|0.92|0.00\n")
    assert rows(data, "samples", "left_x_px", "right_x_px") == [(None, 800), (3.5, None)]


@pytest.mark.parametrize("code", ["-32768,500", "500,-9999", "9999,9999", "-999,-999", "-1920,-1080"])
def test_a_plain_table_has_its_trackers_codes(open_text, rows, code):
    data = open_text(f"t_ms,x_px,y_px\n0,{code}\n4,-30,-20\n8,300,9999\n")
    assert rows(data, "samples", "left_x_px") == [(None,), (-30,), (300,)]


def test_a_code_is_not_moved_with_eyelinks_origin(open_text, rows):
    data = open_text("MSG|1 GAZE_COORDS -640 -512 639 511\n4|-1.0|-1.0|0.0|...\n8|10.0|10.0|900.0|...\n")
    assert rows(data, "samples", "left_x_px") == [(None,), (650,)]


def test_pygazes_log_is_not_tobii_studios(open_text, rows):
    data = open_text(PYGAZE)
    assert rows(data, "samples", "trial", "left_x_px", "left_pupil") == [
        (None, 10, 2.5),
        ("0", 11, 2.5),
        ("0", None, None),
        (None, 13, 2.5),
        ("1", 14, 2.5),
    ]
    assert list(vars(data.sources[0].manifest.screen).values()) == [1920, 1080, 509, 286, 570]


def test_bids_from_the_bottom_left_with_an_event_outside_its_samples(tmp_path, rows, caplog):
    sidecar = {
        "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
        "RecordedEye": "left",
        "timestamp": {"Units": "ms"},
        "x_coordinate": {"Units": "px"},
    }
    screen = {"ScreenOrigin": ["bottom", "left"], "ScreenResolution": [800, 600]}
    (tmp_path / "sub-1_physio.json").write_text(json.dumps(sidecar))
    (tmp_path / "sub-1_physio.tsv").write_text("0\t0\t0\n4\t10\t100\n")
    (tmp_path / "sub-1_events.json").write_text(json.dumps({"StimulusPresentation": screen}))
    (tmp_path / "sub-1_events.tsv").write_text("onset\tduration\n1785.3\t32\n")
    assert rows(gazerig.open_data(tmp_path), "samples", "trial", "left_y_px") == [("0", None), ("0", 500)]
    assert "outside the samples" in caplog.text


def test_the_pauses_between_bursts_of_samples_count_in_the_rate(tmp_path):
    stamps = [100 * cycle + at for cycle in range(30) for at in (0, 0.1, 16, 16.1, 32, 32.1, 66, 66.1)]
    (tmp_path / "g.csv").write_text("t_ms,x_px,y_px\n" + "".join(f"{stamp},5,6\n" for stamp in stamps))
    data = gazerig.open_data(tmp_path / "g.csv")
    assert data.sources[0].manifest.tracker.rate_hz == pytest.approx(80, abs=1)


def test_smis_live_stream_loses_an_eye_near_the_corner_too():
    reading = SimpleNamespace(device_t_us=0, values=[[-2, 0], [800, 500]])
    samples = to_samples([(0, reading)], Format(), "both", (1920, 1080), Viewport(1920, 1080))
    assert math.isnan(samples.left_x_px[0])
    assert samples.right_x_px[0] == pytest.approx(800)
