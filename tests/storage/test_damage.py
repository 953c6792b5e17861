"""Whatever befalls a study's files, it gives the same tables or a message that names the recording."""

import errno
import json
import os
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gazerig
from gazerig import InputError, StorageError
from gazerig.storage import legacy_checks, table_sink
from gazerig.storage.journal import JournalReader
from gazerig.storage.recording import Recording

V1 = Path(__file__).parents[1] / "format_v1"
JOURNAL = "journal/segment-000.journal"
COPY_NAMES = ["{} (1)", "{} (Ann's conflicted copy 2026-03-01)", "{}.sync-conflict-20260301-AB", "Copy of {}"]


def resume(folder):
    return gazerig.present(tracker="sim?rate=30", participant="p02", out=folder, headless=True, resume=True)


def contents(data):
    """Rows in any order, since a folder that is moved is read in another turn."""
    tables = {name: data.table(name) for name in data.table_names}
    rows = {name: sorted(table.select(sorted(table.columns)).hash_rows()) for name, table in tables.items()}
    return rows, sorted(str(source.manifest.screen) for source in data.sources)


def as_of_0_2(study):
    for path in study.rglob("manifest.json"):
        values = json.loads(path.read_text())
        path.write_text(
            json.dumps({key: values[key] for key in values if key not in ("checksum", "parts", "damage")})
        )
    return study


def flip(path, bit):
    content = bytearray(path.read_bytes())
    content[bit // 8] ^= 1 << bit % 8
    path.write_bytes(content)


@pytest.fixture(scope="module")
def study(recording, tmp_path_factory):
    """A finished recording, one that 0.1.0 began and was resumed, a simulation and an import."""
    folder = tmp_path_factory.mktemp("whole")
    shutil.copytree(recording, folder / "anna")
    resume(shutil.copytree(V1 / "journal", folder / "bert"))
    gazerig.simulate(folder / "cohort", readers=1, pages=1, fixations_only=True)
    file = tmp_path_factory.mktemp("file") / "gaze.csv"
    file.write_text("t_ms,x_px,y_px\n" + "".join(f"{4 * n},{200 + n // 75 * 90},400\n" for n in range(300)))
    gazerig.import_data(file, out=folder / "dora", participant="dora", screen=gazerig.Screen())
    return folder, contents(gazerig.open_data(folder))


def harm(folder, data, kinds):
    """Do one thing to one recording of the study in `folder`, and give its name."""
    draw, kind = data.draw, data.draw(st.sampled_from(kinds))
    victim, other, *_ = draw(st.permutations(sorted(folder.iterdir())))
    files = sorted(path for path in victim.rglob("[!.]*") if path.is_file())
    path = draw(st.sampled_from(files) | st.just(victim / "manifest.json"))
    copy_name = draw(st.sampled_from(COPY_NAMES))
    copy = path.with_name(copy_name.format(path.stem) + path.suffix)
    if kind == "delete":
        path.unlink()
    elif kind == "delete table" and path.parent != victim:
        shutil.rmtree(path.parent)
    elif kind == "copy":
        shutil.copy(path, copy)
    elif kind == "rename":
        path.rename(copy)
    elif kind == "cut":
        path.write_bytes(path.read_bytes()[: draw(st.integers(0, path.stat().st_size - 1))])
    elif kind == "flip":
        flip(path, draw(st.integers(0, 8 * path.stat().st_size - 1)))
    elif kind == "copy folder":
        shutil.copytree(victim, victim.with_name(copy_name.format(victim.name)))
    elif kind == "nest":
        victim.rename(other / victim.name)
    return kind, victim.name


def check(study, copy, data, kinds):
    folder, whole = study
    shutil.copytree(folder, copy, dirs_exist_ok=True)
    kind, name = harm(copy, data, kinds)
    try:
        opened = gazerig.open_data(copy)
        found = contents(opened)
    except InputError as error:
        assert f"{os.sep}{name}" in str(error)
        assert kind not in ("copy", "copy folder", "nest")
    else:
        if found != whole:  # older data may lose a table of ground truth, which no measure uses
            assert any(name in note and "ground truth" in note for note in opened.notes)
            assert all(found[0][table] == rows for table, rows in whole[0].items() if "truth" not in table)
    shutil.rmtree(copy)


KINDS = ["delete", "delete table", "copy", "rename", "cut", "copy folder", "nest"]


@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_harm_gives_the_same_tables_or_names_the_recording(study, tmp_path_factory, data):
    check(study, tmp_path_factory.mktemp("harmed"), data, ["flip", "flip", *KINDS])


@pytest.fixture(scope="module")
def old_study(study, tmp_path_factory):
    return as_of_0_2(shutil.copytree(study[0], tmp_path_factory.mktemp("old") / "study")), study[1]


@pytest.mark.slow
@given(data=st.data())
def test_so_does_all_but_a_flipped_bit_in_data_without_checksums(old_study, tmp_path_factory, data):
    check(old_study, tmp_path_factory.mktemp("harmed"), data, KINDS)


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("name", ["samples/segment-000-0000", "words/segment-001", "trials/segment-001"])
def test_a_lost_part_is_named_and_the_rest_can_be_salvaged(study, tmp_path, name, is_old):
    folder = shutil.copytree(study[0] / "bert", tmp_path / "bert")
    whole = gazerig.open_data(as_of_0_2(folder) if is_old else folder).table("trials")
    (folder / f"{name}.parquet").unlink()
    with pytest.raises(InputError, match=rf"(?s)bert is damaged: {name[:15]}.* is missing.*salvage=True"):
        gazerig.measures(folder)
    saved = gazerig.import_data(folder, out=tmp_path / "saved", salvage=True)
    trials, segment = saved.table("trials").sort("trial"), int(name.split("-")[1])
    assert trials["trial"].equals(whole["trial"])
    assert trials["complete"].to_list() == (whole["complete"] & (whole["segment"] != segment)).to_list()
    assert not saved.complete
    assert "salvaged from bert" in " ".join(saved.notes)


def test_a_recording_without_its_manifest_can_be_salvaged(study, tmp_path):
    folder = shutil.copytree(study[0] / "bert", tmp_path / "bert")
    (folder / "manifest.json").unlink()
    saved = gazerig.import_data(folder, out=tmp_path / "saved", salvage=True, screen=gazerig.Screen())
    assert saved.table("samples").equals(gazerig.open_data(study[0] / "bert").table("samples"))
    assert saved.simulated


@pytest.mark.parametrize("is_old", [False, True])
def test_a_manifest_from_before_the_last_sitting_is_noticed(study, tmp_path, is_old):
    folder = shutil.copytree(V1 / "journal", tmp_path / "bert")
    with Recording(folder) as held:
        held.settle()
    stale = ((as_of_0_2(folder) if is_old else folder) / "manifest.json").read_bytes()
    shutil.copytree(study[0] / "bert", folder, dirs_exist_ok=True)
    (folder / "manifest.json").write_bytes(stale)
    with pytest.raises(InputError, match="bert is damaged: its manifest is older"):
        gazerig.open_data(folder)


def test_a_changed_digit_of_the_geometry_is_refused_until_the_user_vouches_for_it(recording, tmp_path):
    path = shutil.copytree(recording, tmp_path / "anna") / "manifest.json"
    path.write_text(path.read_text().replace('"distance_mm": 650', '"distance_mm": 750'))
    with pytest.raises(InputError, match=r'anna.manifest\.json is damaged.*"checksum"'):
        gazerig.open_data(tmp_path)
    path.write_text("".join(line for line in path.read_text().splitlines() if '"checksum"' not in line))
    assert gazerig.open_data(tmp_path).sources[0].manifest.screen.distance_mm == 750


def test_other_line_ends_change_nothing_and_a_garbled_key_of_older_data_is_noticed(recording, tmp_path):
    path = shutil.copytree(recording, tmp_path / "anna") / "manifest.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert gazerig.open_data(tmp_path).notes == []
    as_of_0_2(tmp_path)
    path.write_text(path.read_text().replace('"segments"', '"segmentr"'))
    with pytest.raises(InputError, match="garbled"):
        gazerig.open_data(tmp_path)


def test_tables_that_hold_more_than_their_journal_are_not_overwritten_from_it(tmp_path):
    folder = shutil.copytree(V1 / "journal", tmp_path / "bert")
    with Recording(folder) as held:
        held.settle()
    whole = gazerig.open_data(folder).table("samples")
    shutil.copytree(V1 / "journal", folder, dirs_exist_ok=True)  # a sync tool brings back older files
    (folder / JOURNAL).write_bytes((folder / JOURNAL).read_bytes()[:20_000])
    with pytest.raises(InputError, match="holds less than"):
        resume(folder)
    assert gazerig.import_data(folder, out=tmp_path / "saved", salvage=True).table("samples").equals(whole)


def test_the_last_sample_parts_are_missed_in_older_data(tmp_path, monkeypatch):
    monkeypatch.setattr(table_sink, "_SAMPLES_PER_PART", 100)
    monkeypatch.setattr(legacy_checks, "_FULL_PART_BYTES", 4000)
    gazerig.simulate(tmp_path, readers=2, pages=1, device="webcam")
    _, *later = sorted((as_of_0_2(tmp_path) / "samples").iterdir())
    assert gazerig.open_data(tmp_path).complete
    for part in later:
        part.unlink()
    with pytest.raises(InputError, match="the samples after"):
        gazerig.open_data(tmp_path)


@pytest.mark.slow
def test_a_crash_at_any_write_of_the_tables_loses_and_doubles_nothing(tmp_path, monkeypatch):
    whole, replace = gazerig.open_data(V1 / "journal"), Path.replace
    for fatal in count():
        folder, writes = shutil.copytree(V1 / "journal", tmp_path / str(fatal)), count()

        def dying(path, target, fatal=fatal, writes=writes):
            if next(writes) >= fatal:
                raise OSError(errno.ENOSPC, "No space left on device")
            return replace(path, target)

        monkeypatch.setattr(Path, "replace", dying)
        try:
            with Recording(folder) as held:
                held.settle()
            break
        except StorageError:
            monkeypatch.undo()
        assert contents(gazerig.open_data(folder)) == contents(whole)
        with Recording(folder) as held:
            held.settle()
        assert contents(gazerig.open_data(folder)) == contents(whole)
    assert fatal > 10


def test_a_shard_that_was_damaged_before_the_run_went_on_is_made_again(tmp_path, monkeypatch):
    arguments = {"readers": 1, "pages": 1, "fixations_only": True}
    whole = contents(gazerig.simulate(tmp_path / "whole", **arguments))
    close = table_sink.Shard.close
    monkeypatch.setattr(table_sink.Shard, "close", lambda shard: (close(shard), 1 / 0))
    with pytest.raises(ZeroDivisionError):
        gazerig.simulate(tmp_path / "cut", **arguments)
    monkeypatch.undo()
    flip(tmp_path / "cut/fixations/readers-0000001.parquet", 4000)
    assert contents(gazerig.simulate(tmp_path / "cut", **arguments)) == whole


def trial_rows(data, trial):
    tables = (
        data.table(name).filter(trial=trial)
        for name in ("trials", "samples", "words", "screens", "responses")
    )
    return [table.hash_rows().to_list() for table in tables]


def test_no_trial_that_lost_a_record_of_the_journal_passes_as_whole(tmp_path):
    whole, content = gazerig.open_data(V1 / "journal"), (V1 / "journal" / JOURNAL).read_bytes()
    starts = [at for at in range(len(content)) if content.startswith(b"\xf0GZJ", at)]
    finished = whole.table("trials").filter("complete")["trial"].to_list()
    folder, spared = shutil.copytree(V1 / "journal", tmp_path / "bert"), 0
    kinds = {content[at + 12 : at + 90] if content[at + 12] == ord("E") else at % 7: at for at in starts[:-1]}
    for start in kinds.values():
        (folder / JOURNAL).write_bytes(content)
        flip(folder / JOURNAL, 8 * (start + 14))
        data = gazerig.open_data(folder)
        complete = dict(data.table("trials").select("trial", "complete").iter_rows())
        assert "bert is damaged" in " ".join(data.notes)
        for trial in finished:
            assert not complete[trial] or trial_rows(data, trial) == trial_rows(whole, trial)
            spared += complete[trial]
    assert spared


@pytest.mark.parametrize("by_0_2", [False, True])
def test_journal_damage_stays_known_after_resuming_importing_and_exporting(tmp_path, by_0_2):
    folder = shutil.copytree(V1 / "journal", tmp_path / "bert")
    samples = gazerig.open_data(folder).table("samples").filter(trial="0")
    middle = np.int64(samples["t_us"][len(samples) // 2]).tobytes()
    flip(folder / JOURNAL, 8 * (folder / JOURNAL).read_bytes().index(middle))
    resume(folder)
    if by_0_2:
        part = as_of_0_2(folder) / "trials/segment-000.parquet"
        pl.read_parquet(part).with_columns(complete=True).write_parquet(part)
    assert JournalReader(folder / JOURNAL).damaged
    gazerig.import_data(folder, out=tmp_path / "import")
    for format in ("csv", "bids"):
        gazerig.export(folder, tmp_path / format, format=format)
    for name in ("bert", "import", "csv", "bids"):
        data = gazerig.open_data(tmp_path / name)
        assert "is damaged: the journal" in " ".join(data.notes)
        assert not data.complete
        assert data.table("trials")["complete"].to_list()[::2] == [False, True]


def imported_by_0_1(folder, times, source_name):
    """Fractions of a 1280x1024 screen, multiplied by it `times` times."""
    fractions = np.linspace(0.05, 0.95, 200)
    pl.DataFrame({"t_ms": range(200), "x_px": 1280 * fractions, "y_px": 1024 * fractions}).write_csv(
        folder / "a.csv"
    )
    gazerig.import_data(folder / "a.csv", out=folder / "old", screen=gazerig.Screen(1280, 1024))
    part, path = folder / "old/samples/part-00001.parquet", as_of_0_2(folder) / "old/manifest.json"
    samples = pl.read_parquet(part)
    for _ in range(times - 1):
        samples = samples.with_columns(pl.col("^.*x_px$") * 1280, pl.col("^.*y_px$") * 1024)
    samples.write_parquet(part)
    values = json.loads(path.read_text())
    values["versions"]["gazerig"], values["settings"]["imported_from"] = "0.1.0", source_name
    path.write_text(json.dumps(values))
    return pytest.approx(np.outer(fractions, [1280, 1024]), rel=1e-6)


def gaze_of(data):
    return data.table("samples").select("left_x_px", "right_y_px").to_numpy()


@pytest.mark.parametrize("times", [1, 2, 3])
def test_gaze_that_0_1_scaled_too_often_is_put_right_once(tmp_path, times):
    right = imported_by_0_1(tmp_path, times, "a.csv")
    data = gazerig.open_data(tmp_path / "old", gazerig.Screen(1920, 1080))
    assert gaze_of(data) == right
    assert any("old more than once" in note for note in data.notes) == (times > 1)
    assert gaze_of(gazerig.import_data(tmp_path / "old", out=tmp_path / "new")) == right


def test_an_import_of_such_an_import_is_refused_since_its_screen_may_be_another(tmp_path):
    right = imported_by_0_1(tmp_path, 2, "first")
    with pytest.raises(InputError, match=r"old is damaged: gazerig 0\.1\.0 scaled"):
        gazerig.open_data(tmp_path / "old")
    assert gaze_of(gazerig.import_data(tmp_path / "old", out=tmp_path / "new", salvage=True)) == right


@pytest.mark.parametrize("write", [gazerig.import_data, gazerig.export])
def test_a_full_disk_leaves_nothing_that_blocks_the_retry(recording, tmp_path, monkeypatch, write):
    syncs = count()

    def filling(descriptor):
        if next(syncs) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", filling)
    with pytest.raises(StorageError, match=r"Cannot write \S+out.\w+.*No space"):
        write(recording, out=tmp_path / "out")
    assert not any(tmp_path.iterdir())
    monkeypatch.undo()
    write(recording, out=tmp_path / "out")
    assert gazerig.info(tmp_path / "out")["trials"] == 3


@pytest.mark.parametrize("format, name", [("csv", "samples.csv"), ("bids", "sourcedata/gazerig/words.csv")])
def test_an_export_that_is_cut_at_a_line_end_is_refused(recording, tmp_path, format, name):
    path = gazerig.export(recording, tmp_path / "out", format=format) / name
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-5]))
    with pytest.raises(InputError, match=f"is damaged: {path.name} is cut short"):
        gazerig.open_data(tmp_path / "out")


def test_the_command_that_the_message_names_salvages(recording, tmp_path, cli):
    (shutil.copytree(recording, tmp_path / "anna") / "responses/segment-000.parquet").unlink()
    code, _, errors = cli("info", tmp_path / "anna")
    assert code
    assert "--salvage" in errors
    assert not cli("import", tmp_path / "anna", "--salvage", "--out", tmp_path / "new")[0]
    assert gazerig.info(tmp_path / "new")["samples"] == gazerig.info(recording)["samples"]


def test_one_message_names_every_damaged_recording(study, tmp_path):
    for name in ("anna", "dora"):
        shutil.rmtree(shutil.copytree(study[0] / name, tmp_path / name) / "samples")
    with pytest.raises(InputError, match=r"anna is damaged.*\n.*dora is damaged"):
        gazerig.open_data(tmp_path)


def test_a_zipped_recording_is_named(recording, tmp_path):
    shutil.copytree(recording, tmp_path / "anna")
    shutil.make_archive(tmp_path / "bert", "zip", recording)
    assert "and not bert.zip" in " ".join(gazerig.open_data(tmp_path).notes)


def test_a_recording_on_a_drive_that_is_not_there_is_named(recording, tmp_path):
    shutil.copytree(recording, tmp_path / "anna")
    (tmp_path / "bert").symlink_to(tmp_path / "drive" / "bert")
    with pytest.raises(InputError, match="bert is damaged: it is a link"):
        gazerig.open_data(tmp_path)


def test_a_recording_of_which_only_the_folders_were_copied_is_named(recording, tmp_path):
    shutil.copytree(recording, tmp_path / "anna")
    shutil.copytree(recording, tmp_path / "bert", copy_function=lambda source, copy: None)
    with pytest.raises(InputError, match="bert is damaged"):
        gazerig.open_data(tmp_path)


def test_a_recording_of_which_nothing_is_left_is_not_salvaged_as_an_empty_one(recording, tmp_path):
    folder = shutil.copytree(recording, tmp_path / "p01")
    for path in folder.rglob("*.*"):
        path.unlink()
    with pytest.raises(InputError, match="none of its tables"):
        gazerig.import_data(folder, out=tmp_path / "new", salvage=True)
