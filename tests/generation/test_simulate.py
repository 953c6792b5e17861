import json
import sys
import time

import polars as pl
import psutil
import pytest

import gazerig
from gazerig import Block, Experiment, InputError
from gazerig.storage import table_sink

SMALL = {
    "task": "search",
    "readers": 3,
    "pages": 51,
    "device": "tobii-1750",
    "seed": 4,
}  # a shard for each reader


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    gazerig.simulate(folder := tmp_path_factory.mktemp("whole"), **SMALL)
    return folder


def test_a_data_set_has_every_trial_its_truth_and_a_card(whole):
    summary = gazerig.info(whole)
    assert {"trials": 153, "participants": 3, "complete": True, "simulated": True}.items() <= summary.items()
    assert summary["rate_hz"] == pytest.approx(50, rel=0.01)
    assert "No person was recorded" in (whole / "README.md").read_text(encoding="utf-8")
    for name in ("fixations", "saccades", "blinks", "judgements", "interests", "readers"):
        assert pl.read_parquet(whole / "truth" / name)["participant"].n_unique() == 3
    assert len(pl.read_parquet(whole / "truth" / "judgements")) == 153


@pytest.mark.slow
def test_any_number_of_jobs_gives_the_same_bytes(whole, tmp_path):
    gazerig.simulate(tmp_path, jobs=2, **SMALL)
    assert contents(tmp_path) == contents(whole)


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_bytes(whole, tmp_path):
    from distributed import LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster:
        gazerig.simulate(tmp_path, scheduler=cluster.scheduler_address, **SMALL)
    assert contents(tmp_path) == contents(whole)


@pytest.mark.slow
def test_an_interrupted_run_is_finished_by_the_same_command_and_no_other(whole, tmp_path, monkeypatch):
    write_part, written = table_sink.write_part, []

    def interrupted(folder, table, part, rows):
        if (table, part) == ("trials", "readers-0000002"):
            raise KeyboardInterrupt
        write_part(folder, table, part, rows)

    monkeypatch.setattr(table_sink, "write_part", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gazerig.simulate(tmp_path, **SMALL)
    assert gazerig.info(tmp_path)["complete"] is False
    with pytest.raises(InputError, match="other arguments"):
        gazerig.simulate(tmp_path, **SMALL | {"seed": 5})
    monkeypatch.setattr(table_sink, "write_part", lambda *part: (written.append(part[2]), write_part(*part)))
    gazerig.simulate(tmp_path, **SMALL)
    assert contents(tmp_path) == contents(whole)
    assert not any(name.startswith("readers-0000001") for name in written)
    with pytest.raises(InputError, match="never overwrites"):
        gazerig.simulate(tmp_path, **SMALL)


@pytest.mark.slow
def test_neither_the_device_nor_leaving_out_samples_changes_the_scanpath(whole, tmp_path):
    ideal = gazerig.simulate(tmp_path / "ideal", **SMALL | {"device": "ideal"})
    bare = gazerig.simulate(tmp_path / "bare", fixations_only=True, **SMALL | {"device": None})
    assert ideal.table("truth/fixations").equals(bare.table("truth/fixations"))
    assert bare.table("truth/fixations").equals(pl.read_parquet(whole / "truth" / "fixations"))
    assert not (tmp_path / "bare" / "samples").exists()
    spans = bare.table("fixations").join(
        bare.table("trials"), on=["participant", "trial"], suffix="_of_trial"
    )
    assert spans.filter(
        (pl.col("start_us") < pl.col("start_us_of_trial")) | (pl.col("end_us") > pl.col("end_us_of_trial"))
    ).is_empty()
    ours, detected = (gazerig.measures(data).trials["fixations"] for data in (bare, whole))
    assert pl.DataFrame({"a": ours, "b": detected}).select(pl.corr("a", "b")).item() > 0.95


def test_settings_choose_the_readers_and_the_tracker(tmp_path):
    settings = {
        "format_version": 1,
        "readers": {"familiarity_ms": {"median": 200, "log_sd": 0}},
        "device": "tobii-1750",
    }
    (tmp_path / "s.json").write_text(json.dumps(settings))
    data = gazerig.simulate(tmp_path / "out", settings=tmp_path / "s.json", readers=2, pages=1)
    assert data.table("truth/readers")["familiarity_ms"].to_list() == pytest.approx([200, 200])
    assert gazerig.info(data)["rate_hz"] == pytest.approx(50, rel=0.01)
    with gazerig.open_tracker(f"sim?settings={tmp_path / 's.json'}", clock=gazerig.VirtualClock()) as tracker:
        assert tracker.info.rate_hz == 50


def corpus(tmp_path, *texts):
    (tmp_path / "c.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    return tmp_path / "c.jsonl"


def test_the_language_is_recognised_in_any_script(tmp_path):
    german = (
        "Die Robben schlafen auf der Sandbank, bis das Wasser wieder kommt, und sie sind dann nicht mehr zu sehen. "
        * 3
    )
    data = gazerig.simulate(
        tmp_path / "de", corpus=corpus(tmp_path, german), readers=1, pages=1, fixations_only=True
    )
    assert data.sources[0].manifest.settings["language"] == "de"
    hebrew = corpus(tmp_path, "כלב הים ישן על החול " * 20)
    data = gazerig.simulate(tmp_path / "he", corpus=hebrew, readers=1, pages=1, fixations_only=True)
    assert data.sources[0].manifest.settings["language"] == "he"


def test_a_corpus_without_topics_is_clustered_if_it_is_large_enough(tmp_path):
    texts = [
        f"{theme} {number}. " * 6
        for number in range(8)
        for theme in ("Seals swim after fish", "Wax melts on letters")
    ]
    data = gazerig.simulate(
        tmp_path / "a",
        corpus=corpus(tmp_path, *texts),
        task="search",
        readers=1,
        pages=4,
        fixations_only=True,
    )
    assert set(data.table("trials")["label"]) == {"1", "0"}
    with pytest.raises(InputError, match="needs topics"):
        gazerig.simulate(tmp_path / "b", corpus=corpus(tmp_path, *texts[:4]), task="search")


def test_bulk_generation_equals_the_live_tracker(tmp_path):
    bulk = gazerig.simulate(tmp_path / "bulk", readers=1, pages=2, task="skimming", seed=9)
    experiment = Experiment(seed=9, calibration={"points": 0}, steps=[Block(documents=2, task="skimming")])
    live = gazerig.present(
        experiment, tracker="sim?rate=300", participant="sim001", out=tmp_path / "live", headless=True
    )
    for name in ("samples", "trials", "words", "truth/fixations"):
        assert bulk.table(name).equals(live.table(name))


def test_truth_names_the_words_under_it_on_every_page_of_a_long_document(tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "long.txt").write_text(
        "The seals slept on the warm sand until the tide came in. " * 40
    )
    data = gazerig.simulate(
        tmp_path / "out", corpus=tmp_path / "texts", readers=1, pages=1, device="tobii-1750"
    )
    pairs = data.table("truth/fixations").join(data.table("words"), on=["participant", "trial", "word_index"])
    assert pairs["page"].n_unique() > 1
    assert pairs["page"].equals(pairs["page_right"])
    assert (
        pairs.select(pl.col("x_px").is_between(pl.col("left_px") - 15, pl.col("right_px") + 15).mean()).item()
        > 0.95
    )


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_workers_end_with_a_killed_command(tmp_path, ending):
    arguments = [
        "simulate",
        "--readers",
        "5000",
        "--pages",
        "2",
        "--jobs",
        "2",
        "--fixations-only",
        "--out",
        tmp_path,
    ]
    command = psutil.Popen([sys.executable, "-m", "gazerig", *arguments])
    try:
        while command.poll() is None and not (tmp_path / "trials").exists():
            time.sleep(0.1)
        workers = command.children(recursive=True)
    finally:
        getattr(command, ending)()
        command.wait(30)
    psutil.wait_procs(workers, timeout=10)
    alive = [worker for worker in workers if worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE]
    for worker in alive:
        worker.kill()
    assert len(workers) >= 2
    assert not alive


@pytest.mark.parametrize(
    "text, used",
    [
        pytest.param(
            "Han har en stor hund og en lille kat i huset.", "nb", id="a close language is overruled"
        ),
        pytest.param(
            "The king pressed his ring into the warm wax of the letter.", "en", id="plain English is not"
        ),
    ],
)
def test_the_language_of_the_settings_holds_where_the_corpus_allows(tmp_path, caplog, text, used):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "a.txt").write_text(text)
    (tmp_path / "fit.json").write_text('{"format_version": 1, "language": "nb"}')
    data = gazerig.simulate(
        tmp_path / "out", corpus=tmp_path / "corpus", settings=tmp_path / "fit.json", readers=1, pages=1
    )
    assert data.sources[0].manifest.settings["language"] == used
    assert ('`language="nb"`' in caplog.text) == (used != "nb")


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_corpus_norms_and_settings_in_memory_give_what_their_files_give(tmp_path, jobs):
    texts = pl.DataFrame(
        {"text": ["Grey seals sleep in the cold water.", "Red wax seals close old letters."]}
    )
    norms = pl.DataFrame({"word": ["seals"], "frequency_per_million": [0.01]})
    settings = gazerig.SimulatorSettings(readers={"familiarity_ms": gazerig.Spread(median=150, log_sd=0.1)})
    files = {name: tmp_path / name for name in ("corpus", "norms", "settings")}
    texts.write_csv(files["corpus"]), norms.write_csv(files["norms"]), settings.write(files["settings"])
    common = {"readers": 51 * (jobs - 1) + 1, "pages": 2, "fixations_only": True}
    from_files = gazerig.simulate(tmp_path / "files", **files, **common)
    in_memory = gazerig.simulate(
        tmp_path / "memory",
        corpus=texts["text"].to_list(),
        norms=norms,
        settings=settings,
        jobs=jobs,
        **common,
    )
    assert in_memory.table("fixations").equals(from_files.table("fixations"))
    plain = gazerig.simulate(tmp_path / "plain", corpus=texts, **common)
    assert not plain.table("fixations").equals(from_files.table("fixations"))
