"""Runs the examples in the README and in docs/, and follows their links. `make docs` checks the built site."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import gazerig

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = ("src", "drivers", "simulator", "proactive", "fixtures", "benchmarks")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, languages):
    return re.findall(
        rf"^```({languages})\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def named_files(page):
    return re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def links(page):
    """Each link's file, and its anchor or ""."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python|console|toml") or named_files(page)], ids=name_of
)
@pytest.mark.slow
def test_examples_run(page, cli, tmp_path, monkeypatch):
    """`console` blocks need no person and no device; commands that do are in `sh` blocks."""
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for name, text in named_files(page):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    for language, code in blocks(page, "python|console|toml"):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif language == "toml":
            Path("example.toml").write_text(code, encoding="utf-8")
            gazerig.load_experiment("example.toml")
        else:
            for command in re.findall(r"^\$ gazerig (.*)", code, re.MULTILINE):
                exit_code, _, errors = cli(*shlex.split(command, comments=True))
                assert exit_code == 0, errors
    if any(tmp_path.glob("test_*.py")):
        run = subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, text=True)
        assert run.returncode == 0, run.stdout


@pytest.mark.parametrize(
    "page", [*ROOT.glob("C*.md"), *ROOT.glob("examples/*/README.md"), *PAGES], ids=name_of
)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("index", sorted(ROOT.glob("docs/*/index.md")), ids=name_of)
def test_an_index_lists_every_page_beside_it(index):
    listed = {target for target, _ in links(index)}
    assert {page.resolve() for page in index.parent.glob("*.md") if page != index} <= listed


def test_the_pages_that_the_source_names_exist():
    sources = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
