import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.jobs import cpu_set  # noqa: E402
from support.rankwise import Rankwise  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def rankwise(tmp_path):
    """The CLI, with a state directory of its own. No daemon runs until a command starts one."""
    cli = Rankwise(tmp_path / "home", tmp_path)
    yield cli
    cli.stop()


@pytest.fixture(scope="session")
def two_cores():
    """The CPUs of two cores that we may use."""
    siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    ours = os.sched_getaffinity(0)
    cores = {frozenset(cpu_set(Path(siblings.format(cpu)).read_text()) & ours) for cpu in ours}
    if len(cores) < 2:
        pytest.skip("needs two cores")
    return sorted(cores, key=min)[:2]
