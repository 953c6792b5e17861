"""What a file says of its own gaze holds, however it is opened."""

import numpy as np
import polars as pl
import pytest

import gazerig
from gazerig.core.errors import InputError

GAZEPOINT = "TIME,BPOGX,BPOGY,BPOGV,LPOGX,LPOGY,LPOGV\n" + "".join(
    f"0.0{n},0.5,0.5,1,0.25,0.25,{int(n != 1)}\n" for n in range(3)
)
STUDIO = (
    "Timestamp|GazePointXLeft|GazePointYLeft|ValidityLeft|GazePointXRight|GazePointYRight|ValidityRight|Event\n"
    "0|300|200|0|310|200|0|\n5|||||||KeyPress\n10|300|200|4|310|200|0|\n20|300|200|0|310|200|0|\n"
)
SMI = (
    "Time|Type|Trial|L POR X [px]|L POR Y [px]\n0|SMP|1|300|200\n5000|MSG|1|# Message: go\n"
    "10000|SMP|1|12.5|0\n20000|SMP|1|300|200\n"
)
PYGAZE = (
    "TimeStamp|Event|GazePointXLeft|GazePointYLeft|ValidityLeft|PupilValidityLeft\n"
    "0||300|200|1|1\n5|go\n10||300|200|0|0\n20||300|200|1|1\n"
)


@pytest.mark.parametrize(
    "text, t, x, y, units",
    [
        (GAZEPOINT, "TIME", "LPOGX", "LPOGY", ("s", "fraction")),
        (STUDIO, "Timestamp", "GazePointXLeft", "GazePointYLeft", ("ms", "px")),
        (SMI, "Time", "L POR X [px]", "L POR Y [px]", ("us", "px")),
        (PYGAZE, "TimeStamp", "GazePointXLeft", "GazePointYLeft", ("ms", "px")),
    ],
    ids=["Gazepoint", "Tobii", "SMI", "PyGaze"],
)
def test_gaze_that_a_tracker_marks_as_lost_stays_lost_in_chosen_columns(open_text, text, t, x, y, units):
    data = open_text(
        text, gazerig.Screen(), columns={"t": t, "x": x, "y": y}, time_unit=units[0], gaze_unit=units[1]
    )
    samples = data.table("samples").fill_nan(None)
    assert samples["t_us"].to_list() == [0, 10_000, 20_000]
    assert samples["left_x_px"].is_null().to_list() == [False, True, False]


@pytest.mark.parametrize("heading, name", [("trial_id", "trial"), ("Participant Nr", "participant")])
def test_a_near_miss_of_a_heading_is_refused_until_it_is_named(open_text, rows, heading, name):
    text = f"{heading},t_ms,x_px,y_px\na,0,5,5\na,4,5,5\nb,8,5,5\nb,12,5,5\n"
    with pytest.raises(InputError, match=heading):
        open_text(text)
    assert rows(open_text(text, columns={name: heading}), "trials", name) == [("a",), ("b",)]


def test_rows_that_say_simulated_do_not_pass_as_real(open_text, rows):
    header = "participant,t_ms,x_px,y_px,simulated\n"
    made, real = "a,0,5,5,true\na,4,5,5,true\n", "b,0,5,5,false\nb,4,5,5,false\n"
    assert open_text(header + made).simulated
    assert not open_text(header + real).simulated
    mixed = open_text(header + made + real)
    assert rows(mixed, "trials", "participant", "simulated") == [("a", True), ("b", False)]


def test_the_samples_of_a_simulated_export_are_simulated_without_its_manifest(tmp_path):
    gazerig.export(gazerig.simulate(tmp_path / "made", readers=1, pages=1), tmp_path / "csv")
    alone = (tmp_path / "csv" / "samples.csv").rename(tmp_path / "samples.csv")
    assert gazerig.open_data(alone).simulated


@pytest.mark.parametrize("rate_hz, dropped", [(90, 0), (75, 0), (100, 0.1)])
def test_stamps_in_hundredths_of_a_second_lose_only_what_was_dropped(tmp_path, rate_hz, dropped):
    t_ms = 10 * np.rint(np.arange(3000) * 100 / rate_hz)
    kept = np.random.default_rng(0).random(len(t_ms)) >= dropped
    pl.DataFrame({"t_ms": t_ms[kept], "x_px": 500, "y_px": 400}).write_csv(tmp_path / "gaze.csv")
    assert gazerig.info(tmp_path / "gaze.csv")["lost_fraction"] == pytest.approx(1 - kept.mean(), abs=0.005)
