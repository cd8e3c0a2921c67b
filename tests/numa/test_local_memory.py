"""Two NUMA nodes, sibling threads and cgroup v2, as a real kernel presents them."""

import json

import pytest

from support.guest import run_in_guest
from support.jobs import cpu_set, probe_lines

SCRIPT = """
export RANKWISE_HOME=/run/home
section() { printf '\\f'; "$@"; }
started() { until [[ $(rankwise logs "$1" | grep -c page_nodes) == 2 ]]; do sleep 0.5; done; }
cd /run
rankwise submit -n 2 probe gate >/dev/null
started 1
rankwise submit -n 2 --memory-per-rank 64M probe gate >/dev/null
started 2
section rankwise logs 1
section rankwise logs 2
section rankwise nodes --json
touch gate
rankwise wait 1 2
rankwise down
section ls /sys/fs/cgroup
"""

CPUS_OF_NODE = [{0, 1, 2, 3}, {4, 5, 6, 7}]


@pytest.fixture(scope="module")
def guest():
    plain, stated, nodes, cgroups = run_in_guest(SCRIPT).split("\f")[1:]
    return probe_lines(plain), probe_lines(stated), json.loads(nodes)[0], cgroups


def numa_node_of(job):
    return CPUS_OF_NODE.index(cpu_set(",".join(rank["cpus"] for rank in job)))


def test_a_job_that_fits_one_numa_node_has_its_cpus_and_pages_there(guest):
    assert {numa_node_of(job) for job in guest[:2]} == {0, 1}
    for job in guest[:2]:
        assert [rank["page_nodes"] for rank in job] == [1 << numa_node_of(job)] * 2
        assert [len(cpu_set(rank["cpus"])) for rank in job] == [2, 2]


def test_memory_may_spill_unless_it_was_stated(guest):
    plain, stated = guest[:2]
    assert [rank["mems"] for rank in plain] == ["0-1"] * 2
    assert [rank["mems"] for rank in stated] == [str(numa_node_of(stated))] * 2


def test_the_agent_measures_each_numa_node_and_tidies_its_cgroups(guest):
    node, cgroups = guest[2:]
    assert (node["cores"], node["enforcement"]["kind"]) == (4, "cgroup_v2")
    assert [memory["numa_node"] for memory in node["sample"]["memory"]] == [0, 1]
    assert all(0 < memory["free"] < memory["total"] for memory in node["sample"]["memory"])
    assert "cgroup.procs" in cgroups and "rankwise" not in cgroups
