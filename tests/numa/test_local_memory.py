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
# Emulated, any command keeps a core busy, and a job avoids those. So one NUMA node is kept quiet.
rankwise up >/dev/null
taskset -p 1 $$ >/dev/null
is_quiet() { rankwise nodes --json | jq -e '[.[0].sample.cores[2:][].others] | max < 0.2'; }
until is_quiet >/dev/null; do sleep 1; done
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
taskset -p ff $$ >/dev/null
section ls /sys/fs/cgroup

# The system-wide service, in the cgroups that systemd would make for its units.
slice=/sys/fs/cgroup/rankwise.slice
mkdir -p $slice/rankwise-{agent,jobs}.service bin tests
echo +cpuset +memory | tee /sys/fs/cgroup/cgroup.subtree_control >$slice/cgroup.subtree_control
in_unit() { echo 0 >"$slice/$1.service/cgroup.procs" && exec "${@:2}" &>>daemons.log; }
mount --bind "$(dirname "$(command -v rankwise)")" bin
mount --bind "$(dirname "$(command -v hog)")" tests
echo alice:x:4242:4242::/:/bin/sh >>/etc/passwd && echo alice:x:4242: >>/etc/group
alice() { RANKWISE_HOME= setpriv --reuid alice --regid alice --clear-groups bin/rankwise "$@"; }
export RANKWISE_HOME=/run/state
in_unit rankwise-jobs sleep infinity &
bin/rankwise-coordinator --system &>>daemons.log &
in_unit rankwise-agent bin/rankwise-agent --system &
agent=$!
until grep -q joined daemons.log; do sleep 0.5; done
grow='cgroup=$(cut -d: -f3 /proc/self/cgroup); echo $cgroup
      cat /sys/fs/cgroup$cgroup/memory.swap.max; until [ -e grow ]; do sleep 0.5; done
      tests/hog 200 0 1 never; sleep 600'
alice submit --memory 64M --launcher none sh -c "$grow" >/dev/null
until [[ $(alice logs 1) ]]; do sleep 0.5; done
kill $agent && wait $agent
in_unit rankwise-agent bin/rankwise-agent --system &
touch grow
section alice wait --json 1 || true
section alice logs 1
"""

CPUS_OF_NODE = [{0, 1, 2, 3}, {4, 5, 6, 7}]


@pytest.fixture(scope="module")
def guest():
    plain, stated, nodes, cgroups, hog, log = run_in_guest(SCRIPT).split("\f")[1:]
    jobs = probe_lines(plain), probe_lines(stated)
    return *jobs, json.loads(nodes)[0], cgroups, json.loads(hog)[0], log.split()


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
    node, cgroups = guest[2:4]
    assert (node["cores"], node["enforcement"]["kind"]) == (4, "cgroup_v2")
    assert [memory["numa_node"] for memory in node["sample"]["memory"]] == [0, 1]
    assert all(0 < memory["free"] < memory["total"] for memory in node["sample"]["memory"])
    assert "cgroup.procs" in cgroups and "rankwise" not in cgroups


def test_a_users_job_outlives_the_agent_in_the_delegated_cgroup_and_is_held_to_its_memory(guest):
    job, (cgroup, swap) = guest[4:]
    assert cgroup.startswith("/rankwise.slice/rankwise-jobs.service/rankwise-") and swap == "0"
    assert (job["owner"], job["exit_code"]) == ("alice", 137)
    assert "exceeding its memory limit of 64" in job["reason"]
    assert job["peak_memory"] == pytest.approx(64 << 20, rel=0.02)
