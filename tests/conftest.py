import os

import pytest

from uav_sim.ros.domain import claim_domain


@pytest.fixture
def domain():
    """A domain for a world in another process. Other tests' runs take theirs from the top."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    with claim_domain(40 + worker) as domain_id:
        pass
    return domain_id
