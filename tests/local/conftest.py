import os
import subprocess
from pathlib import Path

import pytest

from support.jobs import cpu_set
from support.paths import ROOT


@pytest.fixture(scope="session")
def two_cores():
    """The CPUs of two cores that we may use."""
    siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    ours = os.sched_getaffinity(0)
    cores = {frozenset(cpu_set(Path(siblings.format(cpu)).read_text()) & ours) for cpu in ours}
    if len(cores) < 2:
        pytest.skip("needs two cores")
    return sorted(cores, key=min)[:2]


@pytest.fixture
def rankwise(rankwise, two_cores):
    """As on a machine of two cores, whatever this one has."""
    rankwise.popen["preexec_fn"] = lambda: os.sched_setaffinity(0, two_cores[0] | two_cores[1])
    return rankwise


@pytest.fixture(scope="session")
def mpich_probe(tmp_path_factory):
    program = tmp_path_factory.mktemp("mpich") / "probe"
    source = ROOT / "tests/programs/probe.c"
    subprocess.run(["mpicc.mpich", source, "-o", program, "-lnuma"], check=True)
    return program
