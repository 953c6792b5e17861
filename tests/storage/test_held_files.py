"""Runs beside a virus scanner or sync client that keeps their files open.

On Windows the handles are real. Other systems let an open file be moved, so there they get Windows' rule.
"""

import errno
import os
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import gazerig
from gazerig.storage.output import new_folder, replacing

EXPERIMENT = """
[[steps]]
type = "block"
stimuli = [{ text = "Harbour seals rest on sandbanks." }, { text = "The king pressed his ring into the wax." }]
questions = [{ name = "rating", prompt = "How good?", scale = 3 }]
"""


class Scanner:
    """Whenever a file reaches the disk, it opens all that match `pattern`, and keeps them until `let_go`."""

    def __init__(self, folder):
        self.folder, self.pattern, self.held = folder, None, set()
        self._handles, self._lock = ExitStack(), threading.Lock()

    def scan(self):
        with self._lock:
            for path in set(self.folder.rglob(self.pattern) if self.pattern else ()) - self.held:
                if path.is_file() and path.name != ".lock":
                    self._handles.enter_context(path.open("rb"))
                    self.held.add(path)

    def let_go(self):
        self.pattern = None
        self._handles.close()
        self.held.clear()

    def refusing(self, operation):
        def guarded(*paths, **options):
            if any(held.is_relative_to(Path(path).absolute()) for path in paths for held in list(self.held)):
                raise PermissionError(errno.EACCES, "Access is denied")
            return operation(*paths, **options)

        return guarded


@pytest.fixture
def scanner(tmp_path, monkeypatch):
    scanner, fsync = Scanner(tmp_path), os.fsync

    def sync_and_scan(file):
        fsync(file)
        if threading.current_thread() is threading.main_thread():
            scanner.scan()

    monkeypatch.setattr(os, "fsync", sync_and_scan)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    for name in ("replace", "rename", "unlink", "rmdir") if os.name != "nt" else ():
        monkeypatch.setattr(Path, name, scanner.refusing(getattr(Path, name)))
    yield scanner
    scanner.let_go()


@pytest.fixture
def present(cli, tmp_path):
    (tmp_path / "e.toml").write_text(EXPERIMENT)

    def present(out, *options):
        who = ["--tracker", "sim?rate=60", "--participant", "p1", "--headless"]
        return cli("present", tmp_path / "e.toml", *who, "--out", tmp_path / out, *options)

    return present


def assert_same(folder, undisturbed):
    data, expected = gazerig.open_data(folder), gazerig.open_data(undisturbed)
    assert [source.manifest for source in data.sources] == [source.manifest for source in expected.sources]
    assert data.sources[0].manifest.complete
    for name in ("samples", "trials", "responses", "screens", "events"):
        assert data.table(name).equals(expected.table(name))


def files_in(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.name != ".lock")


@pytest.mark.parametrize("pattern", ["manifest.json", "*.journal", "*"])
@pytest.mark.slow
def test_a_run_ends_well_though_its_files_are_never_let_go(present, scanner, tmp_path, pattern):
    scanner.pattern = pattern
    code, _, errors = present("held")
    assert code == 0, errors
    assert scanner.held
    scanner.pattern = None
    present("free")
    assert_same(tmp_path / "held", tmp_path / "free")


def test_a_short_hold_leaves_no_trace(present, scanner, tmp_path, monkeypatch):
    present("free")
    waits = []

    def wait(seconds):
        waits.append(seconds)
        scanner.let_go()
        scanner.pattern = "*"

    monkeypatch.setattr(time, "sleep", wait)
    scanner.pattern = "*"
    assert present("held")[0] == 0
    assert waits
    assert files_in(tmp_path / "held") == files_in(tmp_path / "free")
    assert_same(tmp_path / "held", tmp_path / "free")


def test_the_latest_manifest_counts_whichever_files_are_held(recording, scanner, tmp_path):
    from gazerig.storage.manifest import Manifest

    manifest = Manifest.read(recording)
    for seed, pattern in enumerate([None, "manifest.json", "manifest*", "*newer*", "*newer-001*", "*", None]):
        scanner.let_go()
        scanner.pattern = pattern
        manifest.model_copy(update={"seed": seed}).write(tmp_path)
        assert Manifest.read(tmp_path).seed == seed
    assert [path.name for path in tmp_path.glob("manifest*")] == ["manifest.json"]


def test_opening_says_that_the_manifest_is_out_of_date(present, scanner, tmp_path, cli):
    scanner.pattern = "manifest.json"
    present("held")
    code, *printed = cli("info", tmp_path / "held")
    assert code == 0
    assert "manifest.newer-" in "".join(printed)


def test_a_crashed_run_resumes_while_all_its_files_are_held(present, scanner, tmp_path, monkeypatch):
    from gazerig.storage.log import Log
    from gazerig.storage.manifest import Manifest

    write = Manifest.write

    def crash(*arguments):
        raise SystemExit(9)

    def write_once(*arguments):
        write(*arguments)
        patch.setattr(Manifest, "write", crash)

    with monkeypatch.context() as patch:  # it leaves tables that the manifest does not list yet
        patch.setattr(Log, "end_trial", crash)
        patch.setattr(Manifest, "write", write_once)
        present("held")
    assert (tmp_path / "held" / "trials" / "segment-000.parquet").exists()
    scanner.pattern = "*"
    code, _, errors = present("held", "--resume")
    assert code == 0, errors
    data = gazerig.open_data(tmp_path / "held")
    assert data.table("trials").select("trial", "complete").rows() == [("0", True), ("1", True)]


@pytest.mark.parametrize("existed", [False, True])
def test_a_new_folder_gets_its_name_though_files_in_it_are_held(scanner, tmp_path, existed):
    out = tmp_path / "out"
    if existed:
        out.mkdir()
    scanner.pattern = "*.csv"
    with new_folder(out) as folder:
        for name in ("a.csv", "inner/b.csv", "inner/c.txt"):
            with replacing(folder / name) as file:
                file.write(name.encode())
    for name in ("a.csv", "inner/b.csv", "inner/c.txt"):
        assert (out / name).read_text() == name


def test_a_held_file_that_must_change_is_named_and_kept(scanner, tmp_path):
    (path := tmp_path / "my.model").write_text("old")
    scanner.pattern = "my.model"
    with pytest.raises(gazerig.StorageError, match=r"my\.model.*another program"), replacing(path) as file:
        file.write(b"new")
    assert path.read_text() == "old"
    assert files_in(tmp_path) == [Path("my.model")]
