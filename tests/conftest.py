import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")

# The first example may compile a kernel, so no deadline. HYPOTHESIS_PROFILE=deep searches harder.
_common = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("quick", max_examples=30, derandomize=True, **_common)
settings.register_profile("deep", max_examples=1000, derandomize=False, **_common)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's recordings, which is not part of this project."""
    if not os.environ.get("GAZERIG_DATA"):
        pytest.skip("GAZERIG_DATA does not name the folder of real data")
    return Path(os.environ["GAZERIG_DATA"])
