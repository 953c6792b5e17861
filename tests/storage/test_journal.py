import os
import shutil
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazerig
from gazerig import Samples, TrackerInfo
from gazerig.core.page import Area, Box, Page, Word
from gazerig.storage.journal import JournalReader, JournalWriter
from gazerig.storage.log import Log
from gazerig.storage.manifest import Manifest, Segment
from gazerig.storage.recording import Recording, journal_path
from gazerig.storage.schema import SCHEMAS

INFO = TrackerInfo("test", 100, "cyclopean", None, True)
BOX = Box(0, 0, 50, 20)
PAGE = Page((Word("seal", BOX, 0, 0),), (Area("paragraph", "0", BOX),))


def block(first, count):
    t_us = 10_000 * np.arange(first, first + count)
    return Samples.from_gaze(t_us, t_us / 1000 + 1, np.full(count, 7))


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """Three trials of ten samples, in a journal that never became tables."""
    folder = tmp_path_factory.mktemp("crashed")
    with Recording(folder) as recording:
        journal = recording.begin_segment(
            Manifest(simulated=True, participant="p"), Segment(start_us=0, tracker=INFO)
        )
        log = Log(journal)
        for trial in range(3):
            log.begin_trial(str(trial), {"kind": "text"}, [PAGE], {})
            log.screen(100_000 * trial, "text", 0)
            log.samples(block(10 * trial, 10))
            log.response(100_000 * trial + 95_000, "q", "yes", None, 95.0)
            log.end_stimulus()
        journal.close()
    return folder


def copy_with_journal(folder, destination, change):
    shutil.copytree(folder, destination, dirs_exist_ok=True)
    path = journal_path(destination, 0)
    path.write_bytes(change(path.read_bytes()))
    return destination


@given(share=st.floats(0, 1))
def test_a_journal_cut_anywhere_opens_and_holds_a_prefix(crashed, tmp_path_factory, share):
    cut = copy_with_journal(
        crashed, tmp_path_factory.mktemp("cut"), lambda data: data[: round(share * len(data))]
    )
    whole, part = gazerig.open_data(crashed), gazerig.open_data(cut)
    assert gazerig.info(cut)["complete"] is False
    assert part.table("samples").equals(whole.table("samples").head(len(part.table("samples"))))
    assert all(len(part.table(name)) <= len(whole.table(name)) for name in SCHEMAS)


def test_every_single_cut_loses_only_the_torn_record(crashed, tmp_path):
    data = journal_path(crashed, 0).read_bytes()
    counts = []
    for size in range(len(data) + 1):
        (tmp_path / "cut").write_bytes(data[:size])
        reader = JournalReader(tmp_path / "cut")
        counts.append(len(reader.entries) + sum(map(len, reader.sample_blocks())) // 10)
        assert not reader.damaged
    assert sorted(set(counts)) == list(range(16))
    assert counts == sorted(counts)


def test_damage_in_the_middle_costs_one_record_and_the_journal_is_kept(crashed, tmp_path):
    def spoil_the_second_block(data):
        at = data.index(np.int64(150_000).tobytes())
        return data[:at] + b"garbage!" + data[at + 8 :]

    folder = copy_with_journal(crashed, tmp_path, spoil_the_second_block)
    assert any("damaged" in note for note in gazerig.open_data(folder).notes)
    with Recording(folder) as recording:
        recording.settle()
    assert gazerig.open_data(folder).table("samples")["trial"].to_list() == ["0"] * 10 + ["2"] * 10
    assert journal_path(folder, 0).exists()


def test_tables_equal_the_journal_that_they_replace(crashed, tmp_path):
    folder = copy_with_journal(crashed, tmp_path, bytes)
    with Recording(folder) as recording:
        recording.settle()
    assert not (folder / "journal").exists()
    for name in SCHEMAS:
        assert gazerig.open_data(folder).table(name).equals(gazerig.open_data(crashed).table(name))


def test_a_crash_while_tables_are_written_doubles_nothing(crashed, tmp_path):
    folder = copy_with_journal(crashed, tmp_path, bytes)
    with Recording(folder) as recording:
        recording.settle()
    shutil.copytree(
        crashed, folder, dirs_exist_ok=True
    )  # the parts are there, and the old manifest and journal
    assert gazerig.info(folder)["samples"] == 30


def test_extra_columns_and_large_journals_come_back_in_pieces(tmp_path):
    blocks = [block(0, 50), Samples.from_columns(block(50, 50).columns() | {"eye_z_mm": np.full(50, 600)})]
    journal = JournalWriter(tmp_path / "journal")
    for samples in blocks:
        journal.add_samples(samples)
        journal.add({"entry": "between"})
    journal.close()
    pieces = list(JournalReader(tmp_path / "journal").sample_blocks(block_bytes=1000))
    assert len(pieces) == 2
    assert Samples.concatenate(pieces) == Samples.concatenate(blocks)


def test_a_stalled_disk_holds_up_nobody(tmp_path, monkeypatch):
    stalled, released = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda descriptor: (stalled.set(), released.wait(30)))
    journal = JournalWriter(tmp_path / "journal")
    assert stalled.wait(30)
    for first in range(0, 1000, 10):
        journal.add_samples(block(first, 10))
    released.set()
    journal.close()
    assert Samples.concatenate(list(JournalReader(tmp_path / "journal").sample_blocks())) == block(0, 1000)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with Recording(tmp_path), pytest.raises(gazerig.InputError, match="Another run"), Recording(tmp_path):
        pass
