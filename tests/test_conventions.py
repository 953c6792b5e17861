"""Rules that the whole source keeps: complete public docstrings, and one name for one class."""

import ast
import doctest
import inspect
import re
from collections import defaultdict
from pathlib import Path

import pytest

import gazerig
import gazerig.testing

ROOT = Path(__file__).parent.parent
PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (gazerig, gazerig.testing)
    for name in package.__all__
}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(inspect.unwrap(value))}
MAIN = (
    "present",
    "simulate",
    "open_data",
    "fixations",
    "measures",
    "train",
    "evaluate",
    "report",
    "open_tracker",
)


def section(function, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", inspect.getdoc(function), re.M | re.S)
    return found[1] if found else ""


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_public_function_spells_out_and_describes_its_parameters_and_its_result(function):
    signature = inspect.signature(function)
    assert all(each.kind is not each.VAR_KEYWORD for each in signature.parameters.values())
    entries = re.findall(r"^\S[^:\n]*", section(function, "Parameters"), re.M)
    assert sorted(re.findall(r"\w+", " ".join(entries))) == sorted(signature.parameters)
    if signature.return_annotation not in (None, "None"):
        assert section(function, "Returns") or section(function, "Yields")


@pytest.mark.parametrize("name", MAIN)
def test_the_main_functions_have_an_example(name):
    assert ">>>" in section(getattr(gazerig, name), "Examples")


@pytest.mark.parametrize(
    "name", [name for name, value in PUBLIC.items() if ">>>" in (inspect.getdoc(value) or "")]
)
@pytest.mark.slow
def test_a_docstrings_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(PUBLIC[name]), {"gazerig": gazerig}, name, None, 0
    )
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0


def test_no_two_classes_share_a_name():
    homes = defaultdict(set)
    for folder in ("src", "drivers", "simulator", "proactive", "fixtures"):
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ClassDef):
                    homes[node.name.lstrip("_")].add(path.resolve())
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
