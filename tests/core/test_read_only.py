"""A read-only install, used by someone with no home folder, has nowhere to keep compiled code."""

import logging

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
