import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cities():
    """The folder of real OpenStreetMap exports, which are not part of the project."""
    if not os.environ.get("UAV_TEST_CITIES"):
        pytest.skip("UAV_TEST_CITIES is not set")
    return Path(os.environ["UAV_TEST_CITIES"]).resolve()


@pytest.fixture(scope="session")
def world():
    """The folder of other real files, such as GeoParquet and CityJSON."""
    if not os.environ.get("UAV_TEST_WORLD"):
        pytest.skip("UAV_TEST_WORLD is not set")
    return Path(os.environ["UAV_TEST_WORLD"]).resolve()
