"""Compiled code is cached where it can be, and never outlives its source."""

import logging
import subprocess
import sys

import pytest

from gazerig.core import kernels


def test_a_kernel_that_cannot_be_cached_runs_and_says_how_to_keep_it(monkeypatch, caplog):
    if kernels.numba.config.DISABLE_JIT:
        pytest.skip("nothing is compiled")
    monkeypatch.setattr(kernels._NOTICE, "said", False)
    monkeypatch.setattr(kernels._NOTICE, "outlook", kernels._NOTICE.outlook)
    # numba finds no place for the cache of a function without a file, just as for one in such an install.
    module = {"__name__": "gazerig.nowhere"}
    exec("def double(value): return 2 * value", module)
    with caplog.at_level(logging.INFO, "gazerig"):
        assert kernels.kernel(module["double"])(21) == 42
    assert "NUMBA_CACHE_DIR" in caplog.text


@pytest.mark.slow
def test_a_cached_kernel_follows_a_change_in_another_folder_and_survives_a_renamed_class(tmp_path):
    program = f"""
import gazerig
gazerig.__path__.append({str(tmp_path)!r})
from gazerig.here.loop import Pair, total
print(total(Pair(1, 2)))
"""
    for folder in ("here", "there"):
        (tmp_path / folder).mkdir()
    (tmp_path / "here" / "loop.py").write_text(
        "from gazerig.core.kernels import kernel\nfrom gazerig.there.values import SCALE, Pair\n"
        "@kernel\ndef total(pair):\n    return SCALE * (pair.a + pair.b)\n"
    )
    for scale, name in ((10, "Old"), (200, "Renamed")):
        (tmp_path / "there" / "values.py").write_text(
            f"from collections import namedtuple\nSCALE = {scale}\nPair = {name} = namedtuple('{name}', 'a b')\n"
        )
        assert int(subprocess.check_output([sys.executable, "-c", program])) == 3 * scale
