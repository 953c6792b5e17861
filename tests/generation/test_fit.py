from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp

import gazerig
from gazerig.core.progress import quietly
from gazerig.generation.fitting import fit
from gazerig.generation.fitting.pilot import pilots_of
from gazerig.generation.fitting.readings import Readings
from gazerig.generation.realism import realism
from gazerig.simulator.settings import SimulatorSettings, Spread
from gazerig.storage.dataset import DataSet

pytestmark = pytest.mark.slow
USUAL = SimulatorSettings()
FACTORS = {"familiarity_ms": 1.35, "preferred_saccade_letters": 0.8, "look_back_chance": 1.8}


def planted(folder, factors, log_sds=None, **options):
    readers = {
        name: Spread(
            median=factor * USUAL.spread_of(name).median,
            log_sd=(log_sds or {}).get(name, USUAL.spread_of(name).log_sd),
        )
        for name, factor in factors.items()
    }
    SimulatorSettings(readers=readers).write(folder / "planted.json")
    return gazerig.simulate(folder / "pilot", settings=folder / "planted.json", **options)


def true_logs(data, name):
    return np.log(data.table("truth/readers")[name].to_numpy())


def with_trials(data, **columns):
    (source,) = data.sources

    def read_parts(name):
        return (part.with_columns(**columns) if name == "trials" else part for part in source.parts(name))

    return DataSet([replace(source, read_parts=read_parts)])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Slow readers who differ much in looking back, on a slow and noisy tracker."""
    folder, steps = tmp_path_factory.mktemp("lab"), []
    data = planted(folder, FACTORS, {"look_back_chance": 0.15}, readers=24, pages=3, device="tobii-1750")
    settings = fit(folder / "pilot", folder / "lab.json", progress=lambda *step: steps.append(step))
    return data, settings, folder / "lab.json", steps


@pytest.mark.parametrize("name", [*FACTORS, "programming_ms"])
def test_planted_medians_are_recovered(lab, name):
    data, settings, *_ = lab
    miss = np.log(settings.readers[name].median) - true_logs(data, name).mean()
    assert abs(miss) < abs(np.log(FACTORS.get(name, 1.25))) / 2


def test_a_planted_spread_and_the_tracker_are_recovered(lab):
    settings = lab[1]
    assert settings.readers["look_back_chance"].log_sd < 0.6 * USUAL.spread_of("look_back_chance").log_sd
    assert (settings.device.rate_hz, settings.device.rms_s2s_deg) == (50, pytest.approx(0.25, rel=0.25))


def test_the_file_says_what_was_fitted(lab):
    _, settings, path, steps = lab
    assert SimulatorSettings.read(path) == settings
    origin = settings.fitted_to
    assert (origin.source, origin.data, origin.readers, origin.trials) == ("pilot", "simulated", 24, 72)
    assert settings.language == "en"
    assert "skimming_hop_letters" in settings.not_fitted[-1]
    assert steps == sorted(steps) and steps[-1][0] == steps[-1][1]


def test_simulating_and_detecting_again_resembles_the_lab(lab, tmp_path):
    def durations(data):
        found = gazerig.fixations(data)
        return found["end_ms"] - found["start_ms"]

    again = gazerig.simulate(tmp_path / "again", settings=lab[2], readers=60, pages=1, seed=5)
    assert ks_2samp(durations(again), durations(lab[0])).statistic < 0.06


def test_realism_finds_the_differences_and_that_fitting_mends_them(lab):
    before, after = (realism(data=lab[0], settings=settings) for settings in (None, lab[2]))
    durations = before["tables"][0]
    assert (durations["rows"][0][0], durations["rows"][0][-1]) == ("mean, ms", "lower")
    assert any(remark.startswith(durations["title"]) for remark in before["remarks"])
    assert not any(remark.startswith(durations["title"]) for remark in after["remarks"])
    assert after["scores"]["duration_ks"] < 0.06 < before["scores"]["duration_ks"]
    assert after["data"] == "simulated"


@pytest.fixture(scope="module")
def skimmers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("skimmers")
    return planted(
        folder, {"skimming_hop_letters": 1.7}, task="skimming", readers=3, pages=12, fixations_only=True
    )


def test_three_skimmers_give_their_hops_and_a_varied_population(skimmers):
    settings = fit(skimmers)
    hop = settings.readers["skimming_hop_letters"]
    assert np.log(hop.median) == pytest.approx(true_logs(skimmers, "skimming_hop_letters").mean(), abs=0.15)
    for name, spread in settings.readers.items():
        assert 0.5 < spread.log_sd / USUAL.spread_of(name).log_sd < 2, name
    assert settings.device is None and "the tracker" in settings.not_fitted[0]


def test_trials_are_sorted_by_task_and_practice_is_left_out(skimmers):
    who = pl.col("participant").rank("dense")
    data = with_trials(skimmers, practice=who == 1, task=pl.when(who == 2).then(pl.lit("Skimming")))
    names = sorted(set(skimmers.table("trials")["participant"]))
    found = {pilot.task: pilot.readings.readers for pilot in pilots_of(data, quietly)}
    assert found == {"skimming": [names[1]], "reading": [names[2]]}
    with pytest.raises(gazerig.InputError, match="0 usable fixations"):
        fit(with_trials(skimmers, practice=True))


def test_data_with_no_words_is_refused(gaze_csv):
    with pytest.raises(gazerig.InputError, match="no words"):
        fit(gaze_csv)


def test_readings_of_a_page_that_can_be_counted_by_hand():
    """Two lines of eight words, with four letters of 10 px each."""
    key = {"participant": "a", "trial": "1", "page": 0}
    words = pl.DataFrame(
        key
        | {"word_index": index, "word": "word", "line": index // 8}
        | {"left_px": 50.0 * (index % 8), "right_px": 50.0 * (index % 8) + 40}
        | {"top_px": 60.0 * (index // 8), "bottom_px": 60.0 * (index // 8) + 60}
        for index in range(16)
    )
    places = [(20, 30), (70, 30), (160, 30), (180, 30), (370, 30), (60, 90), (20, 90), (120, 90)]
    fixations = pl.DataFrame(
        key
        | {"start_ms": 300.0 * at, "end_ms": 301.0 * at + 200, "x_px": 1.0 * x, "y_px": 1.0 * y, "pupil": 3.0}
        for at, (x, y) in enumerate(places)
    )
    readings = Readings.of(fixations, words)
    assert readings.fixations["duration_ms"].to_list() == [201, 202, 203, 204, 205, 206]
    assert readings.fixations["saccade_letters"].to_list() == pytest.approx([9, 2, 19, None, -4, 10])
    assert readings.fixations.filter("after_sweep")["margin_letters"].to_list() == pytest.approx([6])
    assert readings.words["skipped"].to_list() == [False, True, False, True, True, True, False, False]
    assert readings.words["refixated"].to_list() == [False, None, True, None, None, None, False, False]
