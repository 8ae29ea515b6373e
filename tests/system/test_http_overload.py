"""Under 1 GB and 1,024 descriptors, each route survives its largest requests, 16 at once.

Memory peaks while all 16 are in flight, so the test hangs up after the first few answers.
`./dev bench overload` waits for them all. Sanitizers cannot run under a cap on memory, so this uses
the release build, or TUTTI_RELEASE.
"""

import sys

import pytest
from conftest import RELEASE, ROOT

sys.path.append(str(ROOT))
from bench.overload import LOADS, capped_server, measure

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    """A cap on addresses counts all that one on data does, and more."""
    with capped_server(RELEASE, "addresses") as server:
        yield server


@pytest.mark.parametrize("name", LOADS)
def test_sixteen_at_once(server, name):
    outcome = measure(server, LOADS[name], awaited=2)
    assert set(outcome.statuses) - {429} == {200 if LOADS[name].is_right else 413}
