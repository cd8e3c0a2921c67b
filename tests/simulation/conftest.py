import pytest

from support.simulation import Simulator


@pytest.fixture
def simulate(rankwise):
    return Simulator(rankwise)
